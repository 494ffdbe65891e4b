"""What is wrong and how to mend it. No quota is spent, and no setting or account is printed."""

import os
import re
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from foreman import paths
from foreman.agy import binary, environment, labels
from foreman.agy.binary import Agy
from foreman.agy.calls import Output
from foreman.agy.probes import probe
from foreman.agy.settings import Settings
from foreman.antigravity_native import catalog
from foreman.antigravity_native.catalog import SETTINGS_FLAG, dotted
from foreman.errors import ForemanError
from foreman.ledger import Ledger
from foreman.panes import herdr_socket, kinds
from foreman.work.assignment import RULE

_FLAGS = (
    *("--model", "--effort", "--conversation", "--mode", "--add-dir", "--log-file"),
    *("--output-format", "--print-timeout", "--disable-slash-commands", "--json-schema"),
)
_ACTIONS = ("command", "read_file", "write_file", "read_url", "execute_url", "mcp", "unsandboxed")


class Finding(NamedTuple):
    level: str  # ok, warn or fail
    topic: str
    text: str
    fix: str = ""
    exit_status: int = 0

    def __str__(self) -> str:
        mark = {"ok": "✓", "warn": "⚠", "fail": "✗"}[self.level]
        text = self.text + f"\n{self.fix}" * bool(self.fix)
        return f"{mark} {self.topic:12}" + text.replace("\n", "\n" + " " * 14)


Findings = Iterator[Finding]


def _failure(topic: str, error: ForemanError) -> Finding:
    return Finding("fail", topic, error.detail, error.next_step or "Mend it.", error.exit_status)


