"""Where things live. HOME and the XDG variables move all of it."""

import os
from pathlib import Path

from foreman.errors import usage_error

EXAMPLE_PROFILE = Path(__file__).with_name("antigravity.example.json")


def absolute(path: str | Path = ".") -> str:
    if not isinstance(path, str | os.PathLike) or not str(path) or "\0" in str(path):
        raise usage_error(f"{path!r} is not a path.", "Name a file or folder.")
    try:
        return os.path.abspath(os.path.expanduser(path))
    except FileNotFoundError:
        raise usage_error("The current directory no longer exists.", "Change to another.") from None


def _xdg(variable: str, default: str) -> Path:
    value = os.environ.get(variable, "")
    return Path(value) if os.path.isabs(value) else Path.home() / default


def config_home() -> Path:
    return _xdg("XDG_CONFIG_HOME", ".config")


def state_home() -> Path:
    return _xdg("XDG_STATE_HOME", ".local/state")


def config_dir() -> Path:
    return config_home() / "agy-foreman"


def state_dir() -> Path:
    return state_home() / "agy-foreman"


def own_config() -> Path:
    return config_dir() / "config.json"


def host_config() -> Path:
    return config_home() / "foreman" / "config.json"


def host_state() -> Path:
    return state_home() / "foreman" / "state.json"


def agy_data() -> Path:
    return Path.home() / ".gemini" / "antigravity-cli"


def agy_config() -> Path:
    return Path.home() / ".gemini" / "config"


def state_folder(*parts: str) -> Path:
    """A folder under the state directory, made on demand and owner-only at every level."""
    folder = state_dir()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_mode & 0o077:
        folder.chmod(0o700)
    for part in parts:
        folder /= part
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder
