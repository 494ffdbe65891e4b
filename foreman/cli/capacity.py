"""`measure` and `plan`."""

from typing import Any

import click

from foreman.cli import options
from foreman.text import say, show

_BAR_CELLS = 20


def show_quota(snapshot: dict[str, Any]) -> None:
    from foreman.capacity.snapshot import moment

    for name, record in snapshot["agents"].items():
        if record.get("kind") != "agy":
            continue
        if record.get("error") or record.get("headroom_pct") is None:
            show(f"{name}: unavailable. {(record.get('error') or {}).get('message', '')}")
            continue
        windows, disabled = record.get("windows") or {}, record.get("disabled_windows", [])
        limit = f", limited by {key}" if (key := record.get("limiting_window")) else ""
        show(f"{name}: {record['headroom_pct']:.4g}% headroom{limit}")
        width = max(map(len, [*windows, *disabled]), default=0)
        for key, window in windows.items():
            bar = ("█" * round(window["remaining_pct"] * _BAR_CELLS / 100)).ljust(_BAR_CELLS, "░")
            reset = moment(window.get("resets"))
            when = f"  resets {reset:%a %H:%M}" if reset and reset.year > 1970 else ""
            show(f"  {key:{width}}  {bar} {window['remaining_pct']:3.0f}%{when}")
        for key in disabled:
            show(f"  {key:{width}}  does not apply now")


@click.command()
@options.config
@click.option(
    "--snapshot", type=options.FILE, help="Update this file, keeping other providers' records."
)
@options.flag("--retry-failed", help="Measure only what is missing, failed or over 15 minutes old.")
@click.option(
    "--transport",
    default="native",
    metavar="MODE",
    help="The host's transport; only native is measured.",
)
@options.as_json
def measure(as_json: bool, **chosen: Any) -> int:
    """Read the remaining quota. Spends none."""
    from foreman.capacity import measure as measuring
    from foreman.cli import output
    from foreman.errors import CAUSES

    snapshot = measuring.measure(**chosen)
    output.emit(snapshot) if as_json else show_quota(snapshot)
    failure = measuring.own_failure(snapshot)
    return (
        CAUSES.get(failure.get("code", ""), CAUSES["quota_unavailable"]).exit_status
        if failure
        else 0
    )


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
    "--snapshot", type=options.FILE, help="All providers' quota. Default: measure agy alone."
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
    output.emit(planned) if as_json else _show_plan(planned)
    if stale := planned["stale"]:
        say(f"warning: the quota of {', '.join(stale)} was measured over 15 minutes ago")
    if planned["unseated"]:
        return output.report_error(
            ForemanError("no_candidate", f"Nobody can take {', '.join(planned['unseated'])}."),
            False,
        )
    return 0


def _show_plan(planned: dict[str, Any]) -> None:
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
