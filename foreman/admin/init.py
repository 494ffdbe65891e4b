"""Setting up from the account's real models."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypedDict

from foreman import config, files
from foreman.admin.terms import TERMS
from foreman.agy import labels, settings
from foreman.agy.binary import unlisted
from foreman.agy.machine import Machine
from foreman.antigravity_native.catalog import format_version
from foreman.antigravity_native.releases import RECORDED_LABELS
from foreman.capacity import proposals
from foreman.capacity.measure import measure
from foreman.capacity.profile import load_profile
from foreman.capacity.records import Measurement
from foreman.errors import ForemanError
from foreman.jobs.capture import capture
from foreman.system import paths
from foreman.system.waiting import CancelToken, Limit
from foreman.tiers import Tier

_FIRST_TASK = "Describe this project's layout. Change nothing."

Say = Callable[[str], object]
Element = dict[str, Any]


class Setup(TypedDict):
    element: Element
    written: str | None
    to_add: str | None  # the host's config, where the element is only proposed
    snapshot: Measurement
    command: str
    terms: str


def init(
    *, write: bool = False, force: bool = False, say: Say = print, cancel: CancelToken | None = None
) -> Setup:
    """Choose and admit a profile. `write` adds it to the host's config; `force` replaces ours."""
    here, machine = paths.absolute(), Machine(Limit(cancel=cancel))
    agy, models = machine.agy(fresh=True), machine.models(fresh=True)
    say(f"Found agy {format_version(agy.version)} with {len(models)} models.")
    agy.require_launchable()
    path, element, is_new = _choose(models, write, force, say)
    _admit(element, models, say, cancel)
    for_host, written = path == paths.host_config(), None
    if is_new and not for_host:
        written = _save(
            path, {"schema_version": config.OLDEST_SCHEMA, "worker_kinds": [element]}, say
        )
    elif is_new and write:
        written = _add_to_host(element, say)
    in_effect = bool(load_profile().kinds)
    return Setup(
        element=element,
        written=str(written) if written else None,
        to_add=str(path) if is_new and not written else None,
        snapshot=measure(config=None if in_effect else paths.EXAMPLE_PROFILE),
        command=_first_command(element, in_effect, here),
        terms=TERMS,
    )


def _choose(
    models: Mapping[str, str], write: bool, force: bool, say: Say
) -> tuple[Path, Element, bool]:
    """Give the config that the profile belongs in, the profile, and whether that is new."""
    own, hosts = paths.own_config(), paths.host_config()
    host = _host_config(write, say) if write or not own.exists() else None
    if host and own.exists():
        say(f"Note: {own} takes precedence. Remove it to use the host's config.")
    if host and host.agy_kinds and (write or not force):
        say(f"Keeping the profile in {hosts}.")
        return hosts, host.agy_kinds[0].model_dump(exclude_unset=True), False
    if host and not host.agy_kinds:
        if element := proposals.propose_for_host(models):
            return hosts, element, True
        known = " and ".join(RECORDED_LABELS)
        detail = f"The host foreman launches only {known}; this account has neither."
        if write:
            raise ForemanError("model_unlisted", detail, "Run `agy-foreman init` without --write.")
        say(f"{detail} So a separate config is used.")
    if own.exists() and not force:
        say(f"Keeping the profile in {own}; --force replaces it.")
        return own, config.load(own).agy_kinds()[0].model_dump(exclude_unset=True), False
    element = proposals.propose(models)
    heavy, light = (element["tiers"][row]["model"] for row in ("build", "mechanical"))
    say(f"Chose {heavy} to build and fix, and {light} for light work.")
    return own, element, True


def _host_config(write: bool, say: Say) -> config.Config | None:
    """Read the host's config, if there is one that can take a worker kind."""
    if not paths.host_config().exists():
        return None
    try:
        return config.load(paths.host_config()).config
    except ForemanError as error:
        if write:
            raise
        say(f"The host foreman's config can't take agy yet, so a separate one is used.\n{error}")
        return None


def _tiers_of(element: Element) -> dict[str, Tier]:
    return {name: Tier(row["model"], row.get("effort")) for name, row in element["tiers"].items()}


def _admit(
    element: Element, models: Mapping[str, str], say: Say, cancel: CancelToken | None
) -> None:
    pairs = sorted(set(_tiers_of(element).values()), key=str)
    for tier in pairs:
        if tier.slug not in models:
            advice = "Run `agy-foreman init --force` to choose from today's models."
            raise ForemanError("model_unlisted", unlisted(tier.slug, models).detail, advice)
    missing = [tier for tier in pairs if tier.slug not in labels.admitted()]
    with ThreadPoolExecutor() as pool:
        for entry in pool.map(lambda tier: capture(*tier, cancel=cancel), missing):
            say(f"Captured {entry['model']}: {entry['footer']}")


def _add_to_host(element: Element, say: Say) -> Path:
    path = paths.host_config()
    with files.Lock(path.parent, wait=True):
        document = files.read_object(path, "config_error")  # it may have changed meanwhile
        return _save(path, document | {"worker_kinds": [*document["worker_kinds"], element]}, say)


def _save(path: Path, document: dict[str, Any], say: Say) -> Path:
    config.parse(document, path)
    backup = files.back_up(path) if path.exists() else None
    files.replace_json(path, document)
    say(f"Wrote {path} (backup: {backup.name})." if backup else f"Wrote {path}.")
    return path


def _first_command(element: Element, in_effect: bool, here: str) -> str:
    words, rows = ["agy-foreman run"], _tiers_of(element)
    if not (in_effect and "build" in rows):
        words.append(rows.get("build", next(iter(rows.values()))).flags)
    if not settings.trusts(settings.read_saved(), here):
        words.append("--trust")
    return " ".join([*words, f'"{_FIRST_TASK}"'])
