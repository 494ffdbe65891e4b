"""The shell code around a command, so that its status reaches us and it does not outlive us."""

import re

# The parent of each command. Its stderr is a socket to us, to which it writes the command's exit
# status. It survives a `kill 0` of the command's, and stays until we write a line back, so that a
# daemon is still found as its descendant. If the socket closes instead, we have been killed.
PARENT_SCRIPT = """
exec 3>&2 2>&1
{ trap '' HUP INT TERM; read done <&3 || { kill 0; sleep 1; kill -9 0; }; } &
trap : HUP INT TERM
"$@" 3>&-
status=$?
echo $status >&3
wait
exit $status
"""

# With these, a signal may be the way in which a background job reports a failure.
_KILL_OR_WAIT = r"\b(?:kill|wait)\b"
_KILL_GROUP = r"\bkill(?: +-(?:s +)?(?:SIG)?(?:TERM|15))?(?: +--)? +0(?![\w.])"
_EXIT_TRAP = r"""\btrap +(?:-- +)?(?:'[^']*'|"[^"]*")(?: +\w+)*? +(?:EXIT|0)\b"""
# The shell runs this once its current program has ended, with that program's status.
_OUTLAST_SIGNAL = "trap 'foreman_status=$?; [ $foreman_status = 0 ] || exit $foreman_status' TERM; "
# A function, because the text goes between the quotes of a trap, whichever kind they are.
_CLEAN_UP_FUNCTION = "foreman_clean_up() { trap '' TERM; kill 0; }; "


def surviving_clean_up(command: str) -> str:
    """Return a command whose shell keeps its status if `kill 0` is used to clean up.

    That signals the shell too, whether a script does it or an EXIT trap of the command's own.
    Anywhere else in the command it may mean failure, as in `test || kill 0`, and ends the shell.
    """
    rewritten = re.sub(_EXIT_TRAP, _with_clean_up_function, command)
    prefix = ""
    if rewritten != command:
        prefix += _CLEAN_UP_FUNCTION
    if not re.search(_KILL_OR_WAIT, re.sub(_EXIT_TRAP, "", command)):
        prefix += _OUTLAST_SIGNAL
    return prefix + rewritten


def _with_clean_up_function(trap: re.Match[str]) -> str:
    return re.sub(_KILL_GROUP, "foreman_clean_up", trap[0])
