"""What a tool may do: the rules, the mode and the sandbox.

Where bubblewrap can't enforce the sandbox, it is read off a command's words: that knows
redirections, a few programs that write, and git.
"""

from __future__ import annotations

import os
import re

from . import isolation
from .options import Options

_CHAIN = r"&&|\|\||[;|\n]"
_NEEDS_THE_NETWORK = r"\b(?:git push|curl|deploy|npm publish)\b"
_WRITES = r"(?:>>?|\b(?:touch|rm|mkdir|tee)(?: -\w+)*) *['\"]?([^\s'\";&|]+)"
_WRITES_THE_REPOSITORY = r"\bgit\b.* (?:add|commit|update-index|checkout|merge)\b"
_IMPLIED = (("allow", "write_file", "read_file"), ("deny", "read_file", "write_file"))


def _within(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder.rstrip("/") + "/")


def _covers(action: str, scope: str, target: str) -> bool:
    if action not in ("command", "unsandboxed"):
        return _within(target, scope)  # a path rule is compared as written with the resolved path
    if scope.startswith("regex:"):
        return re.fullmatch(scope.removeprefix("regex:"), target) is not None
    return (target + " ").startswith(scope + " ")


def _is_versioned(path: str) -> bool:
    while path != "/":
        path = os.path.dirname(path)
        if os.path.exists(os.path.join(path, ".git")):
            return True
    return False


def leaves_the_sandbox(command: str) -> bool:
    return re.search(_NEEDS_THE_NETWORK, command) is not None


