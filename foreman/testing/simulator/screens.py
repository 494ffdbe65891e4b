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


def asking(action: str, target: str, width: int) -> list[str]:
    body = {
        "command": ["Requesting permission for:", f"   {target}", "", "Run this command?"],
        "read_file": [f"Read: {target}", "", "Allow access to this file?"],
        "write_file": [f"Create: {target}", "", "Allow creation of this file?"],
        "question": [f"Question 1/1: {target}"],
    }[action]
    rows = [row[at : at + width] for row in body for at in range(0, len(row) or 1, width)]
    return ["", "─" * width, "", *rows, "> 1. Yes", "  2. No, cancel", "", NAVIGATE]
