"""Two calls with the same lines at the same moment."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from subprocess import DEVNULL, PIPE, Popen

import pytest
from support.batches import backlog
from support.helpers import COMMAND, as_lines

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
    argv = [*COMMAND, "batch", "-", *flags]
    streams = {"stdin": PIPE, "stdout": DEVNULL, "stderr": PIPE, "text": True}
    with ExitStack() as stack:
        commands = [stack.enter_context(Popen(argv, **streams)) for _ in range(4)]
        for command in commands:  # more than a pipe holds, so each is reading when this returns
            command.stdin.write(PIPED + " " * 200_000)
            command.stdin.flush()
        for command in commands:
            command.stdin.close()
        refusals = [command.stderr.read() for command in commands if command.wait(60) != 0]
    assert len(refusals) < len(commands)
    assert all("is running" in refusal for refusal in refusals)
    with Ledger() as ledger:
        (batch,) = ledger.batches.all()
    assert [result.status for result in foreman.wait(batch.id)] == ["delivered"] * 2
    assert sorted(prompt[0] for prompt in agy.prompts) == ["a", "b"]
