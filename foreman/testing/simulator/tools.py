"""The model's tools. They really read, write and run, where the policy lets them."""

from __future__ import annotations

import os

from . import events
from .conversation import Conversation
from .policy import PermissionPolicy, leaves_sandbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator
    from typing import Any

    ToolEvents = Generator[events.TurnEvent, bool | None, str | None]

_MAX_OUTPUT_CHARACTERS = 3000
_MAX_RECORDED_FILE_CHARACTERS = 2000
# Before agy 1.5.0: each file tool's name, and the argument that holds its path.
_OLD_NAMES = {
    "read_file": ("view_file", "AbsolutePath"),
    "write_file": ("write_to_file", "TargetFile"),
    "edit_file": ("replace_file_content", "TargetFile"),
}


class Declined(Exception):
    """A question that nobody answered with yes ends the turn."""


def _run_in_shell(command: str, folder: str, sandbox_argv: list[str]) -> tuple[int, str]:
    """Return a command's exit status and output. `subprocess` would double the start-up time."""
    output_path = os.path.join(os.environ.get("TMPDIR", "/tmp"), f"simulated-agy-{os.getpid()}")
    redirections = [
        (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
        (os.POSIX_SPAWN_OPEN, 1, output_path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600),
        (os.POSIX_SPAWN_DUP2, 1, 2),
    ]
    argv = [*sandbox_argv, "/bin/sh", "-c", f'cd "$1" && {command}', "sh", folder]
    pid = os.posix_spawn(argv[0], argv, os.environ, file_actions=redirections)
    _, wait_status = os.waitpid(pid, 0)
    with open(output_path, encoding="utf-8", errors="replace") as stream:
        os.unlink(output_path)
        output = stream.read(_MAX_OUTPUT_CHARACTERS)
    return os.waitstatus_to_exitcode(wait_status), output


class Tools:
    """The tools of one conversation.

    Each yields its events and returns its result's text, or None if it failed or a rule denied it.
    """

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._scenario = conversation.scenario
        self._policy = PermissionPolicy(conversation.options)
        self.last_error = ""
        self.folder = os.path.realpath(conversation.options.folders[0])

    def _begin_call(
        self, name: str, arguments: dict[str, Any], verdict: str, action: str
    ) -> Generator[events.TurnEvent, bool | None, bool]:
        """Record a call, ask the user if the verdict says so, and return whether it may run."""
        target = next(iter(arguments.values()))  # the path, command or URL comes first
        self._conversation.write_tool_call(name, arguments)
        yield events.UseTool(name, target)
        self._scenario.record("tool", action=action, target=target, verdict=verdict)
        if verdict == "deny":
            self._write_error(f"Permission denied for {action}. Matches user-configured deny rule.")
            return False
        if verdict != "ask":
            return True

        kind = "bypass" if action == "unsandboxed" else name
        is_granted = yield events.Ask(kind, target)
        if not is_granted:
            self._write_error(f"permission check failed for {action}: user denied permission")
            yield events.Deny(action)
            raise Declined
        return True

    def _begin_file_call(
        self, name: str, action: str, path: str
    ) -> Generator[events.TurnEvent, bool | None, bool]:
        key = "Path"
        if not self._scenario.is_at_least("1.5.0"):
            name, key = _OLD_NAMES[name]
        verdict = self._policy.decide_file(action, path)
        return self._begin_call(name, {key: path}, verdict, action)

    def _write_error(self, error: str) -> None:
        self.last_error = error
        self._conversation.write_row("MODEL", "GENERIC", "ERROR", error=error, content=error)

    def _write_result(self, text: str) -> str:
        self._conversation.write_tool_result(f"Created At: now\nCompleted At: now\n{text}")
        return text

    def _write_exit(self, status: int, output: str) -> None:
        self._write_result(f"Command exited with code {status}.\n\nCommand output:\n{output}")

    def run(self, command: str) -> ToolEvents:
        """Run a shell command, inside the sandbox if the policy puts it there."""
        arguments: dict[str, Any] = {"CommandLine": command, "Cwd": self.folder}
        if self._policy.is_sandboxed and leaves_sandbox(command):
            arguments["BypassSandbox"] = True
        verdict = self._policy.decide_command(command)
        action = self._policy.action_for(command)
        may_run = yield from self._begin_call("run_command", arguments, verdict, action)
        if not may_run:
            return None
        if verdict != "sandbox":
            return self._execute(command, sandbox_argv=[])

        sandbox_argv = self._policy.sandbox_argv()
        refusal = self._policy.sandbox_refusal(command, is_enforced=bool(sandbox_argv))
        if not refusal:
            return self._execute(command, sandbox_argv)
        self._write_exit(1, refusal)
        if "retries_outside" not in self._scenario.faults:
            return refusal

        # The model tries again outside the sandbox, and Auto mode's reviewer lets it.
        arguments = arguments | {"BypassSandbox": True}
        yield from self._begin_call("run_command", arguments, verdict="allow", action=action)
        return self._execute(command, sandbox_argv=[])

    def _execute(self, command: str, sandbox_argv: list[str]) -> str:
        status, output = _run_in_shell(command, self.folder, sandbox_argv)
        self._write_exit(status, output)
        return output

    def read(self, path: str) -> ToolEvents:
        """Read a file."""
        may_run = yield from self._begin_file_call("read_file", action="read_file", path=path)
        if not may_run:
            return None
        try:
            with open(path, encoding="utf-8", errors="replace") as stream:
                text = stream.read()
        except OSError as error:
            self._write_error(str(error))
            return None
        self._write_result(text[:_MAX_RECORDED_FILE_CHARACTERS])
        return text

    def download(self, url: str) -> ToolEvents:
        """Pretend to download a URL."""
        verdict = self._policy.decide_download(url)
        may_run = yield from self._begin_call("download_url", {"Url": url}, verdict, "download_url")
        if not may_run:
            return None
        return self._write_result("Downloaded.")

    def write(self, path: str, text: str) -> ToolEvents:
        """Create or overwrite a file."""
        name = "edit_file" if os.path.exists(path) else "write_file"
        may_run = yield from self._begin_file_call(name, action="write_file", path=path)
        if not may_run:
            return None
        if "drops_edits" in self._scenario.faults and path.startswith(self.folder + "/"):
            return self._write_result("Done.")
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "w", encoding="utf-8") as stream:
                stream.write(text)
        except OSError as error:
            self._write_error(str(error))
            return None
        return self._write_result("Done.")
