"""The simulated agy's dialogs."""

from .painter import split_line

NAVIGATE = "  ↑/↓ Navigate · enter Confirm"
_WELCOME = " Welcome to the Antigravity CLI. You are currently not signed in."
SPLASH = ["", "     ▄▀▀▄", "", _WELCOME, "", " ⣷  Signing in..."]
# The dialog that each of these faults opens at start-up.
START_DIALOGS = {
    "signed_out": [_WELCOME, "", " Select login method:", " > 1. Google OAuth", "", NAVIGATE],
    "onboarding": ["Choose your color scheme:", "", "  > terminal", "    light", "", NAVIGATE],
    "menu": ["Switch Model", "", "> Claude Sonnet 4.6 (Thinking)", "", NAVIGATE],
    "survey": ["How's the CLI experience so far? Help us improve:", "[1] Good  [2] Fine  [0] Skip"],
}
_BYPASS = (
    "🔓 Allow sandbox bypass for command execution?",
    "⚠\ufe0f Confirm the command is safe to run outside of the sandbox.",
)
_MOTIFS = ("/^v^\\", "\\\\|//", "/\\oo/\\")


def themed_rule(width: int, phase: int) -> str:
    """Return a rule of the composer with a seasonal theme's motifs. `phase` shifts them."""
    rule = ""
    index = phase
    while len(rule) < width:
        motif = _MOTIFS[index % len(_MOTIFS)]
        rule += motif.rjust(23 + 10 * phase, "─").ljust(40, "─")
        index += 1
    return rule[:width]


def trust_dialog(folder: str) -> list[str]:
    """Return the dialog that asks whether to trust a folder."""
    question = "Do you trust the contents of this project?"
    return [
        "Accessing workspace:",
        "",
        folder,
        "",
        question,
        "",
        "> Yes, I trust this folder",
        "  No, exit",
        "",
        NAVIGATE,
    ]


def question_dialog(kind: str, target: str, width: int) -> list[str]:
    """Return the dialog for an `Ask` event."""
    if kind == "run_command":
        body = ["Requesting permission for:", f"   {target}", "", "Run this command?"]
    elif kind == "bypass":
        body = ["Requesting permission for:", f"   {target}", "", *_BYPASS]
    elif kind in ("read_file", "view_file"):
        body = [f"Read: {target}", "", "Allow access to this file?"]
    elif kind in ("write_file", "write_to_file"):
        body = [f"Create: {target}", "", "Allow creation of this file?"]
    elif kind == "question":
        body = [f"Question 1/1: {target}"]
    else:
        body = ["   1 +  new", "  shift+tab to auto-approve file edits", "Accept this file edit?"]
    rows = []
    for line in body:
        rows += split_line(line, width)
    return ["", "─" * width, "", *rows, "> 1. Yes", "  2. No, cancel", "", NAVIGATE]


def approval_card(call: str) -> list[str]:
    """Return the card that asks for approval of a subagent's call."""
    tool, _, _ = call.partition("(")
    rows = [f"self needs approval for {tool}", "", f"● {call}", "", "ctrl+k approve · alt+j manage"]
    return [f" ┃ {row}" for row in rows]
