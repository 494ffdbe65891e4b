"""Reading users' files within limits, replacing files whole, and file locks."""

import fcntl
import json
import os
import stat
import sys
from io import BufferedReader
from pathlib import Path
from typing import Any, BinaryIO

from foreman.errors import ForemanError

MAX_TEXT_BYTES = 10 * 1024 * 1024


def open_regular(path: Path, flags: int = 0, dir_fd: int | None = None) -> BufferedReader:
    """Open a regular file; a FIFO or device is an OSError and never blocks."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | flags, dir_fd=dir_fd)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(0, "Not a regular file", str(path))
    return os.fdopen(descriptor, "rb")


def _bounded(stream: BinaryIO, what: str, code: str) -> bytes:
    if len(data := stream.read(MAX_TEXT_BYTES + 1)) > MAX_TEXT_BYTES:
        raise ForemanError(code, f"{what} is over the 10 MB limit.", "Split it, or name the file.")
    return data


def _decoded(data: bytes, what: str, code: str) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise ForemanError(
            code, f"{what} is not UTF-8 (byte {error.start}).", "Save it as UTF-8."
        ) from None


def read_stdin() -> str:
    """Read all of stdin. Piped output may be cut inside a character, or quote a Latin-1 file."""
    data = _bounded(sys.stdin.buffer, "stdin", "usage_error") if sys.stdin else b""
    return data.decode(errors="replace")


def _open_input(path: Path) -> BufferedReader:
    """Open a user's file. A pipe from `<(...)` has its writer; a named FIFO might never get one."""
    if path.parent in (Path("/dev/fd"), Path("/proc/self/fd")) or path == Path("/dev/stdin"):
        return path.open("rb")
    return open_regular(path)


def read_bytes(path: Path, code: str = "usage_error") -> bytes:
    try:
        with _open_input(path) as stream:
            return _bounded(stream, str(path), code)
    except OSError as error:
        raise ForemanError(
            code, f"Can't read {path}: {error.strerror}.", "Check the path."
        ) from None


def read_exact(path: Path, code: str = "usage_error") -> str:
    """With its byte order mark and line ends."""
    return _decoded(read_bytes(path, code), str(path), code)


def read_text(path: Path, code: str = "usage_error") -> str:
    """Read a UTF-8 file of up to 10 MB, or raise a ForemanError with `code`."""
    return read_exact(path, code).removeprefix("\ufeff")


def read_leniently(path: Path) -> str:
    """Read what a worker or another program wrote, whatever bytes it holds."""
    with open_regular(path) as stream:
        return stream.read().decode(errors="replace")


def parse_object(
    text: str, where: str, code: str = "usage_error", *, one_line: bool = False
) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        line = "" if one_line else f" line {error.lineno},"
        detail = f"{where},{line} column {error.colno}: {error.msg}."
        raise ForemanError(code, detail, "JSON allows no comment or trailing comma.") from None
    except (RecursionError, ValueError):
        raise ForemanError(code, f"{where} is nested or sized past reason.", "Fix it.") from None
    if not isinstance(value, dict):
        raise ForemanError(code, f"{where} is not a JSON object.", "Write it as {...}.")
    return value


def read_object(path: Path, code: str = "usage_error") -> dict[str, Any]:
    """Read a file that holds one JSON object, or raise a ForemanError that names the line."""
    return parse_object(read_text(path, code), str(path), code)


def read_optional_object(path: Path) -> dict[str, Any]:
    """One of agy's own files, which may be absent or empty."""
    text = read_text(path, "config_error") if path.exists() else ""
    return parse_object(text, str(path), "config_error") if text.strip() else {}


def read_store(path: Path, table: str, known_format: int) -> dict[str, Any]:
    """Read one of our own TOML stores. An absent one is empty, and a newer one is refused."""
    document = {"format": known_format, table: {}} | (read_toml(path) if path.exists() else {})
    if document["format"] != known_format:
        detail = f"{path} has format {document['format']!r}, from a newer release."
        raise ForemanError("config_error", detail, "Upgrade agy-foreman.")
    return document


def read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(read_text(path, "config_error"))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ForemanError("config_error", f"{path}: {error}.") from None


def replace(path: Path, text: str | bytes, *, mode: int = 0o600, durable: bool = True) -> None:
    """Write atomically, through a symlink, keeping an existing file's permissions."""
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists():
        mode = stat.S_IMODE(path.stat().st_mode)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as stream:
            stream.write(text.encode(errors="replace") if isinstance(text, str) else text)
            os.fchmod(stream.fileno(), mode)
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def digest(path: str | Path) -> str | None:
    """Give a regular file's SHA-256, or None if there is no such file."""
    import hashlib

    try:
        with open_regular(Path(path), os.O_NOFOLLOW) as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:
        return None


def back_up(path: Path) -> Path:
    """Copy a file beside itself, under a name that is new."""
    import shutil
    import time

    stamp = f"{time.strftime('%Y%m%d-%H%M%S')}.{os.urandom(2).hex()}"
    return Path(shutil.copy2(path, path.with_name(f"{path.name}.{stamp}.bak")))


def replace_json(path: Path, value: object) -> None:
    replace(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


class Lock:
    """An exclusive flock on an existing file or folder. The kernel frees it if we die."""

    def __init__(self, path: Path, *, wait: bool = False) -> None:
        self._descriptor: int | None = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except OSError:
            os.close(self._descriptor)
            raise

    @classmethod
    def attempt(cls, path: Path) -> "Lock | None":
        try:
            return cls(path)
        except BlockingIOError:
            return None

    def fileno(self) -> int:
        assert self._descriptor is not None
        return self._descriptor

    def release(self) -> None:
        if self._descriptor is not None:
            # Unlock first: a child forked by another thread shares the descriptor until exec.
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)
            os.close(self._descriptor)
            self._descriptor = None

    def __enter__(self) -> "Lock":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def is_locked(path: Path) -> bool:
    try:
        Lock(path).release()
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
