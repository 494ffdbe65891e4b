"""The user's config, in the host foreman's schema. It is read here and never written.

Importing this module loads pydantic. `run` reads the config through `capacity.profile` instead.
"""

from collections.abc import Iterator, Mapping, Sequence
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

_AGY_SPELLINGS = (AGY, "antigravity", "antigravity-cli")
_MAX_PROBLEMS_SHOWN = 50
_KEYS_REQUIRED_BY_HOST = ("usage_prompt", "usage_marker", "usage_read_source", "clear_prompt")
_ROWS_REQUIRED_BY_HOST = ("consultation", "coordination")

Text = Annotated[str, Field(min_length=1)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Model = TypeVar("Model", bound=BaseModel)


class Document(BaseModel):
    """The base of our models of outside files. Types are strict, and unknown keys are kept."""

    # Schemas are built on first use, because every command pays for its start-up.
    model_config = ConfigDict(extra="allow", strict=True, frozen=True, defer_build=True)


class TierRow(Document):
    """The model and effort that a worker kind uses for one round."""

    model: Annotated[str, Field(pattern=f"^{tiers.MODEL_ID}$")]
    effort: str | None = None
    multiplier: Annotated[Amount, Field(gt=0)] = 1.0
    billing_evidence: dict[str, Any] | None = None

    @property
    def tier(self) -> tiers.Tier:
        return tiers.Tier(self.model, self.effort)


class WorkerKind(Document):
    """One element of `worker_kinds`: a provider's CLI, and its model for each round."""

    name: Text
    kind: Text
    composer_glyph: str = ""
    window_group: str = ""
    launch_args: list[str] = []
    tiers: dict[str, TierRow] = {}

    @property
    def pool(self) -> str:
        """The name of the quota that it draws on. Kinds in the same window group share one."""
        return self.window_group or f"({self.name})"


class Config(Document):
    """A whole config file."""

    worker_kinds: list[WorkerKind]
    role_costs: dict[str, Amount] = {}
    judge: dict[str, Any] | None = None

    @property
    def agy_kinds(self) -> list[WorkerKind]:
        return [kind for kind in self.worker_kinds if kind.kind == AGY]


class ConfigFile(NamedTuple):
    """A valid config, and the file that it came from."""

    path: Path
    config: Config

    def require_agy_kinds(self) -> list[WorkerKind]:
        """Return the agy worker kinds, or raise if there are none."""
        if not self.config.agy_kinds:
            detail = f"{self.path} has no worker kind of kind agy."
            raise ForemanError("config_error", detail, "Run `agy-foreman init`.")
        return self.config.agy_kinds


def load(explicit: str | Path | None = None) -> ConfigFile:
    """Read and validate the config in use. If there is none, use the example profile."""
    path = paths.config_in_use(explicit) or paths.EXAMPLE_PROFILE
    data = files.read_object(path, "config_error")
    return ConfigFile(path, parse(data, path))


def parse(data: dict[str, Any], path: Path) -> Config:
    """Validate a whole config, or one bare `worker_kinds` element such as the example profile."""
    if "kind" in data and "worker_kinds" not in data:
        problems = list(_worker_kind_problems(data, "$"))
        kind = validate(WorkerKind, data, path, other_problems=problems)
        return Config(worker_kinds=[kind])
    problems = list(_config_problems(data))
    return validate(Config, {"worker_kinds": []} | data, path, other_problems=problems)


def validate(
    model: type[Model],
    data: object,
    path: Path,
    *,
    other_problems: Sequence[str] = (),
    root: str = "$",
) -> Model:
    """Return `data` as a `model`, or raise one error that lists all that is wrong with it.

    Args:
        model: The shape that the data must have.
        data: The parsed content of the file.
        path: The file, for the error message.
        other_problems: What the caller has already found wrong.
        root: The JSON path of `data` within the file.
    """
    problems = list(other_problems)
    try:
        value = model.model_validate(data)
    except ValidationError as error:
        for problem in error.errors(include_input=False):
            problems.append(f"{_json_path(root, problem['loc'])}: {problem['msg']}.")
    if problems:
        listed = "".join(f"\n  {problem}" for problem in problems[:_MAX_PROBLEMS_SHOWN])
        raise ForemanError("config_error", f"{path} needs fixing:{listed}", "")
    return value


def _json_path(root: str, steps: Sequence[int | str]) -> str:
    path = root
    for step in steps:
        if isinstance(step, int):
            path += f"[{step}]"
        else:
            path += f".{step}"
    return path


def _as_mapping(value: object) -> Mapping[str, Any]:
    """Treat a value of the wrong type as empty. pydantic reports the type."""
    if isinstance(value, dict):
        return value
    return {}


def _config_problems(data: dict[str, Any]) -> Iterator[str]:
    """Yield the problems that the models' types can't express."""
    schema_problem = _schema_problem(data)
    if schema_problem:
        yield schema_problem

    kinds = []
    if isinstance(data.get("worker_kinds"), list):
        kinds = [_as_mapping(kind) for kind in data["worker_kinds"]]
    names: set[str] = set()
    for position, kind in enumerate(kinds):
        location = f"$.worker_kinds[{position}]"
        name = str(kind.get("name"))
        if name in names:
            yield f"{location}.name: {name} is used twice. Rename one."
        names.add(name)
        yield from _worker_kind_problems(kind, location)

    agy_names = [kind.get("name") for kind in kinds if kind.get("kind") == AGY]
    agy_names.append(AGY)
    for role in rounds.NEVER_AGY:
        section = _as_mapping(data.get(role))
        for key in ("kind", "worker_kind"):
            if key in section and section[key] in agy_names:
                yield f"$.{role}.{key}: agy is only ever a worker. Choose another provider."


def _schema_problem(data: dict[str, Any]) -> str | None:
    version = data.get("schema_version")
    if type(version) is not int:
        return f"$.schema_version: write a whole number, {OLDEST_SCHEMA} or later, without quotes."
    if version < OLDEST_SCHEMA:
        return (
            f"$.schema_version: {version} can't take a worker kind. Upgrade the config to schema "
            f"{OLDEST_SCHEMA} or later, where `worker_kinds` replaces `agents`."
        )
    if "agents" in data:
        return "$.agents: this schema has none. Move its entries to `worker_kinds`."
    if not data.get("worker_kinds"):
        return "$.worker_kinds: there is none. Add one; `agy-foreman init` proposes it."
    return None


def _worker_kind_problems(kind: Mapping[str, Any], location: str) -> Iterator[str]:
    provider = kind.get("kind")
    if provider != AGY:
        # A misspelt agy would pass for another provider, and none of agy's rules would apply.
        if str(provider).strip(" .").lower() in _AGY_SPELLINGS:
            yield f'{location}.kind: write "{AGY}", not {provider!r}.'
        return
    glyph = kind.get("composer_glyph") or ""
    if not str(glyph).strip():
        yield f'{location}.composer_glyph: the pane proof needs it. Add "composer_glyph": "> ".'
    if kind.get("launch_args", []) not in ([], [tiers.SKIP_PERMISSIONS]):
        yield f"{location}.launch_args: remove everything but one {tiers.SKIP_PERMISSIONS}."
    if not kind.get("tiers"):
        yield f"{location}.tiers: there is no row. Add at least `build`."
    for round_name, row in _as_mapping(kind.get("tiers")).items():
        row_location = f"{location}.tiers.{round_name}"
        if round_name in rounds.JUDGMENT_ROUNDS:
            yield f"{row_location}: agy fills no judgment round. Remove this row."
            continue
        effort_problem = _effort_problem(_as_mapping(row))
        if effort_problem:
            yield f"{row_location}.effort: {effort_problem}"


def _effort_problem(row: Mapping[str, Any]) -> str | None:
    model = row.get("model")
    effort = row.get("effort")
    if not isinstance(model, str):
        return None
    if releases.takes_no_effort(model):
        if effort is None:
            return None
        return f"{model} takes no effort. Remove this field."
    if effort is None:
        suggested = releases.effort_in(model) or "high"
        return f'{model} needs one. Add "effort": "{suggested}".'
    try:
        tiers.parse_tier(model, str(effort))
    except ForemanError as error:
        return str(error)
    return None


def host_incompatibilities(config: Config) -> Iterator[str]:
    """Yield what the host foreman would refuse in a config that we can still use."""
    version = _extra_keys(config).get("schema_version", OLDEST_SCHEMA)
    if version > NEWEST_HOST_SCHEMA:
        yield f"schema_version {version} is past the newest that is known, {NEWEST_HOST_SCHEMA}"
    for kind in config.agy_kinds:
        missing = [key for key in _KEYS_REQUIRED_BY_HOST if not _extra_keys(kind).get(key)]
        missing += [f"tiers.{row}" for row in _ROWS_REQUIRED_BY_HOST if row not in kind.tiers]
        if missing:
            yield f"{kind.name} lacks {', '.join(missing)}"
        models = {row.model for row in kind.tiers.values()}
        unlabelled = sorted(models - releases.RECORDED_LABELS.keys())
        if unlabelled:
            yield f"it has no label for {', '.join(unlabelled)}, and sends that nothing"


def misspellings(config: Config) -> Iterator[str]:
    """Yield the rounds and row keys that nothing reads. The host foreman refuses both."""
    for kind in config.agy_kinds:
        for name, row in kind.tiers.items():
            if name not in rounds.ROUNDS:
                yield f"{kind.name}.tiers.{name} is no round"
            for key in _extra_keys(row):
                yield f"{kind.name}.tiers.{name}.{key} is no key of a row"


def _extra_keys(document: Document) -> dict[str, Any]:
    return document.model_extra or {}
