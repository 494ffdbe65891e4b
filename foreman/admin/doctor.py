"""What is wrong and how to fix it. No quota is spent, and no setting or account is printed."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Literal, NamedTuple

from foreman.admin import check_health, verified
from foreman.admin.rule_flaws import find_flaw
from foreman.agy import environment, labels, settings
from foreman.agy.machine import Machine
from foreman.antigravity_native.catalog import format_version
from foreman.antigravity_native.settings import LEVELS
from foreman.checks import verdict
from foreman.checks.confinement import choice
from foreman.errors import ForemanError
from foreman.jobs.capture import try_launch
from foreman.jobs.planning.history import History
from foreman.jobs.planning.intent import intent_of
from foreman.jobs.planning.launch import plan_launch
from foreman.ledger.store import Ledger
from foreman.model.assignment import Assignment
from foreman.model.check_spec import CheckSpec
from foreman.panes import herdr_socket, kinds
from foreman.system import paths
from foreman.system.text import printable
from foreman.system.waiting import CancelToken, Limit
from foreman.turns import quota

_FLAGS = (
    *("--model", "--conversation", "--mode", "--settings", "--log-file"),
    *("--output-format", "--print-timeout", "--disable-slash-commands", "--json-schema"),
)
_MARKS = {"ok": "✓", "warn": "⚠", "fail": "✗"}
_LAUNCH_SECONDS = 90
_SHOWN_LINES = 5


class Finding(NamedTuple):
    level: Literal["ok", "warn", "fail"]
    topic: str
    text: str
    fix: str = ""
    exit_status: int = 0

    def __str__(self) -> str:
        text = f"{self.text}\n{self.fix}".strip()
        return f"{_MARKS[self.level]} {self.topic:12}" + text.replace("\n", "\n" + " " * 14)


Findings = Iterator[Finding]


class _Examination:
    """Each public method is one topic. agy's three lookups run side by side."""

    def __init__(self, pool: ThreadPoolExecutor, asked: Assignment, cancel: CancelToken) -> None:
        self._asked = asked
        self._cancel = cancel
        self._machine = machine = Machine(
            Limit(cancel=cancel), inherit_auth=bool(asked.inherit_auth)
        )
        self._agy = pool.submit(machine.agy, fresh=True)
        self._help = pool.submit(machine.ask, "--help")
        self._models = pool.submit(machine.models, fresh=True)

    @property
    def _agy_runs(self) -> bool:
        return self._agy.exception() is None

    def agy(self) -> Findings:
        agy = self._agy.result()
        agy.require_launchable()
        if day := verified.day_of(agy.version):
            yield Finding(
                "ok", "agy", f"{format_version(agy.version)}; verified on this machine on {day}"
            )
        else:
            version = format_version(agy.version)
            text = f"{version}; not verified on this machine: `agy-foreman selftest` does"
            yield Finding("ok", "agy", text)

    def flags(self) -> Findings:
        if not self._agy_runs:
            return
        output = self._help.result()
        names = re.findall(r"(?<![\w-])--?([a-z][\w-]+)", output.stdout + output.stderr)
        if missing := [flag for flag in _FLAGS if flag.removeprefix("--") not in names]:
            raise ForemanError("agy_too_old", f"`agy --help` lacks {', '.join(missing)}.")
        yield Finding("ok", "flags", "`agy --help` lists all that are needed")

    def sign_in(self) -> Findings:
        if not self._agy_runs:
            return
        error = self._models.exception()
        if not isinstance(error, ForemanError):
            yield Finding("ok", "sign-in", f"the account lists {len(self._models.result())} models")
        elif error.code == "timed_out":
            raise ForemanError(
                error.code, f"A hang, not a sign-out: {error.detail}", error.next_step
            )
        elif error.code == "not_signed_in":  # agy's own words could name the account
            raise ForemanError(error.code, "Not signed in.", error.next_step)
        else:
            raise ForemanError(error.code, "`agy models` failed.", "Run it yourself to see why.")

    def profile(self) -> Findings:
        if not (path := paths.config_in_use(self._asked.config)):
            yield Finding("ok", "profile", "there is no config, so the account's catalog decides")
            return
        from foreman import config

        loaded, admitted = config.load(path), labels.admitted()
        listed = None if self._models.exception() else self._models.result()
        pairs = {row.tier for kind in loaded.agy_kinds() for row in kind.tiers.values()}
        for tier in sorted(pairs, key=str):
            if listed is not None and tier.slug not in listed:
                fix = f"Name a listed model in {path}, or run `agy-foreman init --force`."
                yield Finding("fail", "profile", f"the account does not list {tier.slug}", fix, 14)
            elif tier.slug not in admitted:
                fix = f"Run `agy-foreman capture {tier.flags}`."
                yield Finding("fail", "profile", f"{tier.slug} is not captured", fix, 14)
            else:
                yield Finding("ok", "profile", f"{tier.slug} is admitted")
        for text in config.misspellings(loaded.config):
            yield Finding("warn", "profile", text, f"Fix its spelling in {path}.")
        for text in config.host_objections(loaded.config) if path == paths.host_config() else ():
            yield Finding("warn", "profile", f"for the host foreman, {text}", f"Fix {path}.")

    def captures(self) -> Findings:
        current = format_version(self._agy.result().version) if self._agy_runs else None
        for slug, entry in labels.captures().items():
            if current and entry.get("agy_version") != current:
                text = f"{slug} was captured on agy {entry.get('agy_version')}"
                yield Finding(
                    "warn", "captures", text, f"Run `agy-foreman capture --model {slug}`."
                )

    def auth(self) -> Findings:
        names = environment.set_in(os.environ, environment.AUTH_OVERRIDES)
        if names and not self._asked.inherit_auth:
            fix = "Our launches drop these unless --inherit-auth is given."
            yield Finding(
                "warn", "auth", f"{', '.join(names)} would override the subscription", fix
            )

    def permissions(self) -> Findings:
        for position, rule in enumerate(settings.read_saved().permissions.allow):
            if flaw := find_flaw(rule):
                fix = "Name one command or one real folder, without patterns."
                yield Finding("warn", "permissions", f"permissions.allow[{position}] {flaw}", fix)

    def wsl(self) -> Findings:
        in_wsl = "microsoft" in os.uname().release.lower()
        if in_wsl and re.match(r"/mnt/[a-z](/|$)", paths.absolute()):
            text = "on a Windows mount, each agy call can take 20 s"
            yield Finding("warn", "wsl", text, "Move the repository to the Linux side.")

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
            unsettled = len(ledger.turns.unsettled())
        yield Finding("ok", "ledger", f"sound, with {unsettled} unsettled turn(s)")

    def sandbox(self) -> Findings:
        if not self._machine.modes().sandbox:
            text = "agy's sandbox can't start here, so a worker runs only the commands you allow"
            fix = "Allow user namespaces on this host, or give --allow 'command(NAME)'."
            yield Finding("warn", "sandbox", text, fix)

    def confinement(self) -> Findings:
        mechanism = choice.best_mechanism(paths.project_of(self._asked.directory()))
        if not mechanism:
            text = "neither bubblewrap, Landlock nor sandbox-exec starts, so checks are refused"
            yield Finding("warn", "confinement", text, choice.WAYS_OUT)
        elif mechanism.leaves_open:
            text = f"{mechanism.name}, which leaves open {'; '.join(mechanism.leaves_open)}"
            is_weaker = mechanism.name == "landlock"
            fix = "bubblewrap closes these, where it can start." if is_weaker else ""
            yield Finding("warn" if is_weaker else "ok", "confinement", text, fix)
        else:
            yield Finding("ok", "confinement", f"checks and set-up run under {mechanism.name}")

    def checks(self) -> Findings:
        """Run the project's saved checks on what the user sees, as a job's baseline would."""
        intent = intent_of("run", self._asked, History())
        spec = CheckSpec.of(intent.options)
        top = paths.checkout_of(intent.cwd)
        if not (spec.commands and top):
            return
        if spec.allowances.everything:
            yield Finding("warn", "checks", "--check-allow all is saved, so they run unconfined")
        inside = os.path.relpath(intent.cwd, top)
        for outcome in check_health.run_saved_checks(top, inside, spec, self._cancel):
            if outcome["exit"] == 0:
                yield Finding("ok", "checks", f"`{outcome['command']}` passes in a clean checkout")
            else:
                text = f"in a clean checkout, {verdict.how_it_ended(outcome)}"
                last_lines = "\n".join(outcome["tail"].strip().splitlines()[-_SHOWN_LINES:])
                fix = "A job must make it pass. List ignored files it needs in .worktreeinclude."
                yield Finding("warn", "checks", f"{text}\n{printable(last_lines)}", fix)

    def launch(self) -> Findings:
        """Do all that `run` does here, up to the moment before it types."""
        intent = intent_of("run", self._asked, History())
        if intent.options.worktree:
            plan_launch(intent, self._machine)  # it may refuse; no worktree is made for a look
        options = replace(intent.options, worktree=False, timeout=_LAUNCH_SECONDS)
        plan = plan_launch(intent._replace(options=options), self._machine)
        with Ledger() as ledger:
            quota.refuse_if_spent(plan, ledger, self._cancel)
        try:
            plan = try_launch(plan, self._cancel)
        except ForemanError as error:
            if error.code != "trust_required":
                raise
            advice = "If you trust it, run `agy-foreman project --trust`, or give `run` --trust."
            raise ForemanError(error.code, error.detail, advice) from None
        text = (
            f"{plan.model.tier.slug} is proven here, and may do {LEVELS[plan.access.level].meaning}"
        )
        yield Finding("ok", "launch", text)


