"""The program between a Herdr pane's shell and agy: herdr_start.py PASSED AGY ARGUMENT...

It runs by its path, with the standard library alone. Only here can the secrets be seen that
Herdr's server and the shell's start-up files have set.
"""

import os
import runpy
import signal
import sys

_PR_SET_CHILD_SUBREAPER = 36


def main(passed: str, *argv: str) -> None:
    """Become agy, without any secret variable that the comma-separated `passed` does not name."""
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    credentials = runpy.run_path(os.path.join(package, "system", "credentials.py"))
    without_secrets = credentials["without_secrets"]
    variables = without_secrets(os.environ, passed.split(","))
    if sys.platform == "linux":  # so that agy's orphans stay its descendants
        import ctypes  # slow to import, and needed nowhere else

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and agy would inherit that
    os.execve(argv[0], argv, variables)


if __name__ == "__main__":
    main(*sys.argv[1:])
