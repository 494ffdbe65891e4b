"""No sequence of screens makes a turn send twice or send unproven."""

from hypothesis import example, given
from hypothesis import strategies as st
from support.helpers import SONNET, SONNET_LABEL
from support.strategies import FOOTER, SHORT_RULE

from foreman.antigravity_native.screen import read_screen
from foreman.model.expectation import Expectation
from foreman.panes import saved
from foreman.proof.delivery import DiskState, judge
from foreman.proof.pane import ExpectedScreen
from foreman.proof.turn import Enter, Finish, Observation, Paste, Turn, TurnSettings

EXPECTED = Expectation("Do it", SONNET, SONNET_LABEL, "/r")


IDLE = f"{SHORT_RULE}\n>\n{SHORT_RULE}\n{FOOTER}"
SCREENS = [
    IDLE,
    IDLE.replace(">", "> Do it").replace("? for shortcuts", " " * 15),
    IDLE.replace("Some", "Else"),
    "Run this command?",
    "",
]


@example([(SCREENS[0], 0, True), (SCREENS[1], 0, True), (SCREENS[0], 0, True)])
@given(st.lists(st.tuples(st.sampled_from(SCREENS), st.floats(0, 0.3), st.booleans())))
def test_a_turn_pastes_once_enters_once_and_only_on_a_proven_screen(observations):
    now, actions = 0.0, []
    turn = Turn(TurnSettings(ExpectedScreen(["Some Model"]), 60, 60, "Do it"), now)
    for text, passed, finished in observations:
        now += passed
        reading = read_screen(saved.from_rows(text)._replace(finished=finished))
        action = turn.step(Observation(now, reading, judge(EXPECTED, None, DiskState())))
        if isinstance(action, Finish):
            assert action.fault
            break
        if isinstance(action, Paste | Enter):
            if actions == [Paste, Enter]:  # once more, for a draft that has stood for 2 s
                assert (type(action), text) == (Enter, SCREENS[1])
                assert now >= 2
                break
            assert finished
            assert text == SCREENS[len(actions)]
            actions.append(type(action))
            turn.pasted(now) if isinstance(action, Paste) else turn.entered(now)
    assert actions == [Paste, Enter][: len(actions)]
