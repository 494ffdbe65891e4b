"""Reading a live screen, which says more by standing still than one frame can."""

import time

from foreman.antigravity_native.prompt import GLYPH
from foreman.antigravity_native.screen import Reading, Screen, read_screen
from foreman.proof import turn


class ScreenReader:
    def __init__(self, glyph: str = GLYPH) -> None:
        self.screen = Screen(())
        self.reading = Reading("starting", finished=False)
        self._glyph = glyph
        self._changed_at = time.monotonic()

    def read(self, screen: Screen) -> Reading:
        if screen != self.screen:
            self.screen = screen
            self.reading = read_screen(screen, self._glyph)
            self._changed_at = time.monotonic()
        elif time.monotonic() - self._changed_at > turn.PATIENCE.standing_still:
            self.reading = self.reading.after_standing_still()
        return self.reading
