"""`agy-job`: agy-delegate in the background, with the original's job folders.

A job's folder holds `meta` (key=value lines), `pid`, the command's `in`, `out` and `err`, and
`rc`, its exit status, once it has ended.
"""

import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from foreman import files
from foreman.errors import EXIT_CANCELLED, usage_error
from foreman.hosts.shims import Signals, delegate, exits
from foreman.jobs.detach import OWN_MARK, own_command
from foreman.system.text import one_line, say, show
from foreman.system.waiting import wait_until

_USAGE = "agy-job start <agy-delegate arguments> | list | status ID | result ID | cancel ID"
# The shell keeps the job's lock as its stdin, so a held lock proves that `pid` is still the job.
_RUNNER = 'job=$1; shift; trap : TERM; "$@" <"$job/in" >"$job/out" 2>"$job/err"; echo $? >"$job/rc"'
_EXIT_LABELS = {0: "ok", 1: "usage", 2: "agy failed", 3: "empty reply", EXIT_CANCELLED: "cancelled"}
_EXIT_STILL_RUNNING = 2
_STOP_TIMEOUT_SECONDS = 10


class _JobFolder:
    """One background job, as its folder records it. Every method reads the folder afresh."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.id = path.name

    def read(self, name: str) -> str:
        """Return the text of one of the job's files, or "" if it has not been written."""
        file = self.path / name
        if not file.exists():
            return ""
        return file.read_bytes().decode(errors="replace")

    def read_meta(self) -> dict[str, str]:
        meta = {}
        for line in self.read("meta").split("\n"):
            key, _, value = line.partition("=")
            meta[key] = value
        return meta

    def is_running(self) -> bool:
        return files.is_locked(self.path / "meta") and self.exit_status() is None

    def exit_status(self) -> int | None:
        """Return the command's exit status, or None if it is still running or was killed."""
        text = self.read("rc").strip()
        if not text.isdecimal():
            return None
        return int(text)

    def state(self) -> str:
        if self.is_running():
            return "running"
        status = self.exit_status()
        if status == 0:
            return "done"
        if status == EXIT_CANCELLED:
            return "cancelled"
        return "failed"

    def describe_exit(self) -> str:
        status = self.exit_status()
        if status is None:
            return "rc=?: died"
        return f"rc={status}: {_exit_label(status)}"


def main(arguments: list[str], signals: Signals) -> int:
    """Run one of the subcommands."""
    match arguments:
        case ["start", *delegate_arguments]:
            _start_delegate(delegate_arguments)
        case ["list"]:
            _list_jobs()
        case ["status", prefix]:
            _show_status(_find_job(prefix))
        case ["result", prefix]:
            return _show_result(_find_job(prefix))
        case ["cancel", prefix]:
            _cancel(_find_job(prefix))
        case [] | ["-h" | "--help" | "help"]:
            show(f"usage: {_USAGE}")
        case _:
            raise usage_error(f"usage: {_USAGE}")
    return 0


def shim_command(name: str, flags: list[str]) -> list[str]:
    """Return the command that runs one of our drop-ins with its prompt on stdin."""
    return [*own_command(), "shim", name, *flags, "-"]


def start(command: list[str], prompt: str) -> None:
    """Run a command as a job, and print its id. The prompt goes to its stdin, out of `ps`."""
    folder = _jobs_folder() / _new_job_id()
    folder.mkdir(mode=0o700, parents=True)
    meta = {
        "id": folder.name,
        "cwd": os.getcwd(),
        "started": time.strftime("%Y-%m-%dT%H:%M:%S%z"),
        "task": one_line(prompt),
    }
    files.replace(folder / "meta", "".join(f"{key}={value}\n" for key, value in meta.items()))
    files.replace(folder / "in", prompt)
    lock = files.Lock(folder / "meta", wait=True)  # never released here: the shell inherits it
    shell = subprocess.Popen(
        ["sh", "-c", _RUNNER, "agy-job", folder, *command],
        stdin=lock.fileno(),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | OWN_MARK,
        start_new_session=True,
    )
    files.replace(folder / "pid", f"{shell.pid}\n")
    show(folder.name)


def _jobs_folder() -> Path:
    configured = os.environ.get("ANTIGRAVITY_JOBS")
    if configured:
        return Path(configured).absolute()
    return (Path.home() / ".antigravity-jobs").absolute()


def _new_job_id() -> str:
    started = time.strftime("%Y%m%d-%H%M%S")
    random_number = int.from_bytes(os.urandom(2))
    return f"{started}-{os.getpid()}-{random_number}"


def _all_jobs() -> list[_JobFolder]:
    meta_files = sorted(_jobs_folder().glob("*/meta"))
    return [_JobFolder(file.parent) for file in meta_files]


def _find_job(prefix: str) -> _JobFolder:
    matches = [job for job in _all_jobs() if job.id.startswith(prefix)]
    if len(matches) != 1:
        raise usage_error(f"{len(matches)} jobs match {prefix!r}.", "See `agy-job list`.")
    return matches[0]


def _exit_label(status: int) -> str:
    for delegate_exit in exits.DELEGATE.by_our_status.values():
        if delegate_exit.status == status and delegate_exit.label:
            return delegate_exit.label
    return _EXIT_LABELS.get(status, "failed")


def _start_delegate(arguments: list[str]) -> None:
    line = delegate.GRAMMAR.parse(arguments)
    if not line.words and not line.reads_stdin:
        raise usage_error("start needs a prompt.")
    other_program = os.environ.get("AGY_DELEGATE")
    if other_program:
        command = [other_program, *arguments]
    else:
        command = shim_command("agy-delegate", line.without_words(arguments))
    start(command, line.read_prompt())


def _list_jobs() -> None:
    shows_all = os.environ.get("ALL") == "1"
    for job in _all_jobs():
        meta = job.read_meta()
        if shows_all or meta.get("cwd") == os.getcwd():
            show(f"{job.id}  {job.state():9}  {meta.get('task', '')}")


def _show_status(job: _JobFolder) -> None:
    show(f"job:    {job.id}")
    for line in job.read("meta").splitlines():
        show(f"  {line}")
    if job.is_running():
        show("  state=running")
    else:
        show(f"  state={job.state()} ({job.describe_exit()})")
    for line in job.read("err").split("\n"):
        if line.startswith("AGY_SIGNAL "):
            show("  signal=" + line.removeprefix("AGY_SIGNAL "))


def _show_result(job: _JobFolder) -> int:
    if job.is_running():
        say(f"agy-job: {job.id} is still running")
        return _EXIT_STILL_RUNNING
    reply = job.read("out")
    if reply:
        show(reply)
    say(f"{job.read('err')}[exit {job.describe_exit()}]")
    return 0


def _cancel(job: _JobFolder) -> None:
    if not job.is_running():
        show("not running")
        return
    for stop_signal in (signal.SIGTERM, signal.SIGKILL):
        process_group = int(job.read("pid"))
        with suppress(ProcessLookupError):
            os.killpg(process_group, stop_signal)
        if wait_until(lambda: not job.is_running(), _STOP_TIMEOUT_SECONDS):
            break
    if job.exit_status() != 0:
        files.replace(job.path / "rc", f"{EXIT_CANCELLED}\n")
    show(f"cancelled {job.id}")
