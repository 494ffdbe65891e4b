"""Setting up from the account's real models."""

import os
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from foreman import config, files, paths, tiers
from foreman.agy import labels
from foreman.agy.binary import Agy
from foreman.agy.settings import Settings
from foreman.antigravity_native.catalog import SETTINGS_FLAG, dotted
from foreman.antigravity_native.labels import SHIPPED
from foreman.capacity.measure import measure
from foreman.errors import ForemanError
from foreman.tiers import Tier
from foreman.waiting import CancelToken
from foreman.work.capture import capture

_FIRST_TASK = "Describe this project's layout. Change nothing."
# Best first; among ids that fit a pattern, the highest version wins.
_HEAVY = (r"claude-opus-.*-(high|thinking)", r"gemini-.*-(argon|pro)-high", r"gemini-.*-high", ".*")
_LIGHT = (r"claude-sonnet-.*(-medium|\d)", r"gemini-.*-flash-medium", r"gemini-.*-medium", ".*")


def _best(ids: Iterable[str], patterns: Iterable[str]) -> Tier:
    usable = [id for id in ids if tiers.takes_no_effort(id) or tiers.effort_in(id)]
    for pattern in patterns:
        if found := tiers.newest(usable, pattern):
            return tiers.listed_tier(found)
    raise ForemanError("model_unlisted", "The account lists no model that a profile can use.")


def propose(ids: Iterable[str], *, for_host: bool) -> dict[str, Any]:
    """A `worker_kinds` element. The host would demand an effort on newer Claude ids."""
    ids = [id for id in ids if not (for_host and tiers.takes_no_effort(id) and id not in SHIPPED)]
    heavy, light = _best(ids, _HEAVY), _best(ids, _LIGHT)
    element = files.read_object(paths.EXAMPLE_PROFILE)
    for round_name in element["tiers"]:
        tier = heavy if round_name in ("build", "fix") else light
        element["tiers"][round_name] = {
            key: value for key, value in tier._asdict().items() if value
        }
    return element


def _back_up(path: Path) -> Path:
    backup = path.with_name(
        f"{path.name}.{time.strftime('%Y%m%d-%H%M%S')}.{os.urandom(2).hex()}.bak"
    )
    files.replace(backup, files.read_exact(path))
    return backup


def _host_document(write: bool, say: Callable[[str], object]) -> dict[str, Any] | None:
    """The host's config, if there is one that can take a worker kind."""
    if not (path := paths.host_config()).exists():
        return None
    try:
        document = files.read_object(path, "config_error")
        config.parse(document, path)
    except ForemanError as error:
        if write:
            raise
        say(f"The host foreman's config can't take agy yet, so a separate one is used.\n{error}")
        return None
    return document


def init(
    *,
    write: bool = False,
    force: bool = False,
    say: Callable[[str], object] = print,
    cancel: CancelToken | None = None,
) -> dict[str, Any]:
    """`write` adds the element to the host's config; `force` replaces our own."""
    here, agy = paths.absolute(), Agy.find(fresh=True)
    models = agy.models(fresh=True)
    say(f"Found agy {dotted(agy.version)} with {len(models)} models.")
    own = paths.own_config()
    host = _host_document(write, say) if write or not own.exists() else None
    if host is not None and own.exists():
        say(f"Note: {own} takes precedence. Remove it to use the host's config.")
    adding = host is not None and not config.parse(host, paths.host_config()).agy_kinds
    keeping = (host is not None and not adding) or (host is None and own.exists() and not force)
    if keeping:
        loaded = config.load(own if host is None else paths.host_config())
        element = loaded.agy_kinds()[0].model_dump(exclude_unset=True)
        say(
            f"Keeping the profile in {loaded.path}"
            + ("; --force replaces it." if host is None else ".")
        )
    else:
        element = propose(models, for_host=adding)
    _admit(
        {Tier(row["model"], row.get("effort")) for row in element["tiers"].values()}, say, cancel
    )

    written = None
    if host is None and not keeping:
        written = _save(
            own, {"schema_version": config.OLDEST_SCHEMA, "worker_kinds": [element]}, say
        )
    elif adding and write:
        with files.Lock(paths.host_config().parent, wait=True):
            # It may have changed during the captures.
            host = files.read_object(paths.host_config(), "config_error")
            written = _save(
                paths.host_config(), host | {"worker_kinds": [*host["worker_kinds"], element]}, say
            )
    in_effect = bool(config.load().config.agy_kinds)
    profile = None if in_effect else paths.EXAMPLE_PROFILE  # any profile shows the quota
    build = element["tiers"].get("build") or next(iter(element["tiers"].values()))
    flags = (
        []
        if in_effect and "build" in element["tiers"]
        else [Tier(build["model"], build.get("effort")).flags]
    )
    if not Settings().trusts(here):
        if agy.version >= SETTINGS_FLAG:
            flags.append("--trust")
        else:
            say("Run `agy` here once and trust the folder: this agy can't do so for one launch.")
    return {
        "element": element,
        "written": written and str(written),
        "to_add": str(paths.host_config()) if adding and not write else None,
        "snapshot": measure(config=profile),
        "command": " ".join(["agy-foreman run", *flags, f'"{_FIRST_TASK}"']),
    }


def _admit(pairs: set[Tier], say: Callable[[str], object], cancel: CancelToken | None) -> None:
    missing = [tier for tier in sorted(pairs, key=str) if tier.slug not in labels.admitted()]
    with ThreadPoolExecutor() as pool:
        for entry in pool.map(lambda tier: capture(*tier, cancel=cancel), missing):
            say(f"Captured {entry['model']}: {entry['footer']}")


def _save(path: Path, document: dict[str, Any], say: Callable[[str], object]) -> Path:
    config.parse(document, path)
    backup = _back_up(path) if path.exists() else None
    files.replace_json(path, document)
    say(f"Wrote {path}" + (f" (backup: {backup.name})." if backup else "."))
    return path
