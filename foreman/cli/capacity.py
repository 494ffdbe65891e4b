"""`measure` and `plan`."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING, Any

import click

from foreman.cli import options
from foreman.system.text import say, show

if TYPE_CHECKING:
    from foreman.capacity.records import Measurement, Plan

_WATCH_EVERY = 60
_ESTIMATED_OVER = 30 * 86400


def quota_text(measurement: Measurement) -> str:
    from foreman.capacity.history import quota_history
    from foreman.cli.quota_view import quota_lines

    costs = quota_history(since=time.time() - _ESTIMATED_OVER).job_costs
    return "\n".join(quota_lines(measurement, costs))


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
    **chosen: Any,
) -> int:
    """Read the remaining quota, and its pace. Spends none."""
    if watch and (as_json or not sys.stdout.isatty()):
        raise click.UsageError("--watch needs a terminal.")
    if history and min_remaining is not None:
        raise click.UsageError("--min-remaining takes a new reading, and --history takes none.")
    machine = chosen["host"][0].rpartition("=")[2] if chosen["host"] else ""
    if watch:
        return _watch(chosen, machine if history else None, since)
    if history:
        return _show_history(machine, since, as_json)
    from foreman.capacity import measure as measuring
    from foreman.cli import output

    measurement = measuring.measure(**chosen)
    if as_json:
        output.emit(measurement)
    else:
        show(quota_text(measurement))
    return _exit_status(measurement, min_remaining)


def _exit_status(measurement: Measurement, least: float | None) -> int:
    from foreman.capacity.measure import own_failure
    from foreman.errors import CAUSES

    unknown, failure = CAUSES["quota_unavailable"], own_failure(measurement)
    if least is None:
        return CAUSES.get(failure.get("code", ""), unknown).exit_status if failure else 0
    ours = [one for one in measurement["agents"].values() if one.get("kind") == "agy"]
    known = [left for one in ours if (left := one.get("headroom_pct")) is not None]
    if any(left < least for left in known):
        return CAUSES["quota_exhausted"].exit_status
    return unknown.exit_status if failure or not known else 0


def _history_text(machine: str, since: str | None) -> str:
    import shutil

    from foreman.capacity.history import quota_history
    from foreman.cli.quota_view import history_lines

    lines = history_lines(
        quota_history(machine, _moment(since)), shutil.get_terminal_size().columns
    )
    return "\n".join(lines) or "No reading is stored yet. Each `agy-foreman measure` stores one."


def _moment(ago: str | None) -> float:
    from foreman.system.durations import parse_seconds

    return time.time() - parse_seconds(ago) if ago else 0


def _show_history(machine: str, since: str | None, as_json: bool) -> int:
    if not as_json:
        show(_history_text(machine, since))
        return 0
    from foreman.capacity.history import quota_history
    from foreman.cli import output

    history = quota_history(machine, _moment(since))
    readings = [
        {"window": window, "taken": taken, "remaining_pct": remaining, "resets_at": resets_at}
        for series in history.by_window.values()
        for _, window, taken, remaining, resets_at in series
    ]
    output.emit({"readings": readings, "job_costs": history.job_costs})
    return 0


def _watch(chosen: dict[str, Any], charted: str | None, since: str | None) -> int:
    from rich.live import Live
    from rich.text import Text

    from foreman.capacity.measure import measure
    from foreman.system.text import printable
    from foreman.system.waiting import ready

    with Live(auto_refresh=False) as live:
        while True:
            text = quota_text(measure(**chosen))
            if charted is not None:
                text = f"{_history_text(charted, since)}\n{text}"
            live.update(Text(printable(text)), refresh=True)
            ready([], _WATCH_EVERY)


def _pairs(
    context: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> list[tuple[str, str]]:
    if any("=" not in value for value in values):
        raise click.BadParameter(f"write it as {option.metavar}")
    return [value.partition("=")[::2] for value in values]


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
    callback=_pairs,
    help="A role's round.",
)
@options.rounds
@click.option(
    "--exclude",
    metavar="ROLE=A,B",
    multiple=True,
    callback=_pairs,
    help="Worker kinds that may not take a role.",
)
@options.as_json
def plan(
    roles: tuple[str, ...],
    more_roles: tuple[str, ...],
    rounds: list[tuple[str, str]],
    exclude: list[tuple[str, str]],
    as_json: bool,
    **chosen: Any,
) -> int:
    """Seat each role on the worker kind with the most headroom."""
    from foreman.capacity import plan as planning
    from foreman.cli import output
    from foreman.errors import ForemanError

    barred: dict[str, list[str]] = {}
    for role, names in exclude:
        barred.setdefault(role, []).extend(names.split(","))
    wanted = ",".join([*roles, *more_roles]).replace(",", " ").split()
    planned = planning.plan(wanted, rounds=dict(rounds), exclude=barred, **chosen)
    if as_json:
        output.emit(planned)
    else:
        _show_plan(planned)
    if stale := planned["stale"]:
        say(f"warning: the quota of {', '.join(stale)} is stale: old, undated, or since reset")
    if planned["unseated"]:
        return output.report_error(
            ForemanError("no_candidate", f"Nobody can take {', '.join(planned['unseated'])}."),
            False,
        )
    return 0


def _show_plan(planned: Plan) -> None:
    for seat in planned["seats"]:
        tier = seat["tier"] or {}
        where = " ".join(filter(None, (seat["worker_kind"], tier.get("model"), tier.get("effort"))))
        show(f"{seat['role']} ({seat['round']}): {where or 'nobody'}")
        width = max(map(len, seat["candidates"]))
        for name, candidate in seat["candidates"].items():
            headroom = (
                "?" if candidate["headroom_pct"] is None else f"{candidate['headroom_pct']:.0f}%"
            )
            show(f"  {name:{width}} {headroom:>5}  {candidate['reason']}")
