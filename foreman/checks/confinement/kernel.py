"""The Linux calls behind Landlock confinement, which Python's library lacks."""

import ctypes
import fcntl
import os
import socket
import struct
from collections.abc import Sequence

# These numbers are the same on every architecture but Alpha and MIPS.
_MOUNT_SETATTR = 442
_LANDLOCK_CREATE_RULESET = 444
_LANDLOCK_ADD_RULE = 445
_LANDLOCK_RESTRICT_SELF = 446

_ASK_FOR_VERSION = 1
_RULE_PATH_BENEATH = 1
_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITY_VERSION_3 = 0x20080522
_CAP_DAC_OVERRIDE = 1 << 1
_CLONE_NEWNS = 0x00020000
_CLONE_NEWUSER = 0x10000000
_CLONE_NEWNET = 0x40000000
_RECURSIVE_BIND = 0x1000 | 0x4000
_AT_FDCWD = -100
_AT_RECURSIVE = 0x8000
_MOUNT_ATTR_RDONLY = 1
_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1

_libc = ctypes.CDLL(None, use_errno=True)


def _call(function: str, *arguments: int | bytes | None) -> int:
    # Variadic calls read whole registers, so a number must not be passed as a C int.
    widened = [ctypes.c_long(one) if isinstance(one, int) else one for one in arguments]
    result: int = getattr(_libc, function)(*widened)
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return result


def landlock_version() -> int:
    """Return the kernel's Landlock ABI, or 0 if it has none."""
    try:
        return _call("syscall", _LANDLOCK_CREATE_RULESET, None, 0, _ASK_FOR_VERSION)
    except OSError:
        return 0


def create_ruleset(handled_rights: int, scopes: int) -> int:
    attributes = struct.pack("=QQQ", handled_rights, 0, scopes)
    return _call("syscall", _LANDLOCK_CREATE_RULESET, attributes, len(attributes), 0)


def add_rule(ruleset: int, descriptor: int, rights: int) -> None:
    attributes = struct.pack("=Qi", rights, descriptor)
    _call("syscall", _LANDLOCK_ADD_RULE, ruleset, _RULE_PATH_BENEATH, attributes, 0)


def restrict_self(ruleset: int) -> None:
    """Give up root's powers, and enforce the ruleset on this process and its descendants."""
    # In a container, root often works in a checkout that another user owns.
    kept = _CAP_DAC_OVERRIDE if os.geteuid() == 0 else 0
    header = struct.pack("=Ii", _CAPABILITY_VERSION_3, 0)
    try:
        _call("capset", header, struct.pack("=6I", kept, kept, 0, 0, 0, 0))
    except PermissionError:  # this root lacks even that one
        _call("capset", header, bytes(24))
    _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call("syscall", _LANDLOCK_RESTRICT_SELF, ruleset, 0)


def enter_namespaces(read_only: Sequence[str], *, network: bool) -> None:
    """Make these paths read-only and, without `network`, leave only a loopback of our own."""
    user = os.geteuid()
    group = os.getegid()
    flags = _CLONE_NEWUSER | _CLONE_NEWNS
    if not network:
        flags |= _CLONE_NEWNET
    _call("unshare", flags)
    _write_own("setgroups", "deny")
    _write_own("uid_map", f"{user} {user} 1")
    _write_own("gid_map", f"{group} {group} 1")
    for path in map(os.fsencode, read_only):
        _call("mount", path, path, None, _RECURSIVE_BIND, None)
        attributes = struct.pack("=4Q", _MOUNT_ATTR_RDONLY, 0, 0, 0)
        _call("syscall", _MOUNT_SETATTR, _AT_FDCWD, path, _AT_RECURSIVE, attributes, 32)
    if not network:
        with socket.socket() as handle:
            fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


def _write_own(name: str, text: str) -> None:
    descriptor = os.open(f"/proc/self/{name}", os.O_WRONLY)
    try:
        os.write(descriptor, text.encode())
    finally:
        os.close(descriptor)
