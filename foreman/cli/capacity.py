"""`measure` and `plan`."""

import shutil
import sys
import time
from typing import Any, NoReturn

import click

import foreman
from foreman.capacity.history import QuotaHistory
from foreman.capacity.records import Measurement, Seating, agy_records
from foreman.cli import options, output
from foreman.cli.quota_view import describe_history, describe_quota
from foreman.errors import CAUSES, ForemanError
from foreman.ledger.quota import THIS_MACHINE
from foreman.system.durations import parse_seconds
from foreman.system.text import printable, say, show
from foreman.system.waiting import ready

_WATCH_INTERVAL_SECONDS = 60


@click.command()
@options.config
@click.option(
    "--snapshot", type=options.FILE, help="Update this file, keeping other providers' records."
)
@options.flag("--retry-failed", help="Measure only what is missing, failed or stale.")
@click.option(
    "--min-remaining",
    type=click.FloatRange(0, 100),
    metavar="PCT",
    help="Exit 10 if the headroom is below this, and 1 if it is unknown.",
)
@options.flag("--history", help="Chart the stored readings instead of taking one.")
@click.option("--since", metavar="TIME", help="With --history: only the last 7d, 12h or so.")
@options.flag("--watch", help="Take a reading each minute, until Ctrl-C.")
@click.option(
    "--host",
    metavar="[KIND=]TARGET",
    multiple=True,
    help="Measure this machine through ssh instead, into the record KIND.",
)
@click.option("--kind", metavar="KIND", help="The record's name, where there is one --host.")
@click.option(
    "--transport",
    default="native",
    metavar="MODE",
    help="The host foreman's transport; only native is measured.",
)
@options.as_json
def measure(
    min_remaining: float | None,
    history: bool,
    since: str | None,
    watch: bool,
    as_json: bool,
    **arguments: Any,
) -> int:
    """Read the remaining quota, and its pace. Spends none."""
    if watch and (as_json or not sys.stdout.isatty()):
        raise click.UsageError("--watch needs a terminal.")
    if history and min_remaining is not None:
        raise click.UsageError("--min-remaining takes a new reading, and --history takes none.")
    if watch:
        _watch(arguments, since, with_history=history)
    if history:
        stored = _load_history(arguments["host"], since)
        if as_json:
            output.emit(_history_as_json(stored))
        else:
            show(_chart(stored))
        return 0

    measurement = foreman.measure(**arguments)
    if as_json:
        output.emit(measurement)
    else:
        show(describe_quota(measurement))
    if min_remaining is None:
        return _failure_status(measurement)
    return _threshold_status(measurement, min_remaining)


def _failure_status(measurement: Measurement) -> int:
    """Return the exit status of the first error among agy's records, or 0."""
    for record in agy_records(measurement).values():
        error = record.get("error")
        if error:
            cause = CAUSES.get(error.get("code", ""), CAUSES["quota_unavailable"])
            return cause.exit_status
    return 0


def _threshold_status(measurement: Measurement, min_remaining: float) -> int:
    """Return the exit status for --min-remaining. Low headroom outranks a failed reading."""
    records = agy_records(measurement).values()
    headrooms = [record.get("headroom_pct") for record in records]
    known_headrooms = [headroom for headroom in headrooms if headroom is not None]
    if any(headroom < min_remaining for headroom in known_headrooms):
        return CAUSES["quota_exhausted"].exit_status
    if not known_headrooms or any(record.get("error") for record in records):
        return CAUSES["quota_unavailable"].exit_status
    return 0


def _load_history(hosts: tuple[str, ...], since: str | None) -> QuotaHistory:
    """Read the stored readings of the first --host, or else of this machine."""
    machine = THIS_MACHINE
    if hosts:
        _, _, machine = hosts[0].rpartition("=")
    earliest = 0.0
    if since:
        earliest = time.time() - parse_seconds(since)
    return foreman.quota_history(machine, earliest)


