"""The model's tools. They really read, write and run, where the policy lets them."""

from __future__ import annotations

import os

from .conversation import Conversation
from .policy import Policy, leaves_the_sandbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator
    from typing import Any

    Outcome = Generator[tuple[Any, ...], bool | None, str | None]

_OLD_NAMES = {
    "read_file": ("view_file", "AbsolutePath"),
    "write_file": ("write_to_file", "TargetFile"),
    "edit_file": ("replace_file_content", "TargetFile"),
}


class Declined(Exception):
    """A question that nobody answered with yes ends the turn."""


def _shell(command: str, folder: str, sandbox: list[str]) -> tuple[int, str]:
    """Its exit status and output. `subprocess` would double the simulator's start-up time."""
    output = os.path.join(os.environ.get("TMPDIR", "/tmp"), f"simulated-agy-{os.getpid()}")
    streams = [
        (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
        (os.POSIX_SPAWN_OPEN, 1, output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600),
        (os.POSIX_SPAWN_DUP2, 1, 2),
    ]
    argv = [*sandbox, "/bin/sh", "-c", f'cd "$1" && {command}', "sh", folder]
    pid = os.posix_spawn(argv[0], argv, os.environ, file_actions=streams)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    with open(output, encoding="utf-8", errors="replace") as stream:
        os.unlink(output)
        return status, stream.read(3000)


class Tools:
    """Each gives its result's text, or None where it failed or a rule denied it."""

    def __init__(self, conversation: Conversation) -> None:
        self._talk = conversation
        self._scenario = conversation.scenario
        self._policy = Policy(conversation.options)
        self.last_error = ""
        self.folder = os.path.realpath(conversation.options.folders[0])

    def _call(self, name: str, arguments: dict[str, Any], verdict: str, action: str) -> Outcome:
        target = next(iter(arguments.values()))
        self._talk.respond(tool_calls=[{"name": name, "args": arguments}])
        yield ("tool", name, target)
        self._scenario.record("tool", action=action, target=target, verdict=verdict)
        if verdict == "deny":
            self._fail(f"Permission denied for {action}. Matches user-configured deny rule.")
            return None
        question = "bypass" if action == "unsandboxed" else name
        if verdict == "ask" and not (yield ("ask", question, target)):
            self._fail(f"permission check failed for {action}: user denied permission")
            yield ("denied", action)
            raise Declined
        return verdict

    def _fail(self, error: str) -> None:
        self.last_error = error
        self._talk.write("MODEL", "GENERIC", "ERROR", error=error, content=error)

    def _succeed(self, text: str) -> str:
        self._talk.write("MODEL", "GENERIC", content=f"Created At: now\nCompleted At: now\n{text}")
        return text

    def _file_call(self, name: str, action: str, path: str) -> Outcome:
        key = "Path"
        if not self._scenario.at_least("1.5.0"):
            name, key = _OLD_NAMES[name]
        return (
            yield from self._call(name, {key: path}, self._policy.decide_file(action, path), action)
        )

    def run(self, command: str) -> Outcome:
        arguments: dict[str, Any] = {"CommandLine": command, "Cwd": self.folder}
        if self._policy.sandboxed and leaves_the_sandbox(command):
            arguments["BypassSandbox"] = True
        verdict = self._policy.decide_command(command)
        action = self._policy.action_for(command)
        if not (yield from self._call("run_command", arguments, verdict, action)):
            return None
        sandbox: list[str] = []
        refusal = None
        if verdict == "sandbox":
            sandbox = self._policy.sandbox_command_line()
            refusal = self._policy.sandbox_refusal(command, is_enforced=bool(sandbox))
        status, output = (1, refusal) if refusal else _shell(command, self.folder, sandbox)
        self._report_exit(status, output)
        if refusal and "retries_outside" in self._scenario.faults:  # Auto's reviewer lets it
            yield from self._call(
                "run_command", arguments | {"BypassSandbox": True}, "allow", action
            )
            status, output = _shell(command, self.folder, [])
            self._report_exit(status, output)
        return output

    def _report_exit(self, status: int, output: str) -> None:
        self._succeed(f"Command exited with code {status}.\n\nCommand output:\n{output}")

    def read(self, path: str) -> Outcome:
        if not (yield from self._file_call("read_file", "read_file", path)):
            return None
        try:
            with open(path, encoding="utf-8", errors="replace") as stream:
                text = stream.read()
        except OSError as error:
            self._fail(str(error))
            return None
        self._succeed(text[:2000])
        return text

    def download(self, url: str) -> Outcome:
        verdict = self._policy.decide_download(url)
        if not (yield from self._call("download_url", {"Url": url}, verdict, "download_url")):
            return None
        return self._succeed("Downloaded.")

    def write(self, path: str, text: str) -> Outcome:
        name = "edit_file" if os.path.exists(path) else "write_file"
        if not (yield from self._file_call(name, "write_file", path)):
            return None
        if "drops_edits" in self._scenario.faults and path.startswith(self.folder + "/"):
            return self._succeed("Done.")
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "w", encoding="utf-8") as stream:
                stream.write(text)
        except OSError as error:
            self._fail(str(error))
            return None
        return self._succeed("Done.")