class Policy:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._faults = options.scenario.faults
        self._rules: dict[str, list[str]] = options.settings["permissions"]
        self._review = options.settings.get("toolPermission", "request-review")
        self._folders = [os.path.realpath(folder) for folder in options.folders]

    def _matches(self, kind: str, action: str, target: str) -> bool:
        if kind == "deny" and "ignores_deny" in self._faults:
            return False
        for rule in self._rules.get(kind, []):
            name, _, scope = rule.removesuffix(")").partition("(")
            if name != action and (kind, name, action) not in _IMPLIED:
                continue
            if scope == "*" or _covers(action, scope, target):
                return True
        return False

    @property
    def _skips_questions(self) -> bool:
        skipping = "--dangerously-skip-permissions" in self._options.given
        return skipping or self._review == "always-proceed" or "ignores_deny" in self._faults

    @property
    def sandboxed(self) -> bool:
        options = self._options
        asked = options.settings.get("enableTerminalSandbox") or "--sandbox" in options.given
        if self._skips_questions or not options.scenario.sandbox:
            return False
        return bool(options.mode == "auto" or asked)

    def decide_file(self, action: str, path: str) -> str:
        """allow, ask or deny."""
        path, mode = os.path.realpath(path), self._options.mode
        if self._matches("deny", action, path):
            return "deny"
        inside = any(_within(path, folder) for folder in self._folders)
        if action == "read_file" and not inside and "asks_for_outside_reads" in self._faults:
            return "ask"
        if self._skips_questions:
            return "allow"
        if self._matches("ask", action, path):
            return "ask"
        if self._matches("allow", action, path):
            return "allow"
        if action == "read_file":
            reads_anywhere = mode == "auto" and self._options.scenario.at_least("1.5.14")
            anywhere = reads_anywhere or self._options.settings.get("allowNonWorkspaceAccess")
            return "allow" if inside or anywhere else "ask"
        if mode == "auto" and self._options.scenario.at_least("1.5.16") and _is_versioned(path):
            return "allow"
        edits = mode in ("accept-edits", "auto") and self._review != "strict"
        return "allow" if inside and edits else "ask"

    def decide_download(self, url: str) -> str:
        return "deny" if self._matches("deny", "download_url", url) else "allow"

    def action_for(self, command: str) -> str:
        """Some accounts need a rule of another kind for a command that leaves the sandbox."""
        leaves = self.sandboxed and leaves_the_sandbox(command)
        return "unsandboxed" if leaves and "asks_to_bypass" in self._faults else "command"

    def decide_command(self, command: str) -> str:
        """allow (outside the sandbox), sandbox, ask or deny. Each part of a chain is judged."""
        parts = [part.strip() for part in re.split(_CHAIN, command) if part.strip()]
        if any(self._matches("deny", "command", part) for part in parts):
            return "deny"
        if "asks_for_listing" in self._faults and command.startswith("ls"):
            return "ask"
        if self._skips_questions:
            return "allow"
        if self._review == "strict" or any(self._matches("ask", "command", p) for p in parts):
            return "ask"
        if all(self._matches("allow", self.action_for(command), part) for part in parts):
            return "allow"
        proceeds = self._options.mode == "auto" or self._review == "proceed-in-sandbox"
        if self.sandboxed and proceeds and not leaves_the_sandbox(command):
            return "sandbox"
        return "ask"

    def sandbox_command_line(self) -> list[str]:
        """What goes before a sandboxed command. It is empty where bubblewrap can't start."""
        scenario = self._options.scenario
        program = isolation.find_bubblewrap(scenario)
        if not program:
            return []
        readable = self._paths("allow", "read_file")
        writable = [*self._folders, *self._paths("allow", "write_file")]
        denied = self._paths("deny", "write_file")
        if "no_git_mount" in self._faults:
            writable = [path for path in writable if not os.path.exists(f"{path}/HEAD")]
        repositories = [os.path.join(folder, ".git") for folder in self._folders]
        denied += [one for one in repositories if not self._matches("allow", "write_file", one)]
        unreadable = self._paths("deny", "read_file")
        return isolation.command_line(program, scenario, readable, writable, denied, unreadable)

    def _paths(self, kind: str, action: str) -> list[str]:
        """List what the rules mount. A bare `*` binds the file tools alone."""
        if kind == "deny" and self._faults & {"ignores_deny", "shell_ignores_deny"}:
            return []
        prefix = f"{action}("
        rules = [rule for rule in self._rules.get(kind, []) if rule.startswith(prefix)]
        targets = [rule.removeprefix(prefix).removesuffix(")") for rule in rules]
        return [target for target in targets if target != "*"]

    def _configuration_error(self) -> str | None:
        mounted = list(self._folders)
        for kind in ("allow", "ask", "deny"):
            mounted += [*self._paths(kind, "read_file"), *self._paths(kind, "write_file")]
        for path in mounted:
            if "*" in path:
                return f"sandbox configuration error: {path}: globs not supported"
            if not path.startswith("/"):
                return f"sandbox configuration error: {path}: non-absolute file path"
        return None

    def sandbox_refusal(self, command: str, is_enforced: bool) -> str | None:
        """What a sandboxed command prints in place of running."""
        if error := self._configuration_error():
            return error
        if "broken_sandbox" in self._faults:
            return "Command failed to run: fork/exec agy: operation not permitted."
        if is_enforced:
            return None
        here = self._folders[0]
        for written in re.findall(_WRITES, command):
            path = os.path.realpath(os.path.join(here, written))
            if path != "/dev/null" and not self._can_write(path):
                return f"sh: {written}: Read-only file system"
        if re.search(r"\bgit ", command):
            return self._git_refusal(command, here)
        return None

    def _can_write(self, path: str) -> bool:
        if any(_within(path, folder) for folder in self._paths("deny", "write_file")):
            return False
        if self._matches("allow", "write_file", path):
            return True
        inside = any(_within(path, folder) for folder in self._folders)
        return inside and "/.git/" not in path + "/"

    def _git_refusal(self, command: str, here: str) -> str | None:
        repository = os.path.join(here, ".git")
        if os.path.isfile(repository):
            with open(repository, encoding="utf-8", errors="surrogateescape") as pointer:
                record = pointer.read().removeprefix("gitdir: ").strip()
            repository = os.path.realpath(os.path.join(here, record))
            if os.path.exists(os.path.join(repository, "commondir")):
                repository = os.path.dirname(os.path.dirname(repository))
            mounted = self._matches("allow", "read_file", repository)
            if not mounted or "no_git_mount" in self._faults:
                return f"fatal: not a git repository: {record}"
        if re.search(r"\bgit config \S+ \S", command):
            needed = os.path.join(repository, "config")
        elif re.search(_WRITES_THE_REPOSITORY, command):
            needed = os.path.join(repository, "objects")
        else:
            return None
        return None if self._can_write(needed) else f"fatal: {needed}: Read-only file system"
