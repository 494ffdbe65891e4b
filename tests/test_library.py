"""The library's types, values and asyncio face."""

import asyncio
import copy
import inspect
import pickle
import sys

import pytest
from helpers import ROOT, execute, refusal, write

import foreman
from foreman.model import options
from foreman.model.assignment import OPTIONS

PROGRAM = """\
import foreman
result = foreman.run("x", model="y", check=["a"], timeout="5m")
print(result.status == "delivered", foreman.measure()["agents"], result.details["changed"][0])
foreman.run("x", modle="y")
print(result.status == "delivred")
foreman.ask("x", tier="ultra")
print(foreman.plan(["developer"])["seets"])
"""


def test_mypy_rejects_typos_and_nothing_else(tmp_path):
    program = write(tmp_path / "program.py", PROGRAM)
    ran = execute([sys.executable, "-m", "mypy", "--strict", program], cwd=ROOT)
    errors = [line.split(":")[1] for line in ran.out.splitlines() if ": error:" in line]
    assert errors == ["4", "5", "6", "7"], ran.out


@pytest.mark.parametrize(("command", "typed"), [("run", "RunOptions"), ("ask", "AskOptions")])
def test_the_typed_options_are_the_assignments_fields(command, typed):
    taken = {name for name, about in OPTIONS.items() if about.only in (None, command)}
    assert getattr(options, typed).__annotations__.keys() == taken - {"task"}


def test_the_projects_options_are_the_saved_fields():
    saved = {name for name, about in OPTIONS.items() if about.saved}
    assert options.ProjectOptions.__annotations__.keys() == saved


@pytest.mark.parametrize(
    "wrong",
    [
        {"yolo": "false"},
        {"yolo": 1},
        {"fixes": "2"},
        {"timeout": True},
        {"mode": "plan"},
        {"allow": [1]},
    ],
    ids=str,
)
def test_a_wrong_value_starts_nothing(agy, wrong):
    assert (refusal(foreman.run, "x", **wrong).code, agy.starts) == ("usage_error", [])


def test_results_and_errors_pickle_and_copy(agy):
    result = foreman.run("x")
    assert pickle.loads(pickle.dumps(result)) == copy.deepcopy(result) == result
    error = pickle.loads(pickle.dumps(foreman.ForemanError("timed_out", "Late.", grant=["a"])))
    assert (error.code, error.grant) == ("timed_out", ("a",))


def test_a_progress_callback_that_raises_ends_no_work_and_leaks_no_lock(agy):
    first = foreman.run("x", progress=lambda event: 1 / 0)
    assert first.delivered and foreman.run("more", resume=first.id).delivered


def test_leaving_a_batch_loop_stops_its_work_but_not_the_callers_token(agy):
    token = foreman.CancelToken()
    for _ in foreman.batch(["x", "[sim:hang]"], cancel=token):
        break
    assert not token.cancelled and not agy.survivors()


@pytest.mark.parametrize("name", foreman.__all__)
def test_each_public_name_is_listed_and_documents_its_arguments(name):
    value = getattr(foreman, name)
    assert name in dir(foreman) and value.__doc__
    for argument in inspect.signature(value).parameters if inspect.isfunction(value) else ():
        assert f"{argument}: " in value.__doc__


def test_aio_runs_asks_waits_and_batches(agy):
    async def everything():
        started = await foreman.aio.run("x", detach=True)
        answer, waited = await asyncio.gather(foreman.aio.ask("x"), foreman.aio.wait(started.id))
        return [answer, *waited, *[result async for result in foreman.aio.batch(["a", "b"])]]

    assert [result.status for result in asyncio.run(everything())] == ["delivered"] * 4


def test_cancelling_the_task_stops_the_worker(agy):
    async def cancel_once_accepted():
        task = asyncio.ensure_future(
            foreman.aio.run("[sim:hang]", progress=lambda event: cancel(event))
        )

        def cancel(event):
            if event.stage == "accepted":
                task.cancel()

        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel_once_accepted())
    assert foreman.status()[0].status == "cancelled" and not agy.survivors()


@pytest.mark.parametrize(
    "call",
    [
        lambda: foreman.wait(["a"]),
        lambda: foreman.diff(["a"]),
        lambda: foreman.merge("a", force="false"),
        lambda: foreman.prune(dry_run="false"),
        lambda: foreman.run("x", cancel=True),
    ],
)
def test_an_argument_of_the_wrong_type_is_a_usage_error(agy, call):
    assert refusal(call).code == "usage_error"
