"""What must be asked of agy before a launch: its version, its models and the modes it grants.

Each answer costs a start of agy and no quota, and is remembered for a day.
"""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from foreman import cache
from foreman.agy import binary
from foreman.agy.binary import Agy
from foreman.agy.calls import Output
from foreman.agy.probes import probe
from foreman.antigravity_native import catalog, notices, releases
from foreman.errors import ForemanError
from foreman.waiting import NO_LIMIT, Limit, looks

SANDBOX_VARIABLE = "AGY_FOREMAN_SANDBOX"
_PROBE_SECONDS = 30
_TRY_AUTO = ("--mode", "auto", "-p", "/config", "--output-format", "json")
# A user namespace, then a mount namespace: AppArmor allows the first and refuses the second.
_TRY_NAMESPACES = (
    "import ctypes; unshare = ctypes.CDLL(None).unshare; "
    "raise SystemExit(unshare(0x10000000) or unshare(0x20000))"
)
_MAC_SANDBOX = "/usr/bin/sandbox-exec"
_one_asker = {topic: threading.Lock() for topic in ("version", "models", "modes")}


class Modes(NamedTuple):
    """Whether agy grants Auto, and whether it can sandbox a command on this host."""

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
        """Find out which modes agy grants here."""
        if known := self.remembered_modes():
            return known
        if not self.asking:
            return Modes(auto=True, sandbox=True)
        return Modes(*self._answer("modes", self._ask_modes))

    def remembered_modes(self) -> Modes | None:
        if os.environ.get(SANDBOX_VARIABLE) == "off":
            return Modes(auto=False, sandbox=False)
        with suppress(ForemanError):
            if known := self._recall("modes"):
                return Modes(*known)
        return None

    def note_auto_refused(self) -> Modes:
        """Remember that a launch did not get Auto, and find out whether the sandbox is left."""
        known = self.modes()
        modes = Modes(auto=False, sandbox=known.sandbox and _host_can_sandbox())
        cache.remember(self._topic("modes"), cache.stamp_of(binary.locate()), modes)
        return modes

    def ask(self, *arguments: str, seconds: float | None = None) -> Output:
        """Run agy for something that needs no model turn."""
        argv = [binary.locate(), *arguments]
        return probe(argv, seconds or _PROBE_SECONDS, self._limit, inherit_auth=self._inherit_auth)

    def _topic(self, name: str) -> str:
        """Another account has other models and modes."""
        return f"{name}-inherited" if self._inherit_auth and name != "version" else name

    def _recall(self, name: str) -> Any:
        return cache.recall(self._topic(name), cache.stamp_of(binary.locate()))

    def _answer(self, name: str, ask: Callable[[], Any], fresh: bool = False) -> Any:
        # Threads that start together share one lookup, but none waits past its own limit.
        held = False
        for _look in looks(self._limit.left):
            held = _one_asker[name].acquire(blocking=False)
            if held or self._limit.cancelled:
                break
        try:
            if not fresh and (known := self._recall(name)):
                return known
            stamp = cache.stamp_of(binary.locate())
            answer = ask()
            cache.remember(self._topic(name), stamp, answer)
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

    def _ask_modes(self) -> Modes:
        refusal = notices.auto_refusal(self.ask(*_TRY_AUTO).stderr)
        if refusal is None:
            return Modes(auto=True, sandbox=True)
        return Modes(auto=False, sandbox=refusal == "account" and _host_can_sandbox())


def _host_can_sandbox() -> bool:
    """Try what agy's sandbox needs. agy says nothing of it to an account without Auto."""
    if os.environ.get(SANDBOX_VARIABLE) == "on":
        return True
    if sys.platform == "darwin":
        return os.path.exists(_MAC_SANDBOX)
    import subprocess

    return subprocess.call([sys.executable, "-IS", "-c", _TRY_NAMESPACES]) == 0
