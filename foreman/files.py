"""Reading users' files within limits, replacing files whole, and file locks."""

import fcntl
import json
import os
import re
import stat
import sys
import time
from io import BufferedReader
from pathlib import Path
from typing import Any, BinaryIO

from foreman.errors import ForemanError

MAX_TEXT_BYTES = 10 * 1024 * 1024
_FRONT_MATTER = r"(?s)\A\ufeff?---[ \t\r]*\n.*?\n---[ \t\r]*(?:\n|\Z)"


def open_regular(path: Path, flags: int = 0, dir_fd: int | None = None) -> BufferedReader:
    """Open a regular file; a FIFO or device is an OSError and never blocks."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | flags, dir_fd=dir_fd)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(0, "Not a regular file", str(path))
    return os.fdopen(descriptor, "rb")


def _read_up_to_limit(stream: BinaryIO, name: str, code: str) -> bytes:
    data = stream.read(MAX_TEXT_BYTES + 1)
    if len(data) > MAX_TEXT_BYTES:
        raise ForemanError(code, f"{name} is over the 10 MB limit.", "Split it, or name the file.")
    return data


def read_stdin() -> str:
    """Read all of stdin, replacing bytes that are not UTF-8."""
    if not sys.stdin:
        return ""
    data = _read_up_to_limit(sys.stdin.buffer, name="stdin", code="usage_error")
    # Piped output may be cut inside a character, or quote a Latin-1 file.
    return data.decode(errors="replace")


def _open_input(path: Path) -> BufferedReader:
    """Open a user's file. A pipe from `<(...)` has its writer; a named FIFO might never get one."""
    is_descriptor = path.parent in (Path("/dev/fd"), Path("/proc/self/fd"))
    if is_descriptor or path == Path("/dev/stdin"):
        return path.open("rb")
    return open_regular(path)


def read_bytes(path: Path, code: str = "usage_error") -> bytes:
    """Read a file of up to 10 MB, or raise a ForemanError with `code`."""
    try:
        with _open_input(path) as stream:
            return _read_up_to_limit(stream, name=str(path), code=code)
    except OSError as error:
        detail = f"Can't read {path}: {error.strerror}."
        raise ForemanError(code, detail, "Check the path.") from None


def read_exact(path: Path, code: str = "usage_error") -> str:
    """Read a UTF-8 file as `read_text` does, but keep its byte order mark."""
    data = read_bytes(path, code)
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        detail = f"{path} is not UTF-8 (byte {error.start})."
        raise ForemanError(code, detail, "Save it as UTF-8.") from None


def read_text(path: Path, code: str = "usage_error") -> str:
    """Read a UTF-8 file of up to 10 MB, or raise a ForemanError with `code`."""
    return read_exact(path, code).removeprefix("\ufeff")


def read_leniently(path: Path) -> str:
    """Read what a worker or another program wrote, whatever bytes it holds."""
    with open_regular(path) as stream:
        return stream.read().decode(errors="replace")


def without_front_matter(text: str) -> str:
    """Return what follows a Markdown text's front matter, or the whole text if it has none.

    The text may start with a byte order mark, and its lines may end in CRLF.
    """
    return re.sub(_FRONT_MATTER, "", text)


def parse_object(
    text: str, where: str, code: str = "usage_error", *, one_line: bool = False
) -> dict[str, Any]:
    """Parse one JSON object, or raise a ForemanError with `code`.

    Args:
        where: What the message calls the text, such as its path.
        one_line: Whether `where` already names a line, so that only the column is added.
    """
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        position = f"column {error.colno}"
        if not one_line:
            position = f"line {error.lineno}, {position}"
        detail = f"{where}, {position}: {error.msg}."
        raise ForemanError(code, detail, "JSON allows no comment or trailing comma.") from None
    except (RecursionError, ValueError):
        raise ForemanError(code, f"{where} is nested or sized past reason.", "Fix it.") from None
    if not isinstance(value, dict):
        raise ForemanError(code, f"{where} is not a JSON object.", "Write it as {...}.")
    return value


