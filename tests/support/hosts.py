"""Values and helpers that the tests of the hosts share."""

import os
import sys
from pathlib import Path

from foreman.hosts import session_start
from foreman.system import paths
from support.helpers import ROOT, write

SKILL = ROOT / "skills" / "herdr-foreman"
INJECTION = {"injectSteps": [{"systemMessage": {"systemMessage": session_start.PROTOCOL}}]}
OWN_PYTHON = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}


def enroll(session, active=True, refinements=(), holds=()):
    member = {"active": active, "assignment": {"pane_id": "w1:p2", "native_session": session}}
    write(
        f"{paths.host_state()}.supervision.json",
        {"members": [member | {"refinements": refinements}], "holds": holds},
    )
