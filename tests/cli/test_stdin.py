"""Input from stdin and other pipes."""

import subprocess

from support.helpers import COMMAND, cli, execute


def test_a_final_dash_appends_stdin_to_the_prompt(agy):
    assert cli("ask", "Review", "this", "-", stdin="the diff").status == 0
    assert agy.prompts[0].startswith("Review this\n\nthe diff\n\n")


def test_a_brief_can_come_from_process_substitution(agy):
    assert (
        execute(["bash", "-c", '"$@" <(echo Do it)', "-", *COMMAND, "run", "--brief"]).status == 0
    )


def test_ask_appends_piped_input_however_late(agy):
    assert (
        execute(
            ["sh", "-c", '(sleep 1.5; echo the diff) | "$@"', "-", *COMMAND, "ask", "Review"]
        ).status
        == 0
    )
    assert agy.prompts[0].startswith("Review\n\nthe diff\n")


def test_ask_does_not_hang_on_a_silent_pipe(agy):
    with subprocess.Popen([*COMMAND, "ask", "x"], stdin=subprocess.PIPE) as caller:
        assert caller.wait(20) == 0


def test_run_leaves_stdin_alone_and_says_so(agy):
    ran = execute(["sh", "-c", '"$@" > /dev/null; cat', "-", *COMMAND, "run", "x"], "data")
    assert ran.out == "data"
    assert "stdin has data" in ran.err
