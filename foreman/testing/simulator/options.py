"""The command line and the settings, and the model, mode and folders that follow from them."""

from __future__ import annotations

import json
import os
import sys
import time

from .scenario import Scenario, append, load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_VALUED = """--add-dir --conversation --effort --json-schema --log-file --mode --model -p -i
--output-format --print-timeout --settings""".split()
_SWITCHES = """--dangerously-skip-permissions --disable-slash-commands --sandbox --help --version
models""".split()
_RULE_LISTS = ("allow", "deny", "ask")
_ANY_VALUE = ("statusLine", "trustedWorkspaces", "permissions", "modelProvider")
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
    def __init__(self, scenario: Scenario, argv: list[str]) -> None:
        self.scenario = scenario
        self.known = _VALUED + _SWITCHES
        if not scenario.at_least("1.4.10"):
            self.known.remove("--settings")
        self.given: dict[str, str] = {}
        self._added: list[str] = []
        self._parse(argv)
        self.interactive = os.isatty(0) and "-p" not in self.given
        self.overrides = self._read_overrides()
        self.settings = self._merged_settings()
        self.folders = self._workspace()
        self._wanted_mode = self._choose_mode()
        self.mode = "" if self._wanted_mode == "auto" else self._wanted_mode  # see `sign_in`
        self.model, self.complaint = self._choose_model()
        self.label = scenario.models[self.model]

    def _parse(self, argv: list[str]) -> None:
        words = iter(argv)
        for spelling in words:
            flag = "-p" if spelling == "--print" else spelling
            if flag not in self.known:
                print(f"flag provided but not defined: {flag}", file=sys.stderr)
                sys.exit(2)
            self.given[flag] = next(words) if flag in _VALUED else ""
            if flag == "--add-dir":
                self._added.append(os.path.abspath(self.given[flag]))

    def _read_overrides(self) -> dict[str, object]:
        text = self.given.get("--settings", "{}")
        overrides = json.loads(text) if text.startswith("{") else load(text)
        for key, value in overrides.items():
            if key not in _ANY_VALUE and key not in _SETTINGS:
                sys.exit(f'Error: --settings: unknown setting "{key}"')
            if key in _SETTINGS and value not in _SETTINGS[key]:
                sys.exit(f'Error: --settings: invalid value for "{key}"')
        return dict(overrides)

    def _merged_settings(self) -> dict[str, Any]:
        """A key that is left out is inherited, and each permission list replaces the user's."""
        saved = load(os.path.join(self.scenario.data, "settings.json"))
        given: dict[str, Any] = self.overrides
        permissions = saved.get("permissions", {}) | given.get("permissions", {})
        return saved | given | {"permissions": permissions}

    def _workspace(self) -> list[str]:
        """Sorted by path as given. agy works in the first."""
        folders = [*self._added, os.getcwd()]
        if "other_folder" in self.scenario.faults:
            return [self._scratch(), *folders]
        return sorted(folders)

    def _scratch(self) -> str:
        os.makedirs(folder := os.path.join(self.scenario.data, "scratch"), exist_ok=True)
        return folder

    def _choose_mode(self) -> str:
        if "plan_mode" in self.scenario.faults:
            return "plan"
        flag = self.given.get("--mode")
        if flag and flag != "auto":  # that one is judged before the sign-in, and dropped
            return flag
        usual = "auto" if self.scenario.at_least("1.5.7") else ""
        return str(self.settings.get("agentMode", usual))

    def sign_in(self) -> None:
        """Fetch the account's switches. Only then can Auto begin."""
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
        models, effort = self.scenario.models, self.given.get("--effort")
        default = next(iter(models))
        asked = self.given.get("--model", default)
        asked = next((slug for slug, label in models.items() if label == asked), asked)
        if effort and ("-4-6" in asked or "gpt-oss" in asked or "orchestrator" in asked):
            return default, f'--effort is not supported for model "{asked}".'
        if effort and f"{asked}-{effort}" in models:
            asked = f"{asked}-{effort}"
        if asked not in models or "fallback_warning" in self.scenario.faults:
            complaint = "is not recognized as a known model or custom model in settings."
            return default, f"model {asked} {complaint}"
        if effort and not asked.endswith(effort):
            return default, f"--model {asked} conflicts with --effort={effort}"
        if "fallback" in self.scenario.faults:
            return next(slug for slug in models if slug != asked), ""
        return asked, ""

    @property
    def uses_api_key(self) -> bool:
        names = ("GEMINI_API_KEY", "AGY_ADC_AUTH", "AGY_LLM_GATEWAY_URL")
        return "api_key" in self.scenario.faults or any(map(os.environ.get, names))

    def log(self, message: str) -> None:
        path = self.given.get("--log-file")
        if path and "quiet_log" not in self.scenario.faults:
            stamp = time.strftime("%m%d %H:%M:%S")
            append(path, f"I{stamp}.000000 {os.getpid():7} server.go:1269] {message}\n")

    def log_start(self) -> None:
        self.log(
            "Creating CLI server backend: product=antigravity "
            f"workspaceDirs=[{' '.join(self.folders)}] appDataDir={self.scenario.data}"
        )
        rules = self.settings["permissions"]
        lists = (f"{kind.title()}:[{' '.join(rules.get(kind, []))}]" for kind in _RULE_LISTS)
        policy = self.settings.get("toolPermission", "request-review")
        self.log(
            f"CLI settings initialized: permissions=&{{{' '.join(lists)}}}, toolPermission={policy}"
        )
        method = "gemini_api_key" if self.uses_api_key else "consumer"
        self.log(f"applyAuthResult: email=dev@example.com, authMethod={method}")
        if self.given.get("--mode") == "auto":
            self.log("auto mode is unavailable, falling back to default")
        if self.mode:
            self.log(f"SetCycleMode called: {self.mode}")
        if "stuck_mcp" in self.scenario.faults:
            self.log("MCP: 1 server(s) still connecting after 30s: tickets")
