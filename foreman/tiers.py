"""Which model may run how: the model and effort grammar, rounds and roles, and the launch argv."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from foreman.antigravity_native.labels import EFFORTS
from foreman.errors import ForemanError, usage_error

MODEL_ID = r"[A-Za-z0-9][A-Za-z0-9._/-]*"
SKIP_PERMISSIONS = "--dangerously-skip-permissions"


class Tier(NamedTuple):
    model: str
    effort: str | None = None

    @property
    def slug(self) -> str:
        """The id under which the catalog lists this pair."""
        base_name = self.effort and not effort_in(self.model)
        return f"{self.model}-{self.effort}" if base_name else self.model

    @property
    def flags(self) -> str:
        spelled_out = self.effort and not effort_in(self.model)
        return f"--model {self.model}" + (f" --effort {self.effort}" if spelled_out else "")


def takes_no_effort(model: str) -> bool:
    # agy 1.4.7 answered --effort on a Claude model by running Gemini.
    return model.lower().startswith("claude-")


def effort_in(model: str) -> str | None:
    suffix = model.rpartition("-")[2]
    return suffix if suffix in EFFORTS else None


def listed_tier(model: str) -> Tier:
    """The pair that an id stands for on its own."""
    return Tier(model, None if takes_no_effort(model) else effort_in(model))


def newest(ids: Iterable[str], pattern: str) -> str | None:
    """The id with the highest version among those that fit."""
    fitting = (id for id in ids if re.fullmatch(pattern, id))
    return max(fitting, key=lambda id: list(map(int, re.findall(r"\d+", id))), default=None)


def parse_tier(model: str, effort: str | None = None) -> Tier:
    if not re.fullmatch(MODEL_ID, model):
        raise usage_error(f"{model!r} is not a model id.", "See `agy-foreman models`.")
    if effort is not None and effort not in EFFORTS:
        raise usage_error(f"{effort!r} is not an effort.", f"Use one of {', '.join(EFFORTS)}.")
    suffix = effort_in(model)
    if takes_no_effort(model):
        if effort not in (None, suffix):
            detail = f"{model} takes no effort: given one, agy runs another model."
            raise usage_error(detail, "Leave the effort out.")
        return Tier(model)
    if effort and suffix and effort != suffix:
        raise usage_error(f"Effort {effort} contradicts {model}.", "Make them agree.")
    if not (effort or suffix):
        raise usage_error(f"{model} needs an effort.", "Add --effort, or use an id that has one.")
    return Tier(model, effort or suffix)


class LaunchOptions(NamedTuple):
    log_file: str
    mode: str | None = None
    yolo: bool = False
    directories: Sequence[str] = ()
    settings_file: str | None = None
    conversation: str | None = None
    extra: Sequence[str] = ()


def launch_argv(binary: str, tier: Tier, options: LaunchOptions) -> list[str]:
    # A model with a single effort has it in its id, and rejects the flag.
    single_effort = tier.model.startswith("gpt-oss-") and effort_in(tier.model)
    valued = [
        ("--model", tier.model),
        ("--effort", None if takes_no_effort(tier.model) or single_effort else tier.effort),
        ("--conversation", options.conversation),
        ("--mode", options.mode),
        *(("--add-dir", directory) for directory in options.directories),
        ("--settings", options.settings_file),
        ("--log-file", options.log_file),
    ]
    pairs = [token for flag, value in valued if value for token in (flag, value)]
    return [binary, *([SKIP_PERMISSIONS] if options.yolo else []), *pairs, *options.extra]


def agy_arguments(live: Sequence[str], binary: str = "agy") -> list[str] | None:
    """A live process's arguments, if it is agy. A script's interpreter may come first."""
    names = {"agy", os.path.basename(binary), os.path.basename(os.path.realpath(binary))}
    for position, token in enumerate(live):
        if os.path.basename(token) in names:
            return list(live[position + 1 :])
        if position and not token.startswith("-"):
            break
    return None


def argv_matches(live: Sequence[str], expected: Sequence[str]) -> bool:
    return agy_arguments(live, expected[0]) == list(expected[1:])


def argv_runs(live: Sequence[str], tier: Tier) -> bool:
    """Whether an argv that something else built asks for this pair, with no prompt of its own."""
    tokens = iter(agy_arguments(live) or ())
    given: dict[str, str] = {}
    for flag in tokens:
        if flag in ("--add-dir", "--mode", "--settings", "--log-file"):
            next(tokens, None)
        elif flag in ("--model", "--effort", "--conversation") and flag not in given:
            given[flag] = next(tokens, "")
        elif flag != SKIP_PERMISSIONS:
            return False
    model = given.get("--model", "")
    asked = Tier(model, given.get("--effort") or listed_tier(model).effort)
    resumes_well = re.fullmatch(r"[0-9a-fA-F-]{36}", given.get("--conversation", "0" * 36))
    return bool(resumes_well) and (asked.slug, asked.effort) == (tier.slug, tier.effort)


JUDGMENT_ROUNDS = (
    "architect",
    "reconciliation",
    "critic",
    "review",
    "hostile_verify",
    "recheck",
    "release_adjudication",
    "lead",
)
# A role's first round is its default.
ROLE_ROUNDS = {
    "developer": ("build", "fix", "mechanical"),
    "tester": ("hostile_verify", "test_plan", "recheck"),
    "reviewer": ("review", "architect", "reconciliation", "critic", "recheck"),
    "release": ("release_mechanics", "release_adjudication"),
    "advisor": ("consultation", "architect"),
    "investigator": ("consultation", "reconciliation"),
    "architect": ("architect", "reconciliation"),
    "critic": ("critic",),
    "lead": ("lead",),
}
NEVER_AGY = ("foreman", "judge", "observer")


class Risk(NamedTuple):
    """The parts of a round context that move work to another row."""

    risk_flags: Collection[str] = ()
    input_bytes: int = 0
    failed_gates: int = 0
    prior_high_miss: bool = False
    diagnosis_input: bool = False
    security_trigger: bool = False
    has_oracle: bool = False

    @property
    def high(self) -> bool:
        return len(set(self.risk_flags)) >= 2 or self.input_bytes > 250_000 or self.prior_high_miss


class Seat(NamedTuple):
    """A role's round, and the tier row that must fill it; `why` explains a move to another row."""

    role: str
    round: str
    row: str
    why: str = ""
    high_risk: bool = False

    @property
    def agy_objection(self) -> str | None:
        if self.row in JUDGMENT_ROUNDS:
            moved = f" ({self.why})" if self.why else ""
            return f"{self.role} needs the {self.row} row{moved}, and agy fills no judgment round"
        return (
            "the work is high-risk, and agy has no effort step for it" if self.high_risk else None
        )


