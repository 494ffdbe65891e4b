"""The terminal emulator that turns agy's output into a screen."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support.strategies import FOOTER, SHORT_RULE, woven

from foreman.antigravity_native.screen import read_screen
from foreman.panes import saved
from foreman.panes.terminal import Terminal


@pytest.mark.parametrize(
    ("stream", "text"),
    [
        ("a\x1b[=0;1u\x1b[<1u\x1b[>4;2m\x1b[?4m\x1b[?6n\x1b[4:3m\x1b[0 qb", "ab"),
        ("a\x1b_Ga=q,f=32;AAAA\x1b\\\x1bP+q54\x1b\\\x1b]11;?\x07b", "ab"),
        ("⚠\ufe0f rest 👩\u200d💻 too", "⚠\ufe0f rest 👩\u200d💻 too"),
        ("main\x1b[?1049h\x1b[Hdialog\x1b[?1049l!", "main!"),
        ("x\x1b[3b", "xxxx"),
        ("a\r\nb\x1b[S", "b"),
        ("a\x1b[T\x1b[Hb", "b\na"),
        ("\x1b[2Ia\x1b[2Zb\x1b[3`c", "  c     b       a"),
        ("ab\x1b[sc\x1b[ud", "abd"),
    ],
)
def test_sequences_that_stock_pyte_misreads_are_drawn_correctly(stream, text):
    assert saved.from_stream(stream.encode(), 40, 4).text == text


STREAMS = woven(
    *("\x1b", "\x1b[", "\x1b]", "\x1b_", "\x1b\\"),
    *"? 25l 25h 1049h 1049l 2J 3K 9A 5;5H 2;4r 3L 2M 9@ 9P 9X 7b S T Z m".split(),
    *(
        "\x1b[",
        "\r\n",
        "\x07",
        "\t",
        "\b",
        "日",
        "\ufe0f",
        f"{SHORT_RULE}\r\n>\r\n{SHORT_RULE}\r\n{FOOTER}",
    ),
    size=30,
)


@example("?\x1b[2M", b"", [1])
@given(STREAMS, st.binary(max_size=4), st.lists(st.integers(1, 9), min_size=1))
def test_the_screen_is_the_same_however_the_bytes_are_chunked(text, noise, sizes):
    data = noise + text.encode()
    terminal, rest = Terminal(30, 8), data
    while rest:
        sizes.append(size := sizes.pop(0))
        terminal.feed(rest[:size])
        terminal.screen()
        rest = rest[size:]
    assert terminal.screen() == saved.from_stream(data, 30, 8)
    read_screen(terminal.screen())