def _chart(history: QuotaHistory) -> str:
    return describe_history(history, columns=shutil.get_terminal_size().columns)


def _history_as_json(history: QuotaHistory) -> dict[str, object]:
    readings = []
    for series in history.by_window.values():
        for reading in series:
            entry = {
                "window": reading.window,
                "taken": reading.taken,
                "remaining_pct": reading.remaining,
                "resets_at": reading.resets_at,
            }
            readings.append(entry)
    return {"readings": readings, "job_costs": history.job_costs}


def _watch(arguments: dict[str, Any], since: str | None, *, with_history: bool) -> NoReturn:
    """Measure and redraw until Ctrl-C."""
    # rich is slow to import, and only --watch needs it.
    from rich.live import Live
    from rich.text import Text

    with Live(auto_refresh=False) as live:
        while True:
            text = describe_quota(foreman.measure(**arguments))
            if with_history:
                chart = _chart(_load_history(arguments["host"], since))
                text = f"{chart}\n{text}"
            live.update(Text(printable(text)), refresh=True)
            ready([], _WATCH_INTERVAL_SECONDS)


def _parse_pairs(
    context: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> list[tuple[str, str]]:
    """Split each of an option's `KEY=VALUE` values."""
    pairs = []
    for text in values:
        key, equals, value = text.partition("=")
        if not equals:
            raise click.BadParameter(f"write it as {option.metavar}")
        pairs.append((key, value))
    return pairs


@click.command()
@click.argument("more_roles", metavar="", nargs=-1)
@click.option("--roles", metavar="A,B", multiple=True, required=True, help="The roles to seat.")
@options.config
@click.option(
    "--snapshot", type=options.FILE, help="All providers' quota. Default: the host's newest."
)
@click.option(
    "--round",
    "rounds",
    metavar="ROLE=ROUND",
    multiple=True,
    callback=_parse_pairs,
    help="A role's round.",
)
@options.rounds
@click.option(
    "--exclude",
    metavar="ROLE=A,B",
    multiple=True,
    callback=_parse_pairs,
    help="Worker kinds that may not take a role.",
)
@options.as_json
def plan(
    roles: tuple[str, ...],
    more_roles: tuple[str, ...],
    rounds: list[tuple[str, str]],
    exclude: list[tuple[str, str]],
    as_json: bool,
    **arguments: Any,
) -> int:
    """Seat each role on the worker kind with the most headroom."""
    excluded_by_role: dict[str, list[str]] = {}
    for role, names in exclude:
        excluded_by_role.setdefault(role, []).extend(names.split(","))
    # Roles may be separated by commas or by spaces.
    all_roles = " ".join([*roles, *more_roles]).replace(",", " ").split()
    planned = foreman.plan(all_roles, rounds=dict(rounds), exclude=excluded_by_role, **arguments)
    if as_json:
        output.emit(planned)
    else:
        for seating in planned["seats"]:
            _show_seating(seating)
    if planned["stale"]:
        stale = ", ".join(planned["stale"])
        say(f"warning: the quota of {stale} is stale: old, undated, or since reset")
    if planned["unseated"]:
        error = ForemanError("no_candidate", f"Nobody can take {', '.join(planned['unseated'])}.")
        return output.report_error(error, as_json=False)
    return 0


def _show_seating(seating: Seating) -> None:
    tier = seating["tier"] or {}
    parts = [seating["worker_kind"], tier.get("model"), tier.get("effort")]
    worker = " ".join(part for part in parts if part) or "nobody"
    show(f"{seating['role']} ({seating['round']}): {worker}")
    width = max(len(name) for name in seating["candidates"])
    for name, candidate in seating["candidates"].items():
        headroom = "?"
        if candidate["headroom_pct"] is not None:
            headroom = f"{candidate['headroom_pct']:.0f}%"
        show(f"  {name:{width}} {headroom:>5}  {candidate['reason']}")