def _findings_of(topics: Sequence[Callable[[], Findings]]) -> list[Finding]:
    findings: list[Finding] = []
    for topic in topics:
        try:
            for finding in topic():
                findings.append(finding)  # one by one: those before an error are kept
        except ForemanError as error:
            name, fix = topic.__name__.replace("_", "-"), error.next_step or "Fix it."
            findings.append(Finding("fail", name, error.detail, fix, error.exit_status))
    return findings


def doctor(
    asked: Assignment | None = None, cancel: CancelToken | None = None, *, panes: bool = True
) -> list[Finding]:
    """Examine agy, the config and this folder. With `panes` off, only what `ask` needs."""
    with ThreadPoolExecutor() as pool:
        exam = _Examination(pool, (asked or Assignment()).checked("run"), cancel or CancelToken())
        topics = [
            exam.agy,
            exam.flags,
            exam.sign_in,
            exam.auth,
            exam.permissions,
            exam.sandbox,
            exam.wsl,
            exam.ledger,
        ]
        if panes:
            topics += [exam.profile, exam.captures, exam.herdr, exam.confinement]
        findings = _findings_of(topics)
        if panes and not any(finding.exit_status for finding in findings):
            findings += _findings_of([exam.launch])
            findings += _findings_of([exam.checks])
    return findings
