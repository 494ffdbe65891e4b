"""Where things live. HOME and the XDG variables move all of it."""

import os
from pathlib import Path

from foreman.errors import usage_error

EXAMPLE_PROFILE = Path(__file__).parents[1] / "antigravity.example.json"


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


def cache_home() -> Path:
    return _xdg("XDG_CACHE_HOME", ".cache")


def data_dir() -> Path:
    return _xdg("XDG_DATA_HOME", ".local/share") / "agy-foreman"


def config_dir() -> Path:
    return config_home() / "agy-foreman"


def state_dir() -> Path:
    return state_home() / "agy-foreman"


def own_config() -> Path:
    return config_dir() / "config.json"


def host_config() -> Path:
    named = os.environ.get("FOREMAN_CONTEXT_CONFIG")
    return Path(absolute(named)) if named else config_home() / "foreman" / "config.json"


def config_in_use(explicit: str | Path | None = None) -> Path | None:
    """Give the config that applies: the one named, else ours, else the host foreman's."""
    if explicit:
        return Path(explicit)
    return next((path for path in (own_config(), host_config()) if path.exists()), None)


def host_state() -> Path:
    """The host foreman's state file. It resolves symlinks before it names the files beside it."""
    named = os.environ.get("FOREMAN_CONTEXT_STATE")
    return Path(os.path.realpath(absolute(named or state_home() / "foreman" / "state.json")))


def is_within(path: str | Path, folder: str | Path) -> bool:
    return f"{path}/".startswith(str(folder).rstrip("/") + "/")


def contains_home(folder: str) -> bool:
    """Whether a folder is the home folder, or holds it."""
    return is_within(os.path.realpath(Path.home()), os.path.realpath(folder))


def checkout_of(folder: str) -> str | None:
    """Find the top of the git checkout that holds `folder`, without starting git."""
    for candidate in (Path(folder), *Path(folder).parents):
        if os.path.lexists(candidate / ".git"):
            return str(candidate)
    return None


def project_of(folder: str) -> str:
    """The checkout that holds `folder`, or else the folder itself."""
    return checkout_of(folder) or folder


def state_path(*parts: str) -> Path:
    """A place under the state directory, as agy's rules need it: with symlinks resolved."""
    return Path(os.path.realpath(state_dir()), *parts)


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
    return state_path(*parts)
