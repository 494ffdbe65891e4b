"""The selftest on real agy and your own account: AGY_LIVE=1 pytest tests/project/test_live.py"""

import os
import subprocess

import pytest
from support.helpers import COMMAND


@pytest.mark.skipif(os.environ.get("AGY_LIVE") != "1", reason="set AGY_LIVE=1; it spends quota")
def test_every_assumption_holds_on_real_agy():
    model = os.environ.get("AGY_LIVE_MODEL")
    assert subprocess.call([*COMMAND, "selftest", *(["--model", model] if model else [])]) == 0
