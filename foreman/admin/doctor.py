"""What is wrong and how to fix it. No quota is spent, and no setting or account is printed."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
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
from foreman.errors import CAUSES, ForemanError
from foreman.jobs.planning.folder import plan_job_turn
from foreman.jobs.planning.history import History
from foreman.jobs.planning.resolve import intent_of
from foreman.ledger.store import Ledger
from foreman.model.assignment import Assignment
from foreman.model.check_spec import CheckSpec
from foreman.panes import herdr_socket, kinds
from foreman.system import paths
from foreman.system.text import printable
from foreman.system.waiting import CancelToken, Limit
from foreman.tiers import Tier
from foreman.turns import quota
from foreman.turns.capture import try_launch

_REQUIRED_FLAGS = (
    "--model",
    "--conversation",
    "--mode",
    "--settings",
    "--log-file",
    "--output-format",
    "--print-timeout",
    "--disable-slash-commands",
    "--json-schema",
)
_FLAG_IN_HELP = r"(?<![\w-])--?([a-z][\w-]+)"
_WINDOWS_MOUNT = r"/mnt/[a-z](/|$)"
_MARKS = {"ok": "✓", "warn": "⚠", "fail": "✗"}
_TOPIC_WIDTH = 12
_EXIT_MODEL_UNUSABLE = CAUSES["model_unlisted"].exit_status
_LAUNCH_SECONDS = 90
_OUTPUT_LINES_SHOWN = 5


class Finding(NamedTuple):
    """One line of `doctor`'s report, and what to do about it."""

    level: Literal["ok", "warn", "fail"]
    topic: str
    text: str
    fix: str = ""
    exit_status: int = 0

    def __str__(self) -> str:
        heading = f"{_MARKS[self.level]} {self.topic:{_TOPIC_WIDTH}}"
        indent = " " * (len("✓ ") + _TOPIC_WIDTH)
        body = f"{self.text}\n{self.fix}".strip()
        return heading + body.replace("\n", f"\n{indent}")


def doctor(
    asked: Assignment | None = None, cancel: CancelToken | None = None, *, panes: bool = True
) -> list[Finding]:
    """Examine agy, the config and this folder. With `panes` off, only what `ask` needs."""
    assignment = (asked or Assignment()).checked("run")
    with ThreadPoolExecutor() as pool:
        examiner = _Examiner(pool, assignment, cancel or CancelToken())
        topics = {
            "agy": examiner.check_agy,
            "flags": examiner.check_flags,
            "sign-in": examiner.check_sign_in,
            "auth": examiner.check_auth,
            "permissions": examiner.check_permissions,
            "sandbox": examiner.check_sandbox,
            "wsl": examiner.check_wsl,
            "ledger": examiner.check_ledger,
        }
        if panes:
            topics["profile"] = examiner.check_profile
            topics["captures"] = examiner.check_captures
            topics["herdr"] = examiner.check_herdr
            topics["confinement"] = examiner.check_confinement
        findings = _collect_findings(topics)
        has_failed = any(finding.exit_status for finding in findings)
        if panes and not has_failed:
            findings += _collect_findings(
                {"launch": examiner.check_launch, "checks": examiner.check_saved_checks}
            )
    return findings


def _collect_findings(topics: Mapping[str, Callable[[], Iterator[Finding]]]) -> list[Finding]:
    """Run each topic's check. An error becomes a finding, and the other checks still run."""
    findings: list[Finding] = []
    for topic, check in topics.items():
        try:
            for finding in check():
                findings.append(finding)  # one by one, so that those before an error are kept
        except ForemanError as error:
            fix = error.next_step or "Fix it."
            findings.append(Finding("fail", topic, error.detail, fix, error.exit_status))
    return findings


