"""Following a growing file of lines, reading only its new bytes."""

import os
from collections.abc import Callable, Iterator
from typing import BinaryIO

MAX_LINE_BYTES = 64 * 1024 * 1024
_LAST_BYTES_KEPT = 64


def bounded_lines(stream: BinaryIO) -> Iterator[bytes]:
    """Yield all the lines of a file. An over-long one comes in pieces."""
    while line := stream.readline(MAX_LINE_BYTES):
        yield line


class Tail:
    """Follows a file as `tail -F` does. The file need not exist yet.

    Args:
        opener: Opens the file. It is called for every read.
        restarted: Called when the file was rewritten, before its lines come again.
    """

    def __init__(self, opener: Callable[[], BinaryIO], restarted: Callable[[], None]) -> None:
        self._open = opener
        self._restarted = restarted
        self._last_stat: os.stat_result | None = None  # as of the last read that reached the end
        self._offset = 0
        self._last_bytes = b""  # just before the offset; they differ after a rewrite
        self.unfinished = b""  # a last line that has no newline yet

    def lines(self) -> Iterator[bytes]:
        """Yield the whole lines added since the last call. An over-long line raises OSError."""
        try:
            stream = self._open()
        except FileNotFoundError:
            return
        with stream:
            stat = os.fstat(stream.fileno())
            if self._is_unchanged(stat):
                return
            if self._was_rewritten(stream, stat):
                self._offset = 0
                self._last_bytes = b""
                self._restarted()
            stream.seek(self._offset)
            self.unfinished = b""
            # Stop at the size just seen: an endless writer must not keep us here.
            while self._offset < stat.st_size:
                line = stream.readline(MAX_LINE_BYTES)
                if not line.endswith(b"\n"):
                    if len(line) == MAX_LINE_BYTES:
                        raise OSError(0, "A row is over the 64 MB limit")
                    self.unfinished = line
                    break
                self._advance_past(line)
                yield line
            self._last_stat = stat

    def take_unfinished(self) -> bytes:
        """Return the last line although it has no newline, and count it as read."""
        line = self.unfinished
        self.unfinished = b""
        self._advance_past(line)
        return line

    def _advance_past(self, line: bytes) -> None:
        self._offset += len(line)
        self._last_bytes = line[-_LAST_BYTES_KEPT:]

    def _is_unchanged(self, stat: os.stat_result) -> bool:
        last = self._last_stat
        return (
            last is not None
            and stat.st_ino == last.st_ino
            and stat.st_size == last.st_size
            and stat.st_mtime_ns == last.st_mtime_ns
        )

    def _was_rewritten(self, stream: BinaryIO, stat: os.stat_result) -> bool:
        """Return whether a file that has changed was replaced or edited, and not just extended."""
        last = self._last_stat
        if last is not None:
            was_replaced = stat.st_ino != last.st_ino
            has_grown = stat.st_size > last.st_size
            if was_replaced or not has_grown:
                return True
        stream.seek(self._offset - len(self._last_bytes))
        return stream.read(len(self._last_bytes)) != self._last_bytes
