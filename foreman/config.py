"""The operator's config, in the host foreman's schema. It is read here and never written."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from foreman import files, rounds, tiers
from foreman.antigravity_native import releases
from foreman.errors import ForemanError
from foreman.system import paths

OLDEST_SCHEMA = 7
NEWEST_HOST_SCHEMA = 9
AGY = "agy"
Text = Annotated[str, Field(min_length=1)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Document(BaseModel):
    """Unknown keys are kept. Schemas are built on first use, as start-up is paid per command."""

    model_config = ConfigDict(extra="allow", strict=True, frozen=True, defer_build=True)


class Row(Document):
    model: Annotated[str, Field(pattern=f"^{tiers.MODEL_ID}$")]
    effort: str | None = None
    multiplier: Annotated[Amount, Field(gt=0)] = 1.0
    billing_evidence: dict[str, Any] | None = None

    @property
    def tier(self) -> tiers.Tier:
        return tiers.Tier(self.model, self.effort)


class WorkerKind(Document):
    name: Text
    kind: Text
    composer_glyph: str = ""
    window_group: str = ""
    launch_args: list[str] = []
    tiers: dict[str, Row] = {}

    @property
    def pool(self) -> str:
        """Kinds with the same window group share their quota."""
        return self.window_group or f"({self.name})"


class Config(Document):
    worker_kinds: list[WorkerKind]
    role_costs: dict[str, Amount] = {}
    judge: dict[str, Any] | None = None

    @property
    def agy_kinds(self) -> list[WorkerKind]:
        return [kind for kind in self.worker_kinds if kind.kind == AGY]


class Loaded(NamedTuple):
    path: Path
    config: Config

    def agy_kinds(self) -> list[WorkerKind]:
        if not self.config.agy_kinds:
            detail = f"{self.path} has no worker kind of kind agy."
            raise ForemanError("config_error", detail, "Run `agy-foreman init`.")
        return self.config.agy_kinds


Model = TypeVar("Model", bound=BaseModel)


def validated(
    model: type[Model], data: object, path: Path, faults: list[str] | None = None, root: str = "$"
) -> Model:
    """Raises one error that lists `faults` and whatever else is wrong with the shape."""
    faults = list(faults or ())
    try:
        value = model.model_validate(data)
    except ValidationError as error:
        for problem in error.errors(include_input=False):
            steps = (
                f"[{step}]" if isinstance(step, int) else f".{step}" for step in problem["loc"]
            )
            faults.append(f"{root}{''.join(steps)}: {problem['msg']}.")
    if faults:
        listed = "".join(f"\n  {fault}" for fault in faults[:50])
        raise ForemanError("config_error", f"{path} needs fixing:{listed}", "")
    return value


def load(explicit: str | Path | None = None) -> Loaded:
    path = paths.config_in_use(explicit) or paths.EXAMPLE_PROFILE
    return Loaded(path, parse(files.read_object(path, "config_error"), path))


def parse(data: dict[str, Any], path: Path) -> Config:
    """A whole config, or one bare `worker_kinds` element such as the example profile."""
    if "kind" in data and "worker_kinds" not in data:
        return Config(
            worker_kinds=[validated(WorkerKind, data, path, list(_agy_faults(data, "$")))]
        )
    faults = list(_config_faults(data))
    return validated(Config, {"worker_kinds": []} | data, path, faults)


def _mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _config_faults(data: dict[str, Any]) -> Iterator[str]:
    version, listed = data.get("schema_version"), data.get("worker_kinds")
    if type(version) is not int:
        yield f"$.schema_version: write a whole number, {OLDEST_SCHEMA} or later, without quotes."
    elif version < OLDEST_SCHEMA:
        yield (
            f"$.schema_version: {version} can't take a worker kind. Upgrade the config to schema "
            f"{OLDEST_SCHEMA} or later, where `worker_kinds` replaces `agents`."
        )
    elif "agents" in data:
        yield "$.agents: this schema has none. Move its entries to `worker_kinds`."
    elif not listed:
        yield "$.worker_kinds: there is none. Add one; `agy-foreman init` proposes it."
    kinds = [_mapping(kind) for kind in listed] if isinstance(listed, list) else []
    names: set[str] = set()
    for position, kind in enumerate(kinds):
        if (name := str(kind.get("name"))) in names:
            yield f"$.worker_kinds[{position}].name: {name} is used twice. Rename one."
        names.add(name)
        yield from _agy_faults(kind, f"$.worker_kinds[{position}]")
    agy_names = [AGY, *(kind.get("name") for kind in kinds if kind.get("kind") == AGY)]
    for seat in rounds.NEVER_AGY:
        for key in ("kind", "worker_kind"):
            if key in (holder := _mapping(data.get(seat))) and holder[key] in agy_names:
                yield f"$.{seat}.{key}: agy is only ever a worker. Choose another provider."


def _agy_faults(kind: Mapping[str, Any], at: str) -> Iterator[str]:
    if (named := kind.get("kind")) != AGY:
        # It would pass for another provider, and none of agy's rules would apply.
        if str(named).strip(" .").lower() in (AGY, "antigravity", "antigravity-cli"):
            yield f'{at}.kind: write "{AGY}", not {named!r}.'
        return
    if not str(kind.get("composer_glyph") or "").strip():
        yield f'{at}.composer_glyph: the pane proof needs it. Add "composer_glyph": "> ".'
    if kind.get("launch_args", []) not in ([], [tiers.SKIP_PERMISSIONS]):
        yield f"{at}.launch_args: remove everything but one {tiers.SKIP_PERMISSIONS}."
    if not kind.get("tiers"):
        yield f"{at}.tiers: there is no row. Add at least `build`."
    for round_name, row in _mapping(kind.get("tiers")).items():
        where, model, effort = (
            f"{at}.tiers.{round_name}",
            *map(_mapping(row).get, ("model", "effort")),
        )
        if round_name in rounds.JUDGMENT_ROUNDS:
            yield f"{where}: agy fills no judgment round. Remove this row."
        elif isinstance(model, str) and (fault := _effort_fault(model, effort)):
            yield f"{where}.effort: {fault}"


def _effort_fault(model: str, effort: object) -> str | None:
    if releases.takes_no_effort(model):
        return None if effort is None else f"{model} takes no effort. Remove this field."
    if effort is None:
        return f'{model} needs one. Add "effort": "{releases.effort_in(model) or "high"}".'
    try:
        tiers.parse_tier(model, str(effort))
    except ForemanError as error:
        return str(error)
    return None


_HOST_NEEDS = ("usage_prompt", "usage_marker", "usage_read_source", "clear_prompt")
_HOST_NEEDS_ROWS = ("consultation", "coordination")


def host_objections(config: Config) -> Iterator[str]:
    """Say what the host foreman would refuse in a config that we can still use."""
    version = (config.model_extra or {}).get("schema_version", OLDEST_SCHEMA)
    if version > NEWEST_HOST_SCHEMA:
        yield f"schema_version {version} is past the newest that is known, {NEWEST_HOST_SCHEMA}"
    for kind in config.agy_kinds:
        missing = [key for key in _HOST_NEEDS if not (kind.model_extra or {}).get(key)]
        missing += [f"tiers.{row}" for row in _HOST_NEEDS_ROWS if row not in kind.tiers]
        if missing:
            yield f"{kind.name} lacks {', '.join(missing)}"
        if unknown := {row.model for row in kind.tiers.values()} - releases.RECORDED_LABELS.keys():
            yield f"it has no label for {', '.join(sorted(unknown))}, and sends that nothing"


def misspellings(config: Config) -> Iterator[str]:
    """List the rounds and row keys that nothing reads. The host foreman refuses both."""
    for kind in config.agy_kinds:
        for name, row in kind.tiers.items():
            if name not in rounds.ROUNDS:
                yield f"{kind.name}.tiers.{name} is no round"
            for key in row.model_extra or ():
                yield f"{kind.name}.tiers.{name}.{key} is no key of a row"
