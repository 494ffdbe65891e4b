"""Reading a live screen, where a frame that stays unchanged can mean more than a passing one."""

import time

from foreman.antigravity_native.prompt import GLYPH
from foreman.antigravity_native.screen import Screen, ScreenReading, read_screen
from foreman.proof import patience


class ScreenReader:
    """Read one pane's screens in turn, and keep the latest screen and its reading."""

    def __init__(self, glyph: str = GLYPH) -> None:
        self.screen = Screen(())
        self.reading = ScreenReading("starting", finished=False)
        self._glyph = glyph
        self._changed_at = time.monotonic()

    def read(self, screen: Screen) -> ScreenReading:
        """Return what the screen shows. It is parsed only if it has changed."""
        if screen != self.screen:
            self.screen = screen
            self.reading = read_screen(screen, self._glyph)
            self._changed_at = time.monotonic()
        elif time.monotonic() - self._changed_at > patience.PATIENCE.standing_still:
            self.reading = self.reading.once_stable()
        return self.reading