class _Examiner:
    """Has a `check_` method for each topic. The three calls to agy run side by side."""

    def __init__(self, pool: ThreadPoolExecutor, asked: Assignment, cancel: CancelToken) -> None:
        self._asked = asked
        self._cancel = cancel
        self._machine = Machine(Limit(cancel=cancel), inherit_auth=bool(asked.inherit_auth))
        self._agy = pool.submit(self._machine.agy, fresh=True)
        self._help = pool.submit(self._machine.ask, "--help")
        self._models = pool.submit(self._machine.models, fresh=True)

    @property
    def _agy_runs(self) -> bool:
        return self._agy.exception() is None

    def check_agy(self) -> Iterator[Finding]:
        """Check that agy is installed and new enough."""
        agy = self._agy.result()
        agy.require_launchable()
        version = format_version(agy.version)
        day = verified.verified_on(agy.version)
        if day:
            yield Finding("ok", "agy", f"{version}; verified on this machine on {day}")
        else:
            text = f"{version}; not verified on this machine: `agy-foreman selftest` does"
            yield Finding("ok", "agy", text)

    def check_flags(self) -> Iterator[Finding]:
        """Check that `agy --help` lists every flag that we pass."""
        if not self._agy_runs:
            return
        output = self._help.result()
        listed = re.findall(_FLAG_IN_HELP, output.stdout + output.stderr)
        missing = [flag for flag in _REQUIRED_FLAGS if flag.removeprefix("--") not in listed]
        if missing:
            raise ForemanError("agy_too_old", f"`agy --help` lacks {', '.join(missing)}.")
        yield Finding("ok", "flags", "`agy --help` lists all that are needed")

    def check_sign_in(self) -> Iterator[Finding]:
        """Check that the account can list its models."""
        if not self._agy_runs:
            return
        error = self._models.exception()
        if not isinstance(error, ForemanError):
            yield Finding("ok", "sign-in", f"the account lists {len(self._models.result())} models")
            return
        if error.code == "timed_out":
            detail = f"A hang, not a sign-out: {error.detail}"
            raise ForemanError(error.code, detail, error.next_step)
        # agy's own message is left out, because it could name the account.
        if error.code == "not_signed_in":
            raise ForemanError(error.code, "Not signed in.", error.next_step)
        raise ForemanError(error.code, "`agy models` failed.", "Run it yourself to see why.")

    def check_profile(self) -> Iterator[Finding]:
        """Check that the config is valid, and that its models are listed and admitted."""
        path = paths.config_in_use(self._asked.config)
        if not path:
            yield Finding("ok", "profile", "there is no config, so the account's catalog decides")
            return

        from foreman import config  # loads pydantic

        config_file = config.load(path)
        admitted = labels.admitted()
        listed = None
        if not self._models.exception():
            listed = self._models.result()
        tiers: set[Tier] = set()
        for kind in config_file.require_agy_kinds():
            tiers.update(row.tier for row in kind.tiers.values())

        for tier in sorted(tiers, key=str):
            if listed is not None and tier.slug not in listed:
                text = f"the account does not list {tier.slug}"
                fix = f"Name a listed model in {path}, or run `agy-foreman init --force`."
                yield Finding("fail", "profile", text, fix, _EXIT_MODEL_UNUSABLE)
            elif tier.slug not in admitted:
                text = f"{tier.slug} is not captured"
                fix = f"Run `agy-foreman capture {tier.flags}`."
                yield Finding("fail", "profile", text, fix, _EXIT_MODEL_UNUSABLE)
            else:
                yield Finding("ok", "profile", f"{tier.slug} is admitted")
        for text in config.misspellings(config_file.config):
            yield Finding("warn", "profile", text, f"Fix its spelling in {path}.")
        if path == paths.host_config():
            for text in config.host_incompatibilities(config_file.config):
                yield Finding("warn", "profile", f"for the host foreman, {text}", f"Fix {path}.")

    def check_captures(self) -> Iterator[Finding]:
        """Warn of models whose labels were captured on another version of agy."""
        current_version = None
        if self._agy_runs:
            current_version = format_version(self._agy.result().version)
        for slug, capture in labels.captures().items():
            captured_on = capture.get("agy_version")
            if current_version and captured_on != current_version:
                fix = f"Run `agy-foreman capture --model {slug}`."
                yield Finding("warn", "captures", f"{slug} was captured on agy {captured_on}", fix)

    def check_auth(self) -> Iterator[Finding]:
        """Warn of variables that would make agy bill something other than the subscription."""
        names = environment.variables_set_in(os.environ, environment.AUTH_OVERRIDES)
        if names and not self._asked.inherit_auth:
            text = f"{', '.join(names)} would override the subscription"
            fix = "Our launches drop these unless --inherit-auth is given."
            yield Finding("warn", "auth", text, fix)

    def check_permissions(self) -> Iterator[Finding]:
        """Warn of saved rules that grant everything, or nothing."""
        for position, rule in enumerate(settings.read_saved().permissions.allow):
            flaw = find_flaw(rule)
            if flaw:
                fix = "Name one command or one real folder, without patterns."
                yield Finding("warn", "permissions", f"permissions.allow[{position}] {flaw}", fix)

    def check_wsl(self) -> Iterator[Finding]:
        """Warn of a folder on a Windows drive under WSL."""
        in_wsl = "microsoft" in os.uname().release.lower()
        if in_wsl and re.match(_WINDOWS_MOUNT, paths.absolute()):
            text = "on a Windows mount, each agy call can take 20 s"
            yield Finding("warn", "wsl", text, "Move the repository to the Linux side.")

    def check_herdr(self) -> Iterator[Finding]:
        """Inside Herdr, check that its server answers and has its agy integration."""
        if kinds.default_kind() != "herdr":
            yield Finding("ok", "herdr", "not inside Herdr, so workers get pty panes")
            return
        reply = herdr_socket.call(herdr_socket.socket_path(), "ping")
        yield Finding("ok", "herdr", f"server {reply.get('version')} answers")
        herdr_socket.require_integration()

    def check_ledger(self) -> Iterator[Finding]:
        """Check that the ledger's database is intact."""
        with Ledger() as ledger:
            ledger.check()
            unsettled = len(ledger.turns.unsettled())
        yield Finding("ok", "ledger", f"sound, with {unsettled} unsettled turn(s)")

    def check_sandbox(self) -> Iterator[Finding]:
        """Warn if agy's own sandbox can't start."""
        if not self._machine.modes().sandbox:
            text = "agy's sandbox can't start here, so a worker runs only the commands you allow"
            fix = "Allow user namespaces on this host, or give --allow 'command(NAME)'."
            yield Finding("warn", "sandbox", text, fix)

    def check_confinement(self) -> Iterator[Finding]:
        """Report what confines the checks that we run, and what it leaves open."""
        project = paths.project_of(self._asked.directory())
        mechanism = choice.best_mechanism(project)
        if not mechanism:
            text = "neither bubblewrap, Landlock nor sandbox-exec starts, so checks are refused"
            yield Finding("warn", "confinement", text, choice.NO_CONFINEMENT_ADVICE)
            return
        if not mechanism.leaves_open:
            yield Finding("ok", "confinement", f"checks and set-up run under {mechanism.name}")
            return
        text = f"{mechanism.name}, which leaves open {'; '.join(mechanism.leaves_open)}"
        if mechanism.name == "landlock":
            fix = "bubblewrap closes these, where it can start."
            yield Finding("warn", "confinement", text, fix)
        else:
            yield Finding("ok", "confinement", text)

    def check_saved_checks(self) -> Iterator[Finding]:
        """Run the project's saved checks on what the user sees, as a job's baseline would."""
        intent = intent_of("run", self._asked, History())
        spec = CheckSpec.of(intent.options)
        top = paths.checkout_of(intent.cwd)
        if not spec.commands or not top:
            return
        if spec.allowances.everything:
            yield Finding("warn", "checks", "--check-allow all is saved, so they run unconfined")
        inside = os.path.relpath(intent.cwd, top)
        for outcome in check_health.run_saved_checks(top, inside, spec, self._cancel):
            if outcome["exit"] == 0:
                yield Finding("ok", "checks", f"`{outcome['command']}` passes in a clean checkout")
                continue
            text = f"in a clean checkout, {verdict.describe_exit(outcome)}"
            output_lines = outcome["tail"].strip().splitlines()
            last_lines = "\n".join(output_lines[-_OUTPUT_LINES_SHOWN:])
            fix = "A job must make it pass. List ignored files it needs in .worktreeinclude."
            yield Finding("warn", "checks", f"{text}\n{printable(last_lines)}", fix)

    def check_launch(self) -> Iterator[Finding]:
        """Do all that `run` does here, up to the moment before it types."""
        intent = intent_of("run", self._asked, History())
        if intent.options.worktree:
            # Planning it may refuse. The launch below goes without the worktree.
            plan_job_turn(intent, self._machine)
        options = replace(intent.options, worktree=False, timeout=_LAUNCH_SECONDS)
        plan = plan_job_turn(intent._replace(options=options), self._machine)
        with Ledger() as ledger:
            quota.refuse_if_spent(plan, ledger, self._cancel)
        try:
            plan = try_launch(plan, self._cancel)
        except ForemanError as error:
            if error.code != "trust_required":
                raise
            advice = "If you trust it, run `agy-foreman project --trust`, or give `run` --trust."
            raise ForemanError(error.code, error.detail, advice) from None
        allowed = LEVELS[plan.access.level].meaning
        yield Finding(
            "ok", "launch", f"{plan.model.tier.slug} is proven here, and may do {allowed}"
        )
