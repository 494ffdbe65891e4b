"""The Linux calls behind Landlock confinement, which Python's library lacks.

`enter_namespaces` and `restrict_self` run between fork and exec, where loading a module could
deadlock. They rely on `create_ruleset` having loaded ctypes and the C library in the parent.
"""

import fcntl
import os
import struct
from collections.abc import Sequence
from functools import cache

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
_MS_BIND = 0x1000
_MS_REC = 0x4000
_AT_FDCWD = -100
_AT_RECURSIVE = 0x8000
_MOUNT_ATTR_RDONLY = 1
_AF_INET = 2
_SOCK_STREAM = 1
_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1


@cache
def _load_libc() -> object:
    import ctypes  # slow to import, and only Landlock needs it

    return ctypes.CDLL(None, use_errno=True)


def _call(function_name: str, *arguments: int | bytes | None) -> int:
    """Call a function of the C library, and raise OSError if it fails."""
    import ctypes  # slow to import, and only Landlock needs it

    c_arguments: list[object] = []
    for argument in arguments:
        if isinstance(argument, int):
            # Variadic calls read whole registers, so a number must not be passed as a C int.
            c_arguments.append(ctypes.c_long(argument))
        else:
            c_arguments.append(argument)
    function = getattr(_load_libc(), function_name)
    result: int = function(*c_arguments)
    if result < 0:
        error_number = ctypes.get_errno()
        raise OSError(error_number, os.strerror(error_number))
    return result


def landlock_version() -> int:
    """Return the kernel's Landlock ABI, or 0 if it has none."""
    try:
        return _call("syscall", _LANDLOCK_CREATE_RULESET, None, 0, _ASK_FOR_VERSION)
    except OSError:
        return 0


def create_ruleset(handled_rights: int, scopes: int) -> int:
    """Return the descriptor of a new ruleset, which denies these rights until a rule is added."""
    handled_network_rights = 0
    attributes = struct.pack("=QQQ", handled_rights, handled_network_rights, scopes)
    return _call("syscall", _LANDLOCK_CREATE_RULESET, attributes, len(attributes), 0)


def add_rule(ruleset: int, descriptor: int, rights: int) -> None:
    """Grant rights to an open path and to everything below it."""
    attributes = struct.pack("=Qi", rights, descriptor)
    _call("syscall", _LANDLOCK_ADD_RULE, ruleset, _RULE_PATH_BENEATH, attributes, 0)


def restrict_self(ruleset: int) -> None:
    """Give up root's powers, and enforce the ruleset on this process and its descendants."""
    kept = 0
    if os.geteuid() == 0:
        # In a container, root often works in a checkout that another user owns.
        kept = _CAP_DAC_OVERRIDE
    try:
        _set_capabilities(kept)
    except PermissionError:  # this root lacks even that capability
        _set_capabilities(0)
    _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call("syscall", _LANDLOCK_RESTRICT_SELF, ruleset, 0)


def _set_capabilities(capabilities: int) -> None:
    header = struct.pack("=Ii", _CAPABILITY_VERSION_3, 0)
    # The effective, permitted and inheritable sets: first their low halves, then their high ones.
    sets = struct.pack("=6I", capabilities, capabilities, 0, 0, 0, 0)
    _call("capset", header, sets)


def enter_namespaces(read_only: Sequence[str], *, network: bool) -> None:
    """Make these paths read-only and, without `network`, leave only a loopback of our own."""
    user = os.geteuid()
    group = os.getegid()
    flags = _CLONE_NEWUSER | _CLONE_NEWNS
    if not network:
        flags |= _CLONE_NEWNET
    _call("unshare", flags)
    _write_proc_file("setgroups", "deny")
    _write_proc_file("uid_map", f"{user} {user} 1")
    _write_proc_file("gid_map", f"{group} {group} 1")
    for path in read_only:
        _remount_read_only(os.fsencode(path))
    if not network:
        _bring_up_loopback()


def _remount_read_only(path: bytes) -> None:
    _call("mount", path, path, None, _MS_BIND | _MS_REC, None)
    attributes = struct.pack("=4Q", _MOUNT_ATTR_RDONLY, 0, 0, 0)
    _call("syscall", _MOUNT_SETATTR, _AT_FDCWD, path, _AT_RECURSIVE, attributes, len(attributes))


def _bring_up_loopback() -> None:
    # Python's `socket` module may not be loaded, and can't safely be loaded here.
    descriptor = _call("socket", _AF_INET, _SOCK_STREAM, 0)
    try:
        request = struct.pack("16sH22x", b"lo", _IFF_UP)
        fcntl.ioctl(descriptor, _SIOCSIFFLAGS, request)
    finally:
        os.close(descriptor)


def _write_proc_file(name: str, text: str) -> None:
    descriptor = os.open(f"/proc/self/{name}", os.O_WRONLY)
    try:
        os.write(descriptor, text.encode())
    finally:
        os.close(descriptor)
