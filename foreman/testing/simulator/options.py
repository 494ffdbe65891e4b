"""The command line and the settings, and the model, mode and folders that follow from them."""

from __future__ import annotations

import json
import os
import sys
import time

from .scenario import Scenario, append_text, is_any_variable_set, load_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FLAGS_WITH_VALUE = """--add-dir --conversation --effort --json-schema --log-file --mode --model
-p -i --output-format --print-timeout --settings""".split()
_SWITCHES = """--dangerously-skip-permissions --disable-slash-commands --sandbox --help --version
models""".split()
_MODELS_WITHOUT_EFFORT = ("-4-6", "gpt-oss", "orchestrator")  # parts of their ids
_UNCHECKED_SETTINGS = ("statusLine", "trustedWorkspaces", "permissions", "modelProvider")
# The values that each setting may have.
_SETTINGS: dict[str, tuple[object, ...]] = {
    "agentMode": ("", "accept-edits", "auto", "plan"),
    "allowNonWorkspaceAccess": (True, False),
    "artifactReviewPolicy": ("always-proceed", "agent-decides", "asks-for-review"),
    "editorMode": ("default", "vim"),
    "enableTerminalSandbox": (True, False),
    "queuedMessages": ("queue", "send-immediately"),
    "seasonalThemesOptIn": ("", "halloween-2026"),
    "showFeedbackSurvey": (True, False),
    "toolPermission": ("request-review", "proceed-in-sandbox", "strict", "always-proceed"),
    "useG1Credits": (True, False),
}


