"""What must be asked of agy before a launch: its version, its models and the modes it grants.

No answer costs quota, and each is cached for a day.
"""

import logging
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
from foreman.antigravity_native.log import AUTO_REFUSALS, AutoDecision, LogSummary
from foreman.errors import ForemanError
from foreman.system import cache, paths
from foreman.system.waiting import NO_LIMIT, Limit, poll

# The log goes into bug reports, so it gets no output, account or value of a variable.
logger = logging.getLogger(__name__)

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
# Threads that start together share one lookup of each topic.
_LOOKUP_LOCKS = {"version": threading.Lock(), "models": threading.Lock()}


class Modes(NamedTuple):
    """Whether Auto is worth asking for, and whether a command can be sandboxed on this host."""

    auto: bool
    sandbox: bool


class Machine:
    """Asks agy about itself and the account, and caches the answers.

    Args:
        limit: When to stop waiting for an answer.
        inherit_auth: Keep the API-key and project variables, which select another account.
        asking: False for a dry run, which starts nothing and writes nothing.
    """

    def __init__(
        self, limit: Limit = NO_LIMIT, *, inherit_auth: bool = False, asking: bool = True
    ) -> None:
        self.asking = asking
        self._limit = limit
        self._inherit_auth = inherit_auth

    def signed_in_as(self, inherit_auth: bool) -> "Machine":
        """Return a copy with another value of `inherit_auth`."""
        return Machine(self._limit, inherit_auth=inherit_auth, asking=self.asking)

    def agy(self, *, fresh: bool = False) -> Agy:
        """Find agy and its version. A dry run assumes a current one where it knows of none."""
        if not self.asking:
            return self._assume_agy()
        path = binary.locate()
        version = self._look_up("version", self._ask_version, fresh=fresh)
        agy = Agy(path, tuple(version))
        agy.require("model flag", "Honouring --model")
        return agy

    def _assume_agy(self) -> Agy:
        with suppress(ForemanError):  # a dry run works without agy
            version = self._load_cached("version")
            if version:
                return Agy(binary.locate(), tuple(version))
        return Agy("agy", releases.NEWEST_KNOWN)

    def models(self, *, fresh: bool = False) -> dict[str, str]:
        """Return the account's labels by model id."""
        if not self.asking:
            return self.remembered_models()
        return dict(self._look_up("models", self._ask_models, fresh=fresh))

    def remembered_models(self) -> dict[str, str]:
        """Return the cached labels by model id, without asking agy."""
        try:
            models = self._load_cached("models")
        except ForemanError:
            return {}
        return dict(models or {})

    def modes(self) -> Modes:
        """Return the modes that a launch can use.

        The host is tested whatever agy grants: in Docker it grants Auto, and no command starts.
        """
        refusal = None
        with suppress(ForemanError):
            refusal = self._load_cached("auto")
        if refusal == "no sandbox":
            logger.debug("sandbox: cached refusal by agy")
            return Modes(auto=False, sandbox=False)
        can_sandbox = self._host_can_sandbox()
        return Modes(auto=can_sandbox and refusal is None, sandbox=can_sandbox)

    def note_auto_refused(self, decision: AutoDecision) -> Modes:
        """Return the modes left to a launch without Auto. Only agy's own refusal is cached."""
        if decision in AUTO_REFUSALS:
            cache.save(self._cache_name("auto"), _agy_stamp(), decision)
        return self.modes()._replace(auto=False)

    def refuses_auto(self) -> bool:
        """Find out with no turn whether print mode is refused Auto. Its log may not say."""
        if not self.asking:
            return False
        from tempfile import TemporaryDirectory  # slow to import, and rarely needed

        log = LogSummary()
        with TemporaryDirectory(dir=paths.state_folder()) as folder:
            log_file = Path(folder, "agy.log")
            log_file.touch()
            output = self.ask(*_TRY_AUTO, "--log-file", str(log_file))
            logger.debug("auto mode: asked agy, exit status %s", output.exit_status)
            for line in log_file.read_bytes().splitlines():
                log.feed(line)
        return log.auto in AUTO_REFUSALS

    def _host_can_sandbox(self) -> bool:
        override = os.environ.get(SANDBOX_VARIABLE)
        if override in ("on", "off"):
            logger.debug("sandbox: not tested, since %s is set", SANDBOX_VARIABLE)
            return override == "on"
        if not self.asking:
            return True
        host = _host_stamp()
        if cache.load("sandbox", host):
            logger.debug("sandbox: cached")
            return True
        if not _sandbox_starts():
            return False  # and not cached, since the user may fix the host
        cache.save("sandbox", host, True)
        return True

    def ask(self, *arguments: str, seconds: float | None = None) -> Output:
        """Run agy for something that needs no model turn."""
        argv = [binary.locate(), *arguments]
        timeout = seconds or _PROBE_SECONDS
        return probe(argv, timeout, self._limit, inherit_auth=self._inherit_auth)

    def _cache_name(self, topic: str) -> str:
        """Return the name to cache under. Another account has other models, and may lack Auto."""
        if self._inherit_auth and topic != "version":
            return f"{topic}-inherited"
        return topic

    def _load_cached(self, topic: str) -> Any:
        return cache.load(self._cache_name(topic), _agy_stamp())

    def _look_up(self, topic: str, ask: Callable[[], Any], *, fresh: bool) -> Any:
        """Return the cached answer on a topic, or else call `ask` and cache what it returns."""
        lock = _LOOKUP_LOCKS[topic]
        is_locked = _acquire_within(lock, self._limit)
        try:
            if not fresh:
                cached = self._load_cached(topic)
                if cached:
                    logger.debug("%s: cached", topic)
                    return cached
            stamp = _agy_stamp()
            answer = ask()
            cache.save(self._cache_name(topic), stamp, answer)
            return answer
        finally:
            if is_locked:
                lock.release()

    def _ask_version(self) -> releases.Version:
        output = self.ask("--version")
        logger.debug("version: asked agy, exit status %s", output.exit_status)
        version = catalog.parse_version(output.stdout)
        if output.exit_status or not version:
            raise output.failure
        return version

    def _ask_models(self) -> dict[str, str]:
        output = self.ask("models")
        logger.debug("models: asked agy, exit status %s", output.exit_status)
        models = catalog.parse_models(output.stdout)
        if output.exit_status or not models:
            raise output.failure
        return models


def _acquire_within(lock: threading.Lock, limit: Limit) -> bool:
    """Acquire a lock, and return True. Return False if the limit comes first."""
    for _ in poll(limit.left):
        if lock.acquire(blocking=False):
            return True
        if limit.cancelled:
            return False
    return False


def _agy_stamp() -> cache.Stamp:
    """Return a value that changes when agy is updated."""
    return cache.stamp_of(binary.locate())


def _host_stamp() -> cache.Stamp:
    """Return a value that tells a container from its host. They may share the state folder."""
    stamp: cache.Stamp = [os.uname().nodename]
    with suppress(OSError):
        stamp.append(os.readlink("/proc/self/ns/mnt"))
    return stamp


def _sandbox_starts() -> bool:
    """Return whether this host allows what agy's sandbox needs, by trying it."""
    argv = [sys.executable, "-IS", "-c", _TRY_NAMESPACES]
    if sys.platform == "darwin":
        if not os.path.exists(_MAC_SANDBOX):
            logger.debug("sandbox: sandbox-exec is missing")
            return False
        argv = [_MAC_SANDBOX, "-p", "(version 1)(allow default)", "/usr/bin/true"]
    exit_status = subprocess.call(argv, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    logger.debug("sandbox: tested the host, exit status %s", exit_status)
    return exit_status == 0
