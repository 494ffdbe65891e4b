"""Run the command, make repositories and build transcript rows."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest

from foreman.antigravity_native.transcript import Transcript
from foreman.errors import ForemanError
from foreman.system import paths

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
CAPTURES = SHARED / "captures"
COMMAND = [sys.executable, "-m", "foreman"]
SONNET = "claude-sonnet-4-6"
SONNET_LABEL = "Claude Sonnet 4.6 (Thinking)"
FLASH = "gemini-3.8-flash-high"
UUID = "0a1b2c3d-0000-4000-8000-000000000001"

# The recordings belong to their sources, so they are read in place. CI must have them.
needs_recordings = pytest.mark.skipif(
    not SHARED.exists() and (not os.environ.get("CI") or "WITHOUT_RECORDINGS" in os.environ),
    reason="../shared is absent",
)


def recordings(folder):
    if not SHARED.exists():
        return []
    index = json.loads((CAPTURES / "index.json").read_bytes())
    return [pytest.param(e, id=e["file"]) for e in index if e["file"].startswith(f"{folder}/")]


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def execute(argv, stdin="", env=None, **options):
    done = subprocess.run(
        list(map(str, argv)),
        input=stdin.encode() if isinstance(stdin, str) else stdin,
        capture_output=True,
        env=os.environ | (env or {}),
        timeout=120,
        **options,
    )
    ran = Ran(
        done.returncode, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
    )
    assert "Traceback" not in ran.err, ran.err
    return ran


def cli(*arguments, **options):
    return execute([*COMMAND, *arguments], **options)


def start(*arguments):
    return subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def until(condition, seconds=30, pause=0.005):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(pause)
    return value


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(
        (content if isinstance(content, str) else json.dumps(content, indent=1)).encode()
    )
    return path


def git(*arguments, cwd="."):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    ran = execute(["git", *identity, "-c", "protocol.file.allow=always", *arguments], cwd=cwd)
    assert ran.status == 0, ran.err
    return ran.out


def commit_all(message="More", cwd="."):
    git("add", ".", cwd=cwd)
    git("commit", "-qm", message, cwd=cwd)


def make_repository(contents=(), folder="."):
    for name, text in {"old.txt": "old\n", **dict(contents)}.items():
        write(Path(folder, name), text)
    git("init", "-q", "-b", "main", cwd=folder)
    with open(Path(folder, ".git", "config"), "a") as config:
        config.write("[user]\nname = test\nemail = test@example.invalid\n")
    commit_all("Start", folder)


def launches(agy):
    """The starts of agy that could take a request."""
    return [start for start in agy.starts if "--model" in start["argv"]]


def refusal(call, *arguments, **options):
    with pytest.raises(ForemanError) as raised:
        call(*arguments, **options)
    return raised.value


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def sleeper(agy):
    """Return a command that hangs. Under confinement its pid would mean nothing outside."""
    return f"sh -c 'touch asleep; sleep 300; :' {agy.root}/sleeper"


def sleepers(agy):
    name = f"{agy.root}/sleeper"
    return [one for one in psutil.process_iter(["cmdline"]) if name in (one.info["cmdline"] or ())]


def fold(data):
    transcript = Transcript()
    for line in data.split(b"\n"):
        transcript.feed(line)
    return transcript


def request_row(index, text, label=None, source="USER_EXPLICIT"):
    content = f"<USER_REQUEST>\n{text}\n</USER_REQUEST>"
    content += "\n<ADDITIONAL_METADATA>\nnow\n</ADDITIONAL_METADATA>"
    if label is not None:
        content += (
            f"\n<USER_SETTINGS_CHANGE>\nThe user changed setting `Model Selection` from None to "
            f"{label}. No need to comment on this change if the user doesn't ask about it. If "
            "reporting what model you are, please use a human readable name instead of the exact "
            "string.\n</USER_SETTINGS_CHANGE>"
        )
    return row(index, source, "USER_INPUT", content=content)


def reply_row(index, text, **fields):
    return row(index, "MODEL", "PLANNER_RESPONSE", content=text, **fields)


def row(index, source, kind, **fields):
    return {"step_index": index, "source": source, "type": kind, "status": "DONE", **fields}


def as_lines(rows):
    return "".join(json.dumps(one) + "\n" for one in rows)


def logs_of(agy, conversation=UUID):
    return agy.data / "brain" / conversation / ".system_generated" / "logs"


def supervisor_of(id):
    """The pid that owns the assignment's launch."""
    return json.loads((paths.state_dir() / "live" / id).read_bytes())["owner"]


def detach(task, *flags):
    ran = cli("run", task, "--model", SONNET, "--detach", *flags)
    assert ran.status == 0, ran.err
    return ran.out.strip()