def read_object(path: Path, code: str = "usage_error") -> dict[str, Any]:
    """Read a file that holds one JSON object, or raise a ForemanError that names the line."""
    return parse_object(read_text(path, code), where=str(path), code=code)


def read_optional_object(path: Path) -> dict[str, Any]:
    """Read one of agy's own JSON files, which may be absent or empty."""
    if not path.exists():
        return {}
    text = read_text(path, "config_error")
    if not text.strip():
        return {}
    return parse_object(text, where=str(path), code="config_error")


def read_store(path: Path, table: str, known_format: int) -> dict[str, Any]:
    """Read one of our own TOML stores. An absent one is empty, and a newer one is refused."""
    document: dict[str, Any] = {"format": known_format, table: {}}
    if path.exists():
        document.update(read_toml(path))
    if document["format"] != known_format:
        detail = f"{path} has format {document['format']!r}, from a newer release."
        raise ForemanError("config_error", detail, "Upgrade agy-foreman.")
    return document


def read_toml(path: Path) -> dict[str, Any]:
    """Read a TOML file, or raise a ForemanError with the code `config_error`."""
    import tomllib  # slow to import, and every command loads this module

    try:
        return tomllib.loads(read_text(path, "config_error"))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ForemanError("config_error", f"{path}: {error}.") from None


def replace(path: Path, text: str | bytes, *, mode: int = 0o600, durable: bool = True) -> None:
    """Write a file atomically, through a symlink, keeping an existing file's permissions.

    Args:
        mode: The permissions of a file that does not exist yet.
        durable: Whether to flush the data to disk before the file is replaced.
    """
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists():
        mode = stat.S_IMODE(path.stat().st_mode)
    if isinstance(text, str):
        text = text.encode(errors="replace")

    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        with open(descriptor, "wb") as stream:
            stream.write(text)
            os.fchmod(descriptor, mode)
            if durable:
                stream.flush()
                os.fsync(descriptor)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def replace_json(path: Path, value: object) -> None:
    """Write a value atomically, as indented JSON."""
    replace(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def sha256(data: bytes) -> str:
    """Return the SHA-256 of some bytes, in hexadecimal."""
    import hashlib  # slow to import, and every command loads this module

    return hashlib.sha256(data).hexdigest()


def digest(path: str | Path) -> str | None:
    """Return a regular file's SHA-256, or None if there is no such file."""
    import hashlib  # slow to import, and every command loads this module

    try:
        with open_regular(Path(path), os.O_NOFOLLOW) as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:
        return None


def back_up(path: Path) -> Path:
    """Copy a file beside itself under a new name, and return the copy's path."""
    import shutil  # slow to import, and every command loads this module

    stamp = f"{time.strftime('%Y%m%d-%H%M%S')}.{os.urandom(2).hex()}"
    backup = path.with_name(f"{path.name}.{stamp}.bak")
    return Path(shutil.copy2(path, backup))


class Lock:
    """An exclusive flock on an existing file or folder. The kernel frees it if we die."""

    def __init__(self, path: Path, *, wait: bool = False) -> None:
        operation = fcntl.LOCK_EX
        if not wait:
            operation |= fcntl.LOCK_NB
        self._descriptor: int | None = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            fcntl.flock(self._descriptor, operation)
        except OSError:
            os.close(self._descriptor)
            raise

    @classmethod
    def attempt(cls, path: Path) -> "Lock | None":
        """Take the lock without waiting. Return None if someone else holds it."""
        try:
            return cls(path)
        except BlockingIOError:
            return None

    def fileno(self) -> int:
        assert self._descriptor is not None
        return self._descriptor

    def release(self) -> None:
        """Free the lock. A second call does nothing."""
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
    """Return whether someone holds the lock on a path. A missing path is not locked."""
    try:
        Lock(path).release()
    except BlockingIOError:
        return True
    except FileNotFoundError:
        return False
    return False
