"""The public Python interface: its types, arguments and callbacks."""

import inspect
import sys

import pytest
from support.helpers import ROOT, SONNET, execute, refusal, write

import foreman


def test_the_library_neither_drops_nor_misreads_an_option(agy):
    assert foreman.run(foreman.Assignment(task="x"), model=SONNET).model.requested == SONNET
    for wrong in ({"modle": SONNET}, {"schema": {"type": "object"}}):
        with pytest.raises(foreman.ForemanError):
            foreman.ask("x", **wrong)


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


def test_a_progress_callback_that_raises_ends_no_work_and_leaks_no_lock(agy):
    first = foreman.run("x", progress=lambda event: 1 / 0)
    assert first.delivered
    assert foreman.run("more", resume=first.id).delivered


def test_leaving_a_batch_loop_stops_its_work_but_not_the_callers_token(agy):
    token = foreman.CancelToken()
    for _ in foreman.batch(["x", "[sim:hang]"], cancel=token):
        break
    assert not token.cancelled
    assert not agy.survivors()


@pytest.mark.parametrize("name", foreman.__all__)
def test_each_public_name_is_listed_and_documents_its_arguments(name):
    value = getattr(foreman, name)
    assert name in dir(foreman)
    assert value.__doc__
    for argument in inspect.signature(value).parameters if inspect.isfunction(value) else ():
        assert f"{argument}: " in value.__doc__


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
