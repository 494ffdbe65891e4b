"""Workers on a pty of our own."""

from support.helpers import until

from foreman.panes.pty import PtyPane


def test_a_large_paste_does_not_deadlock_on_a_child_that_echoes(agy):
    from foreman.panes.base import PaneSpec

    echoing = PtyPane(PaneSpec("echo", ["sh", "-c", "stty raw; echo ready; exec cat"], "/", "", ""))
    until(lambda: "ready" in echoing.screen().text)
    echoing.paste("x" * 300_000 + "END")
    until(lambda: "END" in echoing.screen().text.replace("\n", ""))
    assert echoing.close()
