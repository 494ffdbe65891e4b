"""What must be asked of agy before a launch: its version, its models and the modes it grants.

No answer costs quota, and each is remembered for a day.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from foreman.agy import binary
from foreman.agy.binary import Agy
from foreman.agy.calls import Output
from foreman.agy.probes import probe
from foreman.antigravity_native import catalog, releases
from foreman.antigravity_native.log import AUTO_REFUSALS, AutoDecision, LogFacts
from foreman.errors import ForemanError
from foreman.system import cache, paths
from foreman.system.waiting import NO_LIMIT, Limit, poll

SANDBOX_VARIABLE = "AGY_FOREMAN_SANDBOX"
_PROBE_SECONDS = 30
_TRY_AUTO = ("--settings", '{"agentMode":"auto"}', "-p", "/config", "--output-format", "json")
# A user namespace, which Docker refuses; then mount, process and network namespaces and a mount,
# which AppArmor refuses.
_TRY_NAMESPACES = (
    "import ctypes; libc = ctypes.CDLL(None); raise SystemExit("
    "libc.unshare(0x10000000) or libc.unshare(0x60020000)"
    " or libc.mount(None, b'/', None, ctypes.c_ulong(0x44000), None))"
)
_MAC_SANDBOX = "/usr/bin/sandbox-exec"
_one_asker = {topic: threading.Lock() for topic in ("version", "models")}


class Modes(NamedTuple):
    """Whether Auto is worth asking for, and whether a command can be sandboxed on this host."""

    auto: bool
    sandbox: bool


class Machine:
    """Asks agy, within a limit. With `asking` off it starts nothing and writes nothing."""

    def __init__(
        self, limit: Limit = NO_LIMIT, *, inherit_auth: bool = False, asking: bool = True
    ) -> None:
        self.asking = asking
        self._limit = limit
        self._inherit_auth = inherit_auth

    def signed_in_as(self, inherit_auth: bool) -> "Machine":
        return Machine(self._limit, inherit_auth=inherit_auth, asking=self.asking)

    def agy(self, *, fresh: bool = False) -> Agy:
        """Find agy and its version. A dry run assumes a current one where it knows of none."""
        if not self.asking:
            with suppress(ForemanError):
                if version := self._recall("version"):
                    return Agy(binary.locate(), tuple(version))
            return Agy("agy", releases.NEWEST_KNOWN)
        agy = Agy(binary.locate(), tuple(self._answer("version", self._ask_version, fresh)))
        agy.require("model flag", "Honouring --model")
        return agy

    def models(self, *, fresh: bool = False) -> dict[str, str]:
        """List the account's labels by model id."""
        if not self.asking:
            return self.remembered_models()
        return dict(self._answer("models", self._ask_models, fresh))

    def remembered_models(self) -> dict[str, str]:
        with suppress(ForemanError):
            return dict(self._recall("models") or {})
        return {}

    def modes(self) -> Modes:
        """Test the host, whatever agy grants: in Docker it grants Auto, and no command starts."""
        refusal = None
        with suppress(ForemanError):
            refusal = self._recall("auto")
        sandbox = refusal != "no sandbox" and self._host_can_sandbox()
        return Modes(auto=sandbox and refusal is None, sandbox=sandbox)

    def note_auto_refused(self, decision: AutoDecision) -> Modes:
        """Return what is left to a launch without Auto. Only agy's own decision is remembered."""
        if decision in AUTO_REFUSALS:
            cache.save(self._topic("auto"), cache.stamp_of(binary.locate()), decision)
        return self.modes()._replace(auto=False)

    def refuses_auto(self) -> bool:
        """Find out with no turn whether print mode is refused Auto. Its log may not say."""
        if not self.asking:
            return False
        from tempfile import TemporaryDirectory

        facts = LogFacts()
        with TemporaryDirectory(dir=paths.state_folder()) as folder:
            log = Path(folder, "agy.log")
            log.touch()
            self.ask(*_TRY_AUTO, "--log-file", str(log))
            for line in log.read_bytes().splitlines():
                facts.feed(line)
        return facts.auto in AUTO_REFUSALS

    def _host_can_sandbox(self) -> bool:
        told = os.environ.get(SANDBOX_VARIABLE)
        if told in ("on", "off"):
            return told == "on"
        host = _host_stamp()
        if not self.asking or cache.load("sandbox", host):
            return True
        starts = _sandbox_starts()
        if starts:  # a failure is tried again, since the user may have fixed the host
            cache.save("sandbox", host, True)
        return starts

    def ask(self, *arguments: str, seconds: float | None = None) -> Output:
        """Run agy for something that needs no model turn."""
        argv = [binary.locate(), *arguments]
        return probe(argv, seconds or _PROBE_SECONDS, self._limit, inherit_auth=self._inherit_auth)

    def _topic(self, name: str) -> str:
        """Another account has other models, and may lack Auto."""
        return f"{name}-inherited" if self._inherit_auth and name != "version" else name

    def _recall(self, name: str) -> Any:
        return cache.load(self._topic(name), cache.stamp_of(binary.locate()))

    def _answer(self, name: str, ask: Callable[[], Any], fresh: bool = False) -> Any:
        # Threads that start together share one lookup, but none waits past its own limit.
        held = False
        for _look in poll(self._limit.left):
            held = _one_asker[name].acquire(blocking=False)
            if held or self._limit.cancelled:
                break
        try:
            if not fresh and (known := self._recall(name)):
                return known
            stamp = cache.stamp_of(binary.locate())
            answer = ask()
            cache.save(self._topic(name), stamp, answer)
            return answer
        finally:
            if held:
                _one_asker[name].release()

    def _ask_version(self) -> releases.Version:
        output = self.ask("--version")
        if output.exit_status or not (version := catalog.parse_version(output.stdout)):
            raise output.failure
        return version

    def _ask_models(self) -> dict[str, str]:
        output = self.ask("models")
        if output.exit_status or not (models := catalog.parse_models(output.stdout)):
            raise output.failure
        return models


def _host_stamp() -> cache.Stamp:
    """Tell a container from its host, with which it may share the state folder."""
    stamp: cache.Stamp = [os.uname().nodename]
    with suppress(OSError):
        stamp.append(os.readlink("/proc/self/ns/mnt"))
    return stamp


def _sandbox_starts() -> bool:
    """Try what agy's sandbox needs."""
    argv = [sys.executable, "-IS", "-c", _TRY_NAMESPACES]
    if sys.platform == "darwin":
        if not os.path.exists(_MAC_SANDBOX):
            return False
        argv = [_MAC_SANDBOX, "-p", "(version 1)(allow default)", "/usr/bin/true"]
    return subprocess.call(argv, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) == 0
