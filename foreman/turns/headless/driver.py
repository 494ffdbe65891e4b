"""The owner of an agy in print mode. Until it is given its prompt, agy spends nothing."""

from typing import NamedTuple

from foreman.agy import environment
from foreman.agy.calls import AgyProcess
from foreman.errors import cancellation
from foreman.proof.evidence import Evidence
from foreman.system.marks import Leftovers
from foreman.turns.driver import prepare_request
from foreman.turns.headless import inputs
from foreman.turns.headless.reply import MAX_OUTPUT_BYTES
from foreman.turns.headless.turn import PrintTurn
from foreman.turns.launch import Launch
from foreman.turns.owner import Owner
from foreman.turns.planning.plan import LaunchPlan


class _Running(NamedTuple):
    plan: LaunchPlan
    launch: Launch
    process: AgyProcess


class PrintDriver:
    """Runs one agy, for one question."""

    def __init__(self) -> None:
        self._running: _Running | None = None

    def start(self, plan: LaunchPlan, owner: Owner) -> None:
        launch = Launch.prepared(plan)
        try:
            process = _start_process(plan, launch)
        except BaseException:
            launch.close(Leftovers())
            raise
        self._running = _Running(plan, launch, process)
        launch.session = process.child.pid
        launch.write_marker()
        owner.launched(plan.launch_facts, report=None)
        owner.note(level=plan.access.level)

    def send(self, owner: Owner, deadline: float) -> PrintTurn:
        assert self._running
        plan, launch, process = self._running
        before = Evidence(launch.log, launch.conversation)
        before.refresh()
        wrong_folder = before.wrong_folder(plan.cwd)
        if wrong_folder:
            raise wrong_folder
        expected = prepare_request(plan, before.latest_request)
        if owner.is_cancelled_now():
            raise cancellation()
        owner.sending(expected, owner.record.launch, footer=None)
        process.send(expected.request)
        return PrintTurn(owner, plan, launch, process, deadline)

    def close(self) -> Leftovers:
        running = self._running
        if not running:
            return Leftovers()
        self._running = None
        return running.launch.close(running.process.end())


def _start_process(plan: LaunchPlan, launch: Launch) -> AgyProcess:
    inputs.write_inputs(plan)
    variables = environment.for_worker(
        plan.launch_id, plan.passed_variables, {}, inherit_auth=bool(plan.options.inherit_auth)
    )
    return AgyProcess(
        plan.argv, launch.folder, plan.cwd, variables, limit=MAX_OUTPUT_BYTES, piped=True
    )
