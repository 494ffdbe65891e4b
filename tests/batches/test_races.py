"""Two calls with the same lines at the same moment."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.batches import backlog
from support.helpers import as_lines, cli

import foreman
from foreman import files
from foreman.batches import api, storing
from foreman.ledger.store import Ledger

PIPED = as_lines({"task": task} for task in "ab")


@pytest.fixture
def in_step(monkeypatch):
    """Hold the call that found no batch until the other has found none too, or waits for it."""
    other_has_come = threading.Event()
    calls = []
    new_batch = storing.new_batch
    lock = files.Lock.__init__

    def new_batch_in_step(*arguments):
        calls.append(arguments)
        if len(calls) > 1:
            other_has_come.set()
        assert other_has_come.wait(30)
        return new_batch(*arguments)

    def lock_and_tell(self, path, *, wait=False):
        try:
            lock(self, path)
        except BlockingIOError:
            if not wait:
                raise
            if path.name == "batches":
                other_has_come.set()
            lock(self, path, wait=True)

    monkeypatch.setattr(storing, "new_batch", new_batch_in_step)
    monkeypatch.setattr(files.Lock, "__init__", lock_and_tell)


@pytest.mark.parametrize("form", ["file", "named file", "piped", "named list"])
def test_two_library_calls_store_one_batch_and_send_each_line_once(agy, in_step, form):
    path = backlog("a", "b")
    work = {"piped": api.Piped(PIPED), "named list": ["a", "b"]}.get(form, path)
    name = "night" if "named" in form else None

    def call(_):
        try:
            return {result.status for result in foreman.batch(work, name=name)}
        except foreman.ForemanError as error:
            return {error.code}

    with ThreadPoolExecutor() as pool:
        outcomes = set().union(*pool.map(call, range(2)))
    assert outcomes - {"conversation_busy"} == {"delivered"}
    assert sorted(prompt[0] for prompt in agy.prompts) == ["a", "b"]
    with Ledger() as ledger:
        assert len(ledger.batches.all()) == 1


@pytest.mark.parametrize("flags", [[], ["--detach"]])
def test_several_commands_send_each_line_once(agy, flags):
    path = backlog("a", "b")
    with ThreadPoolExecutor() as pool:
        ran = list(pool.map(lambda _: cli("batch", path, *flags), range(4)))
    assert any(one.status == 0 for one in ran)
    assert all(one.status == 0 or "is running" in one.err for one in ran)
    with Ledger() as ledger:
        (batch,) = ledger.batches.all()
    assert [result.status for result in foreman.wait(batch.id)] == ["delivered"] * 2
    assert sorted(prompt[0] for prompt in agy.prompts) == ["a", "b"]
