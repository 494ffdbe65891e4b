"""Setting up from the account's real models."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from foreman import config, files
from foreman.admin.terms import TERMS
from foreman.agy import labels, settings
from foreman.agy.binary import unlisted_error
from foreman.agy.machine import Machine
from foreman.antigravity_native.catalog import format_version
from foreman.antigravity_native.releases import RECORDED_LABELS
from foreman.capacity import proposals
from foreman.capacity.measure import measure
from foreman.capacity.profile import load_profile
from foreman.capacity.records import Measurement
from foreman.errors import ForemanError
from foreman.system import paths
from foreman.system.waiting import CancelToken, Limit
from foreman.tiers import Tier
from foreman.turns.capture import capture

_FIRST_TASK = "Describe this project's layout. Change nothing."

Say = Callable[[str], object]
Element = dict[str, Any]  # of a config's `worker_kinds`


class Setup(TypedDict):
    """What `init` chose and wrote, and what to show the user next."""

    element: Element
    written: str | None
    to_add: str | None  # the host's config, where the element is only proposed
    snapshot: Measurement
    command: str
    terms: str


class _ProfileChoice(NamedTuple):
    """A profile, the config that it belongs in, and whether it has yet to be written there."""

    element: Element
    path: Path
    is_new: bool


def init(
    *, write: bool = False, force: bool = False, say: Say = print, cancel: CancelToken | None = None
) -> Setup:
    """Choose a profile from the account's models, admit them, and save it.

    Args:
        write: Add the profile to the host foreman's config, and don't just propose it.
        force: Replace our own config.
        say: Receives each line of progress.
        cancel: Stops the calls to agy.
    """
    cwd = paths.absolute()
    machine = Machine(Limit(cancel=cancel))
    agy = machine.agy(fresh=True)
    models = machine.models(fresh=True)
    say(f"Found agy {format_version(agy.version)} with {len(models)} models.")
    agy.require_launchable()

    choice = _choose_profile(models, say, write=write, force=force)
    _admit_models(choice.element, models, say, cancel)

    written = None
    to_add = None
    if choice.is_new:
        if choice.path != paths.host_config():
            document = {"schema_version": config.OLDEST_SCHEMA, "worker_kinds": [choice.element]}
            _save_config(choice.path, document, say)
            written = str(choice.path)
        elif write:
            _add_to_host_config(choice.element, say)
            written = str(choice.path)
        else:
            to_add = str(choice.path)

    is_in_effect = bool(load_profile().kinds)
    config_to_measure = None if is_in_effect else paths.EXAMPLE_PROFILE
    return Setup(
        element=choice.element,
        written=written,
        to_add=to_add,
        snapshot=measure(config=config_to_measure),
        command=_first_command(choice.element, cwd, is_in_effect=is_in_effect),
        terms=TERMS,
    )


def _choose_profile(
    models: Mapping[str, str], say: Say, *, write: bool, force: bool
) -> _ProfileChoice:
    """Keep a profile that exists, or propose one for the host's config or for our own."""
    own_path = paths.own_config()
    if write or not own_path.exists():
        choice = _choose_for_host(models, say, write=write, force=force)
        if choice:
            return choice
    if own_path.exists() and not force:
        say(f"Keeping the profile in {own_path}; --force replaces it.")
        kind = config.load(own_path).require_agy_kinds()[0]
        return _ProfileChoice(kind.model_dump(exclude_unset=True), own_path, is_new=False)
    element = proposals.propose(models)
    build_model = element["tiers"]["build"]["model"]
    light_model = element["tiers"]["mechanical"]["model"]
    say(f"Chose {build_model} to build and fix, and {light_model} for light work.")
    return _ProfileChoice(element, own_path, is_new=True)


def _choose_for_host(
    models: Mapping[str, str], say: Say, *, write: bool, force: bool
) -> _ProfileChoice | None:
    """Return a profile for the host foreman's config, or None if our own config must be used."""
    host_path = paths.host_config()
    if not host_path.exists():
        return None
    try:
        host_config = config.load(host_path).config
    except ForemanError as error:
        if write:
            raise
        say(f"The host foreman's config can't take agy yet, so a separate one is used.\n{error}")
        return None
    if paths.own_config().exists():
        say(f"Note: {paths.own_config()} takes precedence. Remove it to use the host's config.")

    if host_config.agy_kinds:
        if force and not write:
            return None
        say(f"Keeping the profile in {host_path}.")
        kind = host_config.agy_kinds[0]
        return _ProfileChoice(kind.model_dump(exclude_unset=True), host_path, is_new=False)

    element = proposals.propose_for_host(models)
    if element:
        return _ProfileChoice(element, host_path, is_new=True)
    known = " and ".join(RECORDED_LABELS)
    detail = f"The host foreman launches only {known}; this account has neither."
    if write:
        raise ForemanError("model_unlisted", detail, "Run `agy-foreman init` without --write.")
    say(f"{detail} So a separate config is used.")
    return None


def _tier_by_row(element: Element) -> dict[str, Tier]:
    return {name: Tier(row["model"], row.get("effort")) for name, row in element["tiers"].items()}


def _admit_models(
    element: Element, models: Mapping[str, str], say: Say, cancel: CancelToken | None
) -> None:
    """Check that the account lists the profile's models, and capture those not yet admitted."""
    tiers = sorted(set(_tier_by_row(element).values()), key=str)
    for tier in tiers:
        if tier.slug not in models:
            advice = "Run `agy-foreman init --force` to choose from today's models."
            raise ForemanError("model_unlisted", unlisted_error(tier.slug, models).detail, advice)
    missing = [tier for tier in tiers if tier.slug not in labels.admitted()]
    with ThreadPoolExecutor() as pool:
        captures = pool.map(lambda tier: capture(tier.model, tier.effort, cancel=cancel), missing)
        for entry in captures:
            say(f"Captured {entry['model']}: {entry['footer']}")


def _add_to_host_config(element: Element, say: Say) -> None:
    path = paths.host_config()
    with files.Lock(path.parent, wait=True):
        document = files.read_object(path, "config_error")  # it may have changed meanwhile
        document["worker_kinds"] = [*document["worker_kinds"], element]
        _save_config(path, document, say)


def _save_config(path: Path, document: dict[str, Any], say: Say) -> None:
    """Validate a config and write it, after backing up the file that it replaces."""
    config.parse(document, path)
    message = f"Wrote {path}."
    if path.exists():
        backup = files.back_up(path)
        message = f"Wrote {path} (backup: {backup.name})."
    files.replace_json(path, document)
    say(message)


def _first_command(element: Element, cwd: str, *, is_in_effect: bool) -> str:
    """Return a `run` command that works in this folder as things are now."""
    arguments = ["agy-foreman", "run"]
    tier_by_row = _tier_by_row(element)
    if "build" not in tier_by_row:
        first_tier = next(iter(tier_by_row.values()))
        arguments.append(first_tier.flags)
    elif not is_in_effect:
        arguments.append(tier_by_row["build"].flags)
    if not settings.trusts(settings.read_saved(), cwd):
        arguments.append("--trust")
    arguments.append(f'"{_FIRST_TASK}"')
    return " ".join(arguments)
