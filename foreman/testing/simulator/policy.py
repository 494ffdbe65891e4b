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
# A rule that allows writing allows reading too, and one that denies reading denies writing too.
_IMPLIED_ACTIONS = {("allow", "write_file"): "read_file", ("deny", "read_file"): "write_file"}


def _is_within(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder.rstrip("/") + "/")


def _scope_covers(action: str, scope: str, target: str) -> bool:
    if scope == "*":
        return True
    if action not in ("command", "unsandboxed"):
        # A path rule is compared as written with the resolved path.
        return _is_within(target, scope)
    if scope.startswith("regex:"):
        return re.fullmatch(scope.removeprefix("regex:"), target) is not None
    return (target + " ").startswith(scope + " ")


def _is_in_repository(path: str) -> bool:
    while path != "/":
        path = os.path.dirname(path)
        if os.path.exists(os.path.join(path, ".git")):
            return True
    return False


def leaves_sandbox(command: str) -> bool:
    """Return whether a command has to run outside the sandbox, as it needs the network."""
    return re.search(_NEEDS_THE_NETWORK, command) is not None


class PermissionPolicy:
    """agy's decisions on tool calls, from its settings, its mode and the scenario's faults."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._scenario = options.scenario
        self._faults = options.scenario.faults
        self._rules: dict[str, list[str]] = options.settings["permissions"]
        self._tool_permission = options.settings.get("toolPermission", "request-review")
        self._folders = [os.path.realpath(folder) for folder in options.folders]

    def _has_rule(self, kind: str, action: str, target: str) -> bool:
        """Return whether an "allow", "ask" or "deny" rule covers an action on a target."""
        if kind == "deny" and "ignores_deny" in self._faults:
            return False
        for rule in self._rules.get(kind, []):
            rule_action, _, scope = rule.removesuffix(")").partition("(")
            implied_action = _IMPLIED_ACTIONS.get((kind, rule_action))
            if action in (rule_action, implied_action) and _scope_covers(action, scope, target):
                return True
        return False

    def _is_in_workspace(self, path: str) -> bool:
        return any(_is_within(path, folder) for folder in self._folders)

    @property
    def _skips_questions(self) -> bool:
        return (
            "--dangerously-skip-permissions" in self._options.flags
            or self._tool_permission == "always-proceed"
            or "ignores_deny" in self._faults
        )

    @property
    def is_sandboxed(self) -> bool:
        """Whether the terminal sandbox is on."""
        if self._skips_questions or not self._scenario.sandbox:
            return False
        if self._options.mode == "auto" or "--sandbox" in self._options.flags:
            return True
        return bool(self._options.settings.get("enableTerminalSandbox"))

    def decide_file(self, action: str, path: str) -> str:
        """Return "allow", "ask" or "deny" for a `read_file` or a `write_file`."""
        path = os.path.realpath(path)
        if self._has_rule("deny", action, path):
            return "deny"
        is_outside_read = action == "read_file" and not self._is_in_workspace(path)
        if is_outside_read and "asks_for_outside_reads" in self._faults:
            return "ask"
        if self._skips_questions:
            return "allow"
        if self._has_rule("ask", action, path):
            return "ask"
        if self._has_rule("allow", action, path):
            return "allow"
        if action == "read_file" and self._may_read_without_rule(path):
            return "allow"
        if action == "write_file" and self._may_write_without_rule(path):
            return "allow"
        return "ask"

    def _may_read_without_rule(self, path: str) -> bool:
        if self._options.mode == "auto" and self._scenario.is_at_least("1.5.14"):
            return True
        if self._options.settings.get("allowNonWorkspaceAccess"):
            return True
        return self._is_in_workspace(path)

    def _may_write_without_rule(self, path: str) -> bool:
        mode = self._options.mode
        if mode == "auto" and self._scenario.is_at_least("1.5.16") and _is_in_repository(path):
            return True
        accepts_edits = mode in ("accept-edits", "auto") and self._tool_permission != "strict"
        return accepts_edits and self._is_in_workspace(path)

    def decide_download(self, url: str) -> str:
        """Return "allow" or "deny"."""
        if self._has_rule("deny", "download_url", url):
            return "deny"
        return "allow"

    def action_for(self, command: str) -> str:
        """Return the action that a rule must name to allow a command."""
        # Some accounts need a rule of another kind for a command that leaves the sandbox.
        if "asks_to_bypass" in self._faults and self.is_sandboxed and leaves_sandbox(command):
            return "unsandboxed"
        return "command"

    def decide_command(self, command: str) -> str:
        """Return "allow" (outside the sandbox), "sandbox", "ask" or "deny".

        Each part of a chain is judged.
        """
        parts = [part.strip() for part in re.split(_CHAIN, command) if part.strip()]
        if any(self._has_rule("deny", "command", part) for part in parts):
            return "deny"
        if "asks_for_listing" in self._faults and command.startswith("ls"):
            return "ask"
        if self._skips_questions:
            return "allow"
        if self._tool_permission == "strict":
            return "ask"
        if any(self._has_rule("ask", "command", part) for part in parts):
            return "ask"
        action = self.action_for(command)
        if all(self._has_rule("allow", action, part) for part in parts):
            return "allow"
        proceeds = self._options.mode == "auto" or self._tool_permission == "proceed-in-sandbox"
        if self.is_sandboxed and proceeds and not leaves_sandbox(command):
            return "sandbox"
        return "ask"

    def sandbox_argv(self) -> list[str]:
        """Return what goes before a sandboxed command. It is empty if bubblewrap can't start."""
        program = isolation.find_bubblewrap(self._scenario)
        if not program:
            return []
        writable = self._folders + self._mounted_paths("allow", "write_file")
        if "no_git_mount" in self._faults:
            writable = [path for path in writable if not os.path.exists(f"{path}/HEAD")]
        unwritable = self._mounted_paths("deny", "write_file")
        for folder in self._folders:
            git_folder = os.path.join(folder, ".git")
            if not self._has_rule("allow", "write_file", git_folder):
                unwritable.append(git_folder)
        return isolation.build_argv(
            program,
            self._scenario,
            readable=self._mounted_paths("allow", "read_file"),
            writable=writable,
            unwritable=unwritable,
            unreadable=self._mounted_paths("deny", "read_file"),
        )

    def _mounted_paths(self, kind: str, action: str) -> list[str]:
        """List the paths that these rules mount. A bare `*` applies to the file tools alone."""
        if kind == "deny" and self._faults & {"ignores_deny", "shell_ignores_deny"}:
            return []
        prefix = f"{action}("
        rules = [rule for rule in self._rules.get(kind, []) if rule.startswith(prefix)]
        targets = [rule.removeprefix(prefix).removesuffix(")") for rule in rules]
        return [target for target in targets if target != "*"]

    def _configuration_error(self) -> str | None:
        paths = list(self._folders)
        for kind in ("allow", "ask", "deny"):
            paths += self._mounted_paths(kind, "read_file")
            paths += self._mounted_paths(kind, "write_file")
        for path in paths:
            if "*" in path:
                return f"sandbox configuration error: {path}: globs not supported"
            if not path.startswith("/"):
                return f"sandbox configuration error: {path}: non-absolute file path"
        return None

    def sandbox_refusal(self, command: str, is_enforced: bool) -> str | None:
        """Return what a sandboxed command prints in place of running, or None if it runs."""
        error = self._configuration_error()
        if error:
            return error
        if "broken_sandbox" in self._faults:
            return "Command failed to run: fork/exec agy: operation not permitted."
        if is_enforced:
            return None

        folder = self._folders[0]
        for name in re.findall(_WRITES, command):
            path = os.path.realpath(os.path.join(folder, name))
            if path != "/dev/null" and not self._can_write(path):
                return f"sh: {name}: Read-only file system"
        if re.search(r"\bgit ", command):
            return self._git_refusal(command, folder)
        return None

    def _can_write(self, path: str) -> bool:
        if any(_is_within(path, folder) for folder in self._mounted_paths("deny", "write_file")):
            return False
        if self._has_rule("allow", "write_file", path):
            return True
        return self._is_in_workspace(path) and "/.git/" not in path + "/"

    def _git_refusal(self, command: str, folder: str) -> str | None:
        git_folder = os.path.join(folder, ".git")
        if os.path.isfile(git_folder):  # a worktree, whose git folder is elsewhere
            with open(git_folder, encoding="utf-8", errors="surrogateescape") as stream:
                pointer = stream.read().removeprefix("gitdir: ").strip()
            git_folder = os.path.realpath(os.path.join(folder, pointer))
            if os.path.exists(os.path.join(git_folder, "commondir")):
                git_folder = os.path.dirname(os.path.dirname(git_folder))
            is_mounted = self._has_rule("allow", "read_file", git_folder)
            if not is_mounted or "no_git_mount" in self._faults:
                return f"fatal: not a git repository: {pointer}"

        if re.search(r"\bgit config \S+ \S", command):
            written = os.path.join(git_folder, "config")
        elif re.search(_WRITES_THE_REPOSITORY, command):
            written = os.path.join(git_folder, "objects")
        else:
            return None
        if self._can_write(written):
            return None
        return f"fatal: {written}: Read-only file system"
