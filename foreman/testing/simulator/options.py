"""The command line, the settings, the choice of model and the permission rules."""

from __future__ import annotations

import json
import os
import sys

from .scenario import Scenario, load

_VALUED = """--add-dir --conversation --effort --json-schema --log-file --mode --model -p -i
--output-format --print-timeout --settings""".split()
_SWITCHES = """--dangerously-skip-permissions --disable-slash-commands --sandbox --help --version
models""".split()
_SETTINGS = """statusLine editorMode trustedWorkspaces permissions showFeedbackSurvey modelProvider
toolPermission""".split()


class Options:
    def __init__(self, scenario: Scenario, argv: list[str]) -> None:
        self.scenario = scenario
        self.known = [
            f for f in _VALUED + _SWITCHES if f != "--settings" or scenario.at_least("1.4.10")
        ]
        self.given: dict[str, str] = {}
        self.folders = [os.getcwd()]
        words = iter(argv)
        for spelling in words:
            flag = "-p" if spelling == "--print" else spelling
            if flag not in self.known:
                print(f"flag provided but not defined: {flag}", file=sys.stderr)
                sys.exit(2)
            self.given[flag] = next(words) if flag in _VALUED else ""
            if flag == "--add-dir":
                self.folders.append(os.path.realpath(self.given[flag]))
        text = self.given.get("--settings", "{}")
        self.overrides = json.loads(text) if text.startswith("{") else load(text)
        for key in self.overrides.keys() - set(_SETTINGS):
            sys.exit(f'Error: --settings: unknown setting "{key}"')
        self.settings = load(os.path.join(scenario.data, "settings.json")) | self.overrides
        self.mode = "plan" if "plan_mode" in scenario.faults else self.given.get("--mode", "")
        self.model, self.complaint = self._choose_model()
        self.label = scenario.models[self.model]

    def _choose_model(self) -> tuple[str, str]:
        models, effort = self.scenario.models, self.given.get("--effort")
        default = next(iter(models))
        asked = self.given.get("--model", default)
        asked = next((slug for slug, label in models.items() if label == asked), asked)
        if effort and ("-4-6" in asked or asked == "gpt-oss-120b-medium"):
            return default, f'--effort is not supported for model "{asked}".'
        if effort and f"{asked}-{effort}" in models:
            asked = f"{asked}-{effort}"
        if asked not in models or "fallback_warning" in self.scenario.faults:
            return (
                default,
                f"model {asked} is not recognized as a known model or custom model in settings.",
            )
        if effort and not asked.endswith(effort):
            return default, f"--model {asked} conflicts with --effort={effort}"
        if "fallback" in self.scenario.faults:
            return next(slug for slug in models if slug != asked), ""
        return asked, ""

    @property
    def uses_api_key(self) -> bool:
        names = ("GEMINI_API_KEY", "AGY_ADC_AUTH", "AGY_LLM_GATEWAY_URL")
        return "api_key" in self.scenario.faults or any(map(os.environ.get, names))

    def decide(self, action: str, target: str) -> str:
        """allow, ask or deny."""
        if "--dangerously-skip-permissions" in self.given:
            return "allow"
        for verdict in ("deny", "ask", "allow"):
            for rule in self.settings.get("permissions", {}).get(verdict, []):
                name, _, scope = rule.removesuffix(")").partition("(")
                separator = " " if action == "command" else "/"
                if name == action and (
                    scope == "*" or (target + separator).startswith(scope + separator)
                ):
                    return verdict
        if action == "command":
            return "allow" if self.mode == "auto" and target.split()[0] in ("ls", "cat") else "ask"
        inside = any(os.path.realpath(target).startswith(folder + "/") for folder in self.folders)
        edits = self.mode in ("accept-edits", "auto")
        return "allow" if inside and (action == "read_file" or edits) else "ask"
