"""`ask`: one headless question. agy starts first, and the rest loads while it does."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foreman import files, tiers
from foreman.agy.binary import Agy
from foreman.agy.calls import Call
from foreman.antigravity_native import catalog
from foreman.errors import ForemanError
from foreman.waiting import CancelToken
from foreman.work import question, request
from foreman.work.assignment import Assignment, Controls, Progress, new_id
from foreman.work.launch import Launch

if TYPE_CHECKING:
    from foreman.work.order import Thread
    from foreman.work.result import Result

MAX_OUTPUT_BYTES = 160 * 2**20  # a 10 MB reply comes twice, and JSON may escape every character


def ask(
    prompt: str | Assignment | None = None,
    *,
    progress: Progress | None = None,
    cancel: CancelToken | None = None,
    **options: Any,
) -> Result:
    """Ask one question; `response` is the reply. Options are those of `Assignment`.

    Wrong options or state raise ForemanError; every other outcome is a Result.
    """
    asked = Assignment.of(prompt, options).checked("ask").with_task()
    controls = Controls(progress, cancel)
    if asked.detach:
        from foreman.work.detach import hand_over

        return hand_over("ask", asked, controls)
    return supervise(asked, controls)


def supervise(asked: Assignment, controls: Controls) -> Result:
    thread = None
    if asked.name or asked.resume:
        from foreman.ledger import Ledger
        from foreman.work.dispatch import repeated
        from foreman.work.order import find_thread

        with Ledger() as ledger:
            if earlier := repeated(asked, "ask", ledger, controls):
                return earlier
            thread = find_thread(asked, "ask", ledger) if asked.resume else None
    inquiry = Inquiry(thread.assignment if thread else asked, thread)
    try:
        inquiry.prepare()
        from foreman.work import answer

        return answer.conduct(inquiry, asked, controls)
    finally:
        inquiry.close()


class Inquiry:
    """A question's launch. Until `send`, agy has no prompt and nothing is spent."""

    def __init__(self, asked: Assignment, thread: Thread | None) -> None:
        question.check(asked)
        self.asked = replace(asked, timeout=asked.timeout or question.DEFAULT_TIMEOUT)
        self.thread = thread
        self.cwd = asked.directory()
        self.began = time.monotonic()
        self.schema: dict[str, Any] | None = None
        if asked.schema:
            from foreman.work.structured import read_schema

            self.schema = read_schema(Path(asked.schema))
        self.launch = Launch(new_id())
        self.tier, self.label = tiers.Tier(question.wanted_model(asked)[0]), ""
        self.refusal: ForemanError | None = None
        self.call: Call | None = None

    def prepare(self) -> None:
        try:
            self.agy = Agy.find()
            self._choose_model()
            self._write_files()
        except ForemanError as error:
            if error.exit_status == 2:
                raise
            self.refusal = error  # it gets a row like any other outcome
            return
        self.launch.mark()
        # A named question may turn out to be a repeat, so its row comes first.
        if self._piped and not self.asked.name:
            self._start()

    @property
    def _piped(self) -> bool:
        return self.agy.version >= catalog.STDIN_PROMPT

    def _choose_model(self) -> None:
        thread = self.thread
        self.tier, self.label = question.choose_model(_with_model(self.asked, thread), self.agy)
        if thread:
            thread.check_model(self.label)
            self.launch.resume(thread.conversation)

    def _write_files(self) -> None:
        asked, launch = self.asked, self.launch
        attachments = launch.files / "attached"
        _attach(asked.files, attachments)
        # An agy that takes no prompt on stdin gets a pointer, which is safe in a process listing.
        self.request = request.compose(
            asked.task or "",
            question.instructions(asked, attachments),
            launch.files / "brief.md",
            inline=self._piped,
        )
        readable = [str(launch.files)] if asked.files or self.request.brief else []
        readable += self.thread.folders if self.thread else ()
        schema_file = launch.folder / "schema.json"
        if self.schema:
            files.replace(schema_file, json.dumps(self.schema), durable=False)
        options = question.launch_options(
            asked,
            self.agy,
            str(launch.log),
            readable,
            settings_file=launch.write_settings(question.settings_for(asked, self.agy, readable)),
            conversation=launch.conversation,
            schema_file=str(schema_file) if self.schema else None,
        )
        prompt = [] if self._piped else ["-p", self.request.text]
        self.argv = tiers.launch_argv(self.agy.path, self.tier, options) + prompt

    def _start(self) -> Call:
        self.call = Call(
            self.argv,
            self.launch.folder,
            self.cwd,
            limit=MAX_OUTPUT_BYTES,
            piped=self._piped,
            inherit_auth=self.asked.inherit_auth,
        )
        self.launch.session = self.call.pid
        self.launch.mark()
        return self.call

    def send(self) -> Call:
        call = self.call or self._start()
        if self._piped:
            call.send(self.request.text)
        return call

    def close(self) -> None:
        if self.call:
            self.call.end()
        self.launch.close(processes_ended=True)


def _with_model(asked: Assignment, thread: Thread | None) -> Assignment:
    """A follow-up that names no model runs on its conversation's."""
    if thread and not (asked.model or asked.tier):
        return replace(asked, model=thread.label)
    return asked


def _attach(originals: Sequence[str | Path], folder: Path) -> None:
    for number, original in enumerate(originals, start=1):
        import shutil

        folder.mkdir(exist_ok=True)
        copy = folder / os.path.basename(original)
        copy = copy.with_name(f"{number}-{copy.name}") if copy.exists() else copy
        shutil.copyfile(original, copy)
        copy.chmod(0o400)


def dry_run(asked: Assignment) -> dict[str, Any]:
    """What `ask` would start on a current agy. agy is not run, so no id is looked up."""
    asked, thread = asked.checked("ask").with_task(), None
    if asked.resume:
        from foreman.ledger import Ledger
        from foreman.work.order import find_thread

        with Ledger() as ledger:
            thread = find_thread(asked, "ask", ledger)
        asked = thread.assignment
    question.check(asked)
    agy = Agy("agy", catalog.SETTINGS_FLAG)
    model = question.wanted_model(_with_model(asked, thread))[0]
    readable = ["LAUNCH/files"] if asked.files else []
    settings = question.settings_for(asked, agy, readable)
    options = question.launch_options(
        asked,
        agy,
        "LAUNCH/agy.log",
        readable,
        settings_file="LAUNCH/settings.json" if settings else None,
        conversation=thread.conversation if thread else None,
        schema_file="LAUNCH/schema.json" if asked.schema else None,
    )
    is_id = " " not in model
    tier = (
        tiers.parse_tier(model, asked.effort)
        if asked.effort and is_id
        else tiers.listed_tier(model)
    )
    if thread and (earlier := thread.earlier):
        names = (tiers.Tier(earlier.model or "", earlier.effort).slug, thread.label.casefold())
        if tier.slug.casefold() not in names:
            thread.check_model(model)
    return {
        "argv": tiers.launch_argv(agy.path, tier, options),
        "settings": settings,
        "prompt": "on stdin",
    }
