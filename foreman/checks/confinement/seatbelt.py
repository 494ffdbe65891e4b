"""Confinement by macOS's `sandbox-exec`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from foreman.checks.confinement.policy import PathAccess, Policy, Wrapper
from foreman.model.details import Confinement
from foreman.system import trees

PROGRAM = "/usr/bin/sandbox-exec"

# The last rule that matches decides. Few services are named: Launch Services would start a program
# outside the sandbox, and the security server holds the keychain.
_BASE_PROFILE = """\
(version 1)
(deny default)
(allow process-exec process-fork sysctl-read pseudo-tty ipc-posix-shm ipc-posix-sem)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.logger")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.FSEvents"))
(allow file-read*)
(allow file-write* file-ioctl
  (literal "/dev/null" "/dev/zero" "/dev/tty" "/dev/ptmx" "/dev/dtracehelper")
  (subpath "/dev/fd")
  (regex #"^/dev/ttys[0-9]+$"))
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "localhost:*"))"""
_NETWORK_PROFILE = """\
(allow system-socket)
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.trustd.agent"))"""
_RULE_TEMPLATES = {
    PathAccess.HIDDEN: "(deny file-read-data file-write* {0})",
    PathAccess.READ: "(allow file-read-data {0}) (deny file-write* {0})",
    PathAccess.WRITE: "(allow file-read-data file-write* network-bind network-outbound {0})",
}


class Seatbelt:
    """Confines a command by starting it through `sandbox-exec`, with a generated profile."""

    name: Confinement = "seatbelt"
    enforces_protected = True
    leaves_open = ("this machine's own TCP ports",)

    @contextmanager
    def confine(self, policy: Policy, cwd: str) -> Iterator[Wrapper]:
        import tempfile  # slow to import, and most runs confine nothing

        # macOS's own temp folder has a path too long for Unix sockets.
        temporary = os.path.realpath(tempfile.mkdtemp(prefix="check-", dir="/tmp"))
        try:
            widened = policy._replace(writable=[*policy.writable, temporary])
            yield Wrapper(command_line(widened), variables={"TMPDIR": temporary})
        finally:
            trees.remove(temporary)


def command_line(policy: Policy) -> list[str]:
    """Build the call of `sandbox-exec`. Paths are parameters, so none is read as a rule."""
    profile = [_BASE_PROFILE]
    if policy.network:
        profile.append(_NETWORK_PROFILE)
    argv = [PROGRAM]
    for number, rule in enumerate(policy.rules()):
        argv += ["-D", f"PATH_{number}={os.path.realpath(rule.path)}"]
        path_filter = f'(subpath (param "PATH_{number}"))'
        profile.append(_RULE_TEMPLATES[rule.access].format(path_filter))
    for number, folder in enumerate(policy.listable):
        argv += ["-D", f"LISTED_{number}={os.path.realpath(folder)}"]
        profile.append(f'(allow file-read-data (literal (param "LISTED_{number}")))')
    return [*argv, "-p", "\n".join(profile)]
