#!/usr/bin/env python3
"""Runs the agy-foreman that lies beside this file, with no checkout and nothing on PYTHONPATH."""

import os
import sys
from importlib.util import find_spec

REQUIREMENTS = {
    "click": "click>=8.2",
    "jsonschema": "jsonschema>=4.18",
    "markdown_it": "markdown-it-py>=3",
    "psutil": "psutil>=6",
    "pathspec": "pathspec>=0.12",
    "pexpect": "pexpect>=4.9",
    "pydantic": "pydantic>=2.7",
    "pyte": "pyte>=0.8.2,<0.9",
    "rich": "rich>=13",
    "tomli_w": "tomli-w>=1",
}

launcher = os.path.realpath(__file__)
data = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
venv = os.path.join(data, "agy-foreman", "venv")
python = os.path.join(venv, "bin", "python")
current = sys.version_info[:2] >= (3, 11)

if not (current and all(map(find_spec, REQUIREMENTS))):
    import shlex

    if os.path.exists(python) and os.path.realpath(sys.prefix) != os.path.realpath(venv):
        os.execv(python, [python, launcher, *sys.argv[1:]])
    create = shlex.join([sys.executable if current else "python3.11", "-m", "venv", venv])
    install = shlex.join([python, "-m", "pip", "install", *REQUIREMENTS.values()])
    sys.exit(f"agy-foreman needs Python 3.11+ and some libraries. Run:\n{create} && {install}")

root = os.path.dirname(launcher)
if not os.path.isdir(os.path.join(root, "foreman")):  # in a checkout
    root = os.path.dirname(os.path.dirname(root))
sys.path.insert(0, root)

from foreman.cli import main  # noqa: E402

main()
