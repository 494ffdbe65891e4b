"""`agy-job`: agy-delegate in the background, with the original's job folders."""

import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from foreman import files
from foreman.errors import usage_error
from foreman.hosts.shims import Signals, delegate, exits
from foreman.jobs.detach import OWN_MARK, own_command
from foreman.system.text import one_line, say, show
from foreman.system.waiting import poll

_USAGE = "agy-job start <agy-delegate arguments> | list | status ID | result ID | cancel ID"
# The shell keeps the job's lock as its stdin, so a held lock proves that `pid` is still the job.
_RUNNER = 'job=$1; shift; trap : TERM; "$@" <"$job/in" >"$job/out" 2>"$job/err"; echo $? >"$job/rc"'
_LABELS = {0: "ok", 1: "usage", 2: "agy failed", 3: "empty reply", 130: "cancelled"}
_LABELS |= {status: name for status, name in exits.DELEGATE.by_our_status.values() if name}


def _store() -> Path:
    return Path(os.environ.get("ANTIGRAVITY_JOBS") or Path.home() / ".antigravity-jobs").absolute()


class _Job:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @classmethod
    def find(cls, prefix: str) -> "_Job":
        found = [job for job in cls.all() if job.folder.name.startswith(prefix)]
        if len(found) != 1:
            raise usage_error(f"{len(found)} jobs match {prefix!r}.", "See `agy-job list`.")
        return found[0]

    @classmethod
    def all(cls) -> list["_Job"]:
        return [cls(meta.parent) for meta in sorted(_store().glob("*/meta"))]

    def read(self, name: str) -> str:
        path = self.folder / name
        return path.read_bytes().decode(errors="replace") if path.exists() else ""

    @property
    def meta(self) -> dict[str, str]:
        return dict(line.partition("=")[::2] for line in self.read("meta").split("\n"))

    @property
    def running(self) -> bool:
        return files.is_locked(self.folder / "meta") and self.exit_status is None

    @property
    def exit_status(self) -> int | None:
        return int(text) if (text := self.read("rc").strip()).isdecimal() else None

    @property
    def state(self) -> str:
        endings: dict[int | None, str] = {0: "done", 130: "cancelled"}
        return "running" if self.running else endings.get(self.exit_status, "failed")

    @property
    def ending(self) -> str:
        status = self.exit_status
        return "rc=?: died" if status is None else f"rc={status}: {_LABELS.get(status, 'failed')}"


def _start(arguments: list[str]) -> int:
    line = delegate.GRAMMAR.translate(arguments)
    if not (line.words or line.reads_stdin):
        raise usage_error("start needs a prompt.")
    if other := os.environ.get("AGY_DELEGATE"):
        return start([other, *arguments], line.prompt())
    flags = line.flags_of(arguments)
    return start([*own_command(), "shim", "agy-delegate", *flags, "-"], line.prompt())


def start(runner: list[str], prompt: str) -> int:
    """Run a command as a job, and print its id. The prompt goes to its stdin, out of `ps`."""
    folder = (
        _store() / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}-{int.from_bytes(os.urandom(2))}"
    )
    folder.mkdir(mode=0o700, parents=True)
    meta = {"id": folder.name, "cwd": os.getcwd(), "started": time.strftime("%Y-%m-%dT%H:%M:%S%z")}
    meta["task"] = one_line(prompt)
    files.replace(folder / "meta", "".join(f"{key}={value}\n" for key, value in meta.items()))
    files.replace(folder / "in", prompt)
    shell = subprocess.Popen(
        ["sh", "-c", _RUNNER, "agy-job", folder, *runner],
        stdin=files.Lock(folder / "meta", wait=True).fileno(),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | OWN_MARK,
        start_new_session=True,
    )
    files.replace(folder / "pid", f"{shell.pid}\n")
    show(folder.name)
    return 0


def _list() -> int:
    for job in _Job.all():
        if os.environ.get("ALL") == "1" or job.meta.get("cwd") == os.getcwd():
            show(f"{job.folder.name}  {job.state:9}  {job.meta.get('task', '')}")
    return 0


def _status(job: _Job) -> int:
    show(f"job:    {job.folder.name}")
    for fact in job.read("meta").splitlines():
        show(f"  {fact}")
    show("  state=running" if job.running else f"  state={job.state} ({job.ending})")
    for line in job.read("err").split("\n"):
        if line.startswith("AGY_SIGNAL "):
            show(line.replace("AGY_SIGNAL ", "  signal=", 1))
    return 0


def _result(job: _Job) -> int:
    if job.running:
        say(f"agy-job: {job.folder.name} is still running")
        return 2
    if reply := job.read("out"):
        show(reply)
    say(f"{job.read('err')}[exit {job.ending}]")
    return 0


def _cancel(job: _Job) -> int:
    if not job.running:
        show("not running")
        return 0
    for ending in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError):
            os.killpg(int(job.read("pid")), ending)
        if any(not job.running for _ in poll(10)):
            break
    if job.exit_status != 0:
        files.replace(job.folder / "rc", "130\n")
    show(f"cancelled {job.folder.name}")
    return 0


def main(arguments: list[str], signals: Signals) -> int:
    match arguments:
        case ["start", *rest]:
            return _start(rest)
        case ["list"]:
            return _list()
        case ["status" | "result" | "cancel" as verb, prefix]:
            return {"status": _status, "result": _result, "cancel": _cancel}[verb](
                _Job.find(prefix)
            )
        case [] | ["-h" | "--help" | "help"]:
            show(f"usage: {_USAGE}")
            return 0
    raise usage_error(f"usage: {_USAGE}")
