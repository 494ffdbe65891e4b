"""The simulated agy's dialogs."""

NAVIGATE = "  ↑/↓ Navigate · enter Confirm"
_WELCOME = " Welcome to the Antigravity CLI. You are currently not signed in."
SPLASH = ["", "     ▄▀▀▄", "", _WELCOME, "", " ⣷  Signing in..."]
STARTING = {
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
    """A seasonal theme draws motifs into the composer's rules, each rule in its own phase."""
    segments = (_MOTIFS[(at + phase) % 3].rjust(23 + 10 * phase, "─") for at in range(width))
    return "".join(segment.ljust(40, "─") for segment in segments)[:width]


def trust(folder: str) -> list[str]:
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


def asking(tool: str, target: str, width: int) -> list[str]:
    if tool == "run_command":
        body = ["Requesting permission for:", f"   {target}", "", "Run this command?"]
    elif tool == "bypass":
        body = ["Requesting permission for:", f"   {target}", "", *_BYPASS]
    elif tool in ("read_file", "view_file"):
        body = [f"Read: {target}", "", "Allow access to this file?"]
    elif tool in ("write_file", "write_to_file"):
        body = [f"Create: {target}", "", "Allow creation of this file?"]
    elif tool == "question":
        body = [f"Question 1/1: {target}"]
    else:
        body = ["   1 +  new", "  shift+tab to auto-approve file edits", "Accept this file edit?"]
    rows = [row[at : at + width] for row in body for at in range(0, len(row) or 1, width)]
    return ["", "─" * width, "", *rows, "> 1. Yes", "  2. No, cancel", "", NAVIGATE]


def approval_card(call: str) -> list[str]:
    tool = call.partition("(")[0]
    rows = [f"self needs approval for {tool}", "", f"● {call}", "", "ctrl+k approve · alt+j manage"]
    return [f" ┃ {row}" for row in rows]
