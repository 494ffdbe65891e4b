"""Following a file of lines at the cost of its new bytes alone."""

import os
from collections.abc import Callable, Iterator
from typing import BinaryIO

MAX_LINE_BYTES = 64 * 1024 * 1024
_SEAM_BYTES = 64


def bounded_lines(stream: BinaryIO) -> Iterator[bytes]:
    """A whole file's lines, once. An over-long one comes in pieces."""
    while line := stream.readline(MAX_LINE_BYTES):
        yield line


class Tail:
    """`restarted` is called when the file was rewritten, before its lines come again."""

    def __init__(self, opener: Callable[[], BinaryIO], restarted: Callable[[], None]) -> None:
        self._open = opener
        self._restarted = restarted
        self._seen: tuple[int, int, int] | None = None
        self._offset = 0
        self._seam = b""
        self.unfinished = b""

    def lines(self) -> Iterator[bytes]:
        """The whole lines added since the last call. An over-long line raises OSError."""
        try:
            stream = self._open()
        except FileNotFoundError:
            return
        with stream:
            facts = os.fstat(stream.fileno())
            state = (facts.st_ino, facts.st_size, facts.st_mtime_ns)
            if state == self._seen:
                return
            if self._was_rewritten(stream, state):
                self._offset, self._seam = 0, b""
                self._restarted()
            stream.seek(self._offset)
            self.unfinished = b""
            # Stop at the size just seen: an endless writer must not keep us here.
            while self._offset < facts.st_size and (line := stream.readline(MAX_LINE_BYTES)):
                if not line.endswith(b"\n"):
                    if len(line) == MAX_LINE_BYTES:
                        raise OSError(0, "A row is over the 64 MB limit")
                    self.unfinished = line
                    break
                self._offset += len(line)
                self._seam = line[-_SEAM_BYTES:]
                yield line
            self._seen = state

    def take_unfinished(self) -> bytes:
        line, self.unfinished = self.unfinished, b""
        self._offset += len(line)
        self._seam = line[-_SEAM_BYTES:]
        return line

    def _was_rewritten(self, stream: BinaryIO, state: tuple[int, int, int]) -> bool:
        if self._seen and (state[0] != self._seen[0] or state[1] <= self._seen[1]):
            return True
        stream.seek(self._offset - len(self._seam))
        return stream.read(len(self._seam)) != self._seam