def base_role(role: str) -> str:
    base, _, part = role.partition("#")
    if base in NEVER_AGY:
        raise ForemanError("tier_refused", f"agy is only ever a worker, never the {base}.")
    sliced = base in ("reviewer", "tester") and re.fullmatch(r"[\w.-]+", part)
    if base not in ROLE_ROUNDS or (role != base and not sliced):
        raise usage_error(f"{role!r} is not a role.", f"Use one of {', '.join(ROLE_ROUNDS)}.")
    return base


def choose_seat(role: str, asked: str | None, fix_round: int | None, risk: Risk) -> Seat:
    base = base_role(role)
    rounds = ROLE_ROUNDS[base]
    if asked and asked not in rounds:
        raise usage_error(f"A {base} has no {asked} round.", f"Use one of {', '.join(rounds)}.")
    if fix_round is not None and fix_round < 1:
        raise usage_error("Fix rounds count from 1.")
    escalated = {
        "investigator": risk.diagnosis_input or risk.prior_high_miss,
        "advisor": risk.security_trigger,
    }.get(base)
    if escalated and asked == "consultation":
        detail = f"The round context moves this {base} to {rounds[1]}."
        raise usage_error(detail, "Don't ask for consultation.")
    chosen = asked or rounds[1 if escalated or (base == "developer" and fix_round) else 0]
    if chosen == "mechanical" and not risk.has_oracle:
        raise usage_error("A mechanical round needs an oracle.", "Add one to --round-context.")
    if chosen not in JUDGMENT_ROUNDS:
        if fix_round and fix_round >= 4:
            return Seat(role, chosen, "review", f"fix round {fix_round}", risk.high)
        if chosen == "build" and risk.failed_gates >= 2:
            return Seat(role, chosen, "review", f"{risk.failed_gates} failed gates", risk.high)
    return Seat(role, chosen, chosen, "the round context" if escalated else "", risk.high)