class _Examination:
    def __init__(self, pool: ThreadPoolExecutor, config: Path | None) -> None:
        self._config = config
        self._agy: Future[Agy] = pool.submit(Agy.find, fresh=True)
        self._help: Future[Output] = pool.submit(lambda: probe([binary.locate(), "--help"], 30))
        self._models: Future[dict[str, str]] = pool.submit(
            lambda: Agy(binary.locate(), ()).models(fresh=True)
        )

    @property
    def _agy_runs(self) -> bool:
        return self._agy.exception() is None

    def agy(self) -> Findings:
        agy = self._agy.result()
        text = f"{dotted(agy.version)}; the minimum is {dotted(catalog.MINIMUM)}"
        if agy.version in catalog.VERIFIED:
            yield Finding("ok", "agy", f"{text}; verified")
        else:
            yield Finding("ok", "agy", f"{text}; not verified by the live test")
        if agy.version < SETTINGS_FLAG:
            text = f"--trust, --allow and --read-only need {dotted(SETTINGS_FLAG)}"
            yield Finding("warn", "agy", text, "Run `agy update`.")

    def flags(self) -> Findings:
        if not self._agy_runs:
            return
        output = self._help.result()
        listed = {
            f"--{name}"
            for name in re.findall(r"(?<![\w-])--?([a-z][\w-]+)", output.stdout + output.stderr)
        }
        needed = [*_FLAGS, *(["--settings"] * (self._agy.result().version >= SETTINGS_FLAG))]
        if missing := [flag for flag in needed if flag not in listed]:
            raise ForemanError("agy_too_old", f"`agy --help` lacks {', '.join(missing)}.")
        yield Finding("ok", "flags", "`agy --help` lists all that are needed")

    def sign_in(self) -> Findings:
        if not self._agy_runs:
            return
        error = self._models.exception()
        if isinstance(error, ForemanError) and error.code == "timed_out":
            raise ForemanError(
                "timed_out", f"A hang, not a sign-out: {error.detail}", error.next_step
            )
        if isinstance(error, ForemanError):  # agy's own words could name the account
            signed_out = error.code == "not_signed_in"
            advice = None if signed_out else "Run it yourself to see why."
            raise ForemanError(
                error.code, "Not signed in." if signed_out else "`agy models` failed.", advice
            )
        yield Finding("ok", "sign-in", f"the account lists {len(self._models.result())} models")

    def profile(self) -> Findings:
        from foreman import config

        loaded, admitted = config.load(self._config), labels.admitted()
        listed = None if self._models.exception() else self._models.result()
        pairs = {row.tier for kind in loaded.agy_kinds() for row in kind.tiers.values()}
        for tier in sorted(pairs, key=str):
            if listed is not None and tier.slug not in listed:
                fix = f"Name a listed model in {loaded.path}."
                if loaded.path in (paths.EXAMPLE_PROFILE, paths.own_config()):
                    fix = f"Run `agy-foreman init{' --force' * paths.own_config().exists()}`."
                yield Finding("fail", "profile", f"the account does not list {tier.slug}", fix, 14)
            elif tier.slug not in admitted:
                fix = f"Run `agy-foreman capture {tier.flags}`."
                yield Finding("fail", "profile", f"{tier.slug} is not captured", fix, 14)
            else:
                yield Finding("ok", "profile", f"{tier.slug} is admitted")

    def captures(self) -> Findings:
        current = dotted(self._agy.result().version) if self._agy_runs else None
        for slug, entry in labels.captures().items():
            if current and entry.get("agy_version") != current:
                text = f"{slug} was captured on agy {entry.get('agy_version')}"
                yield Finding(
                    "warn", "captures", text, f"Run `agy-foreman capture --model {slug}`."
                )

    def auth(self) -> Findings:
        if names := environment.overrides_in(os.environ):
            fix = "Our launches drop these, but a Herdr pane's shell must not set them."
            yield Finding(
                "warn", "auth", f"{', '.join(names)} would override the subscription", fix
            )
        if Settings().uses_api_key:
            yield Finding(
                "warn",
                "auth",
                "agy's settings select the API-key provider",
                "Remove modelProvider.",
            )

    def settings(self) -> Findings:
        settings = Settings()
        overridable = self._agy_runs and self._agy.result().version >= SETTINGS_FLAG
        obstacles = {
            "a custom status line hides the footer": settings.replaces_footer,
            "vim mode is on": settings.vim_mode,
        }
        for text in (text for text, present in obstacles.items() if present):
            if overridable:
                yield Finding("ok", "settings", f"{text}; each launch overrides that")
            else:
                yield Finding(
                    "fail", "settings", text, "Run `agy update`, or turn it off in agy.", 13
                )
        if settings.trusts(here := paths.absolute()) or settings.trusts_repository_of(here):
            yield Finding("ok", "trust", "agy trusts this folder")
        else:
            yield Finding(
                "warn",
                "trust",
                "agy does not trust this folder",
                "Use `run --trust`, or trust it in agy.",
            )

    def permissions(self) -> Findings:
        for position, rule in enumerate(Settings().rules("allow")):
            if flaw := _rule_flaw(rule):
                text = f"permissions.allow[{position}] {flaw}"
                yield Finding(
                    "warn",
                    "permissions",
                    text,
                    "Name one command or one real folder, without patterns.",
                )

    def wsl(self) -> Findings:
        if "microsoft" in os.uname().release.lower() and re.match(
            r"/mnt/[a-z](/|$)", paths.absolute()
        ):
            yield Finding(
                "warn",
                "wsl",
                "on a Windows mount, each agy call can take 20 s",
                "Move the repository to the Linux side.",
            )

    def herdr(self) -> Findings:
        if kinds.default_kind() != "herdr":
            yield Finding("ok", "herdr", "not inside Herdr, so workers get pty panes")
            return
        version = herdr_socket.call(herdr_socket.socket_path(), "ping").get("version")
        yield Finding("ok", "herdr", f"server {version} answers")
        herdr_socket.require_integration()

    def ledger(self) -> Findings:
        with Ledger() as ledger:
            ledger.check()
            yield Finding(
                "ok", "ledger", f"sound, with {len(ledger.unsettled())} unsettled assignment(s)"
            )


def _rule_flaw(rule: str) -> str | None:
    parts = re.fullmatch(RULE, rule.strip())
    if not parts or parts[1] not in _ACTIONS:
        return "is no rule, and grants nothing"
    action, target = parts[1], parts[2].strip()
    if target in ("*", "/", "regex:.*", "regex:^.*$") or target.rstrip("/") in (
        "~",
        str(Path.home()),
    ):
        return "grants everything"
    if action == "command" and (target in ("", "time", "()") or target.startswith("#")):
        return "names no command: it grants nothing (before agy 1.1.11, everything)"
    if not target or re.search(r"<\w+>", target) or (action.endswith("_file") and "*" in target):
        return "has a placeholder or pattern, and grants nothing"
    return None


def doctor(config: Path | None = None) -> list[Finding]:
    """agy's three probes run side by side."""
    findings: list[Finding] = []
    with ThreadPoolExecutor() as pool:
        exam = _Examination(pool, config)
        checks: list[Callable[[], Findings]] = [
            *(exam.agy, exam.flags, exam.sign_in, exam.profile, exam.captures, exam.auth),
            *(exam.settings, exam.permissions, exam.wsl, exam.herdr, exam.ledger),
        ]
        for check in checks:
            try:
                for finding in check():
                    findings.append(finding)  # one by one: those before an error are kept
            except ForemanError as error:
                findings.append(_failure(check.__name__.replace("_", "-"), error))
    return findings