class Options:
    """How agy was started: its flags, its settings, and what it chose from them."""

    def __init__(self, scenario: Scenario, argv: list[str]) -> None:
        self.scenario = scenario
        self.known_flags = _FLAGS_WITH_VALUE + _SWITCHES
        if not scenario.is_at_least("1.4.10"):
            self.known_flags.remove("--settings")
        self.flags: dict[str, str] = {}
        self._added_folders: list[str] = []
        self._parse(argv)

        self.interactive = os.isatty(0) and "-p" not in self.flags
        self.overrides = self._read_overrides()
        self.settings = self._merge_settings()
        self.folders = self._choose_folders()

        self._wanted_mode = self._choose_mode()
        self.mode = self._wanted_mode
        if self.mode == "auto":
            self.mode = ""  # until `sign_in`
        self.model, self.model_error = self._choose_model()
        self.label = scenario.models[self.model]

    def _parse(self, argv: list[str]) -> None:
        arguments = iter(argv)
        for flag in arguments:
            if flag == "--print":
                flag = "-p"
            if flag not in self.known_flags:
                print(f"flag provided but not defined: {flag}", file=sys.stderr)
                sys.exit(2)
            value = ""
            if flag in _FLAGS_WITH_VALUE:
                value = next(arguments)
            self.flags[flag] = value
            if flag == "--add-dir":
                self._added_folders.append(os.path.abspath(value))

    def _read_overrides(self) -> dict[str, Any]:
        """Read and check --settings, which is JSON or the path of a JSON file."""
        argument = self.flags.get("--settings", "{}")
        overrides = json.loads(argument) if argument.startswith("{") else load_json(argument)
        for key, value in overrides.items():
            if key in _UNCHECKED_SETTINGS:
                continue
            if key not in _SETTINGS:
                sys.exit(f'Error: --settings: unknown setting "{key}"')
            if value not in _SETTINGS[key]:
                sys.exit(f'Error: --settings: invalid value for "{key}"')
        return dict(overrides)

    def _merge_settings(self) -> dict[str, Any]:
        """Lay the overrides over the user's settings. Each permission list replaces the user's."""
        saved = load_json(os.path.join(self.scenario.data, "settings.json"))
        settings = saved | self.overrides
        saved_permissions = saved.get("permissions", {})
        settings["permissions"] = saved_permissions | self.overrides.get("permissions", {})
        return settings

    def _choose_folders(self) -> list[str]:
        """Return the workspace's folders, sorted by path as given. agy works in the first."""
        folders = [*self._added_folders, os.getcwd()]
        if "other_folder" in self.scenario.faults:
            scratch = os.path.join(self.scenario.data, "scratch")
            os.makedirs(scratch, exist_ok=True)
            return [scratch, *folders]
        return sorted(folders)

    def _choose_mode(self) -> str:
        if "plan_mode" in self.scenario.faults:
            return "plan"
        flag = self.flags.get("--mode")
        if flag and flag != "auto":  # `--mode auto` is judged before the sign-in, and dropped
            return flag
        if "agentMode" in self.settings:
            return str(self.settings["agentMode"])
        if self.scenario.is_at_least("1.5.7"):
            return "auto"
        return ""

    def sign_in(self) -> None:
        """Fetch the account's feature switches. Only then can Auto mode begin."""
        if "slow_switches" in self.scenario.faults:
            self.log("Timed out waiting for experiments")
            return
        self.log("Experiments refreshed after login")
        if self._wanted_mode != "auto" or not self.scenario.auto:
            return
        if not self.scenario.sandbox:
            self.log("auto mode is unavailable because the terminal sandbox is unavailable")
            return
        self.mode = "auto"
        self.log("SetCycleMode called: auto")

    def _choose_model(self) -> tuple[str, str]:
        """Return the model that agy uses, and its error message if it rejects the one asked for."""
        models = self.scenario.models
        default = next(iter(models))
        wanted = self._find_model_id(self.flags.get("--model", default))
        effort = self.flags.get("--effort")

        if effort and any(part in wanted for part in _MODELS_WITHOUT_EFFORT):
            return default, f'--effort is not supported for model "{wanted}".'
        if effort and f"{wanted}-{effort}" in models:
            wanted = f"{wanted}-{effort}"
        if wanted not in models or "fallback_warning" in self.scenario.faults:
            problem = "is not recognized as a known model or custom model in settings."
            return default, f"model {wanted} {problem}"
        if effort and not wanted.endswith(effort):
            return default, f"--model {wanted} conflicts with --effort={effort}"
        if "fallback" in self.scenario.faults:
            others = [model for model in models if model != wanted]
            return others[0], ""
        return wanted, ""

    def _find_model_id(self, id_or_label: str) -> str:
        for model, label in self.scenario.models.items():
            if label == id_or_label:
                return model
        return id_or_label

    @property
    def uses_api_key(self) -> bool:
        """Whether agy would bill a key, a project or a gateway, and not the subscription."""
        if "api_key" in self.scenario.faults:
            return True
        return is_any_variable_set("GEMINI_API_KEY", "AGY_ADC_AUTH", "AGY_LLM_GATEWAY_URL")

    def log(self, message: str) -> None:
        """Write a line to the --log-file, if there is one."""
        path = self.flags.get("--log-file")
        if path and "quiet_log" not in self.scenario.faults:
            stamp = time.strftime("%m%d %H:%M:%S")
            append_text(path, f"I{stamp}.000000 {os.getpid():7} server.go:1269] {message}\n")

    def log_start(self) -> None:
        """Write the lines that agy logs when its backend starts."""
        self.log(
            "Creating CLI server backend: product=antigravity "
            f"workspaceDirs=[{' '.join(self.folders)}] appDataDir={self.scenario.data}"
        )
        rule_lists = []
        for kind in ("allow", "deny", "ask"):
            rules = self.settings["permissions"].get(kind, [])
            rule_lists.append(f"{kind.title()}:[{' '.join(rules)}]")
        permissions = "&{" + " ".join(rule_lists) + "}"
        policy = self.settings.get("toolPermission", "request-review")
        self.log(f"CLI settings initialized: permissions={permissions}, toolPermission={policy}")

        method = "gemini_api_key" if self.uses_api_key else "consumer"
        self.log(f"applyAuthResult: email=dev@example.com, authMethod={method}")
        if self.flags.get("--mode") == "auto":
            self.log("auto mode is unavailable, falling back to default")
        if self.mode:
            self.log(f"SetCycleMode called: {self.mode}")
        if "stuck_mcp" in self.scenario.faults:
            self.log("MCP: 1 server(s) still connecting after 30s: tickets")
