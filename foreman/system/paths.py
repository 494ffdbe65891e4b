"""Where our files, agy's and the host foreman's are. HOME and the XDG variables move them all."""

import os
from pathlib import Path

from foreman.errors import usage_error

EXAMPLE_PROFILE = Path(__file__).parents[1] / "antigravity.example.json"
_OWNER_ONLY = 0o700
_GROUP_AND_OTHERS = 0o077


def absolute(path: str | Path = ".") -> str:
    """Return a user's path as an absolute one, with `~` expanded, or raise a usage error."""
    if not isinstance(path, str | os.PathLike) or not str(path) or "\0" in str(path):
        raise usage_error(f"{path!r} is not a path.", "Name a file or folder.")
    try:
        return os.path.abspath(os.path.expanduser(path))
    except FileNotFoundError:
        raise usage_error("The current directory no longer exists.", "Change to another.") from None


def _xdg(variable: str, default: str) -> Path:
    value = os.environ.get(variable, "")
    if os.path.isabs(value):
        return Path(value)
    return Path.home() / default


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
    """Return the path of our own config file."""
    return config_dir() / "config.json"


def host_config() -> Path:
    """Return the path of the host foreman's config file."""
    named = os.environ.get("FOREMAN_CONTEXT_CONFIG")
    if named:
        return Path(absolute(named))
    return config_home() / "foreman" / "config.json"


def config_in_use(explicit: str | Path | None = None) -> Path | None:
    """Return the config that applies: the one named, else ours, else the host foreman's."""
    if explicit:
        return Path(explicit)
    for path in (own_config(), host_config()):
        if path.exists():
            return path
    return None


def host_state() -> Path:
    """Return the path of the host foreman's state file."""
    path = os.environ.get("FOREMAN_CONTEXT_STATE") or state_home() / "foreman" / "state.json"
    # The host resolves symlinks before it names the files beside this one.
    return Path(os.path.realpath(absolute(path)))


def is_within(path: str | Path, folder: str | Path) -> bool:
    """Return whether `path` is `folder` or lies under it. Neither links nor `..` are resolved."""
    return f"{path}/".startswith(str(folder).rstrip("/") + "/")


def contains_home(folder: str) -> bool:
    """Return whether a folder is the home folder, or holds it."""
    return is_within(os.path.realpath(Path.home()), os.path.realpath(folder))


def checkout_of(folder: str) -> str | None:
    """Find the top of the git checkout that holds `folder`, without starting git."""
    for candidate in (Path(folder), *Path(folder).parents):
        if os.path.lexists(candidate / ".git"):
            return str(candidate)
    return None


def project_of(folder: str) -> str:
    """Return the checkout that holds `folder`, or else the folder itself."""
    return checkout_of(folder) or folder


def state_path(*parts: str) -> Path:
    """Return a path under the state directory, as agy's rules need it: with symlinks resolved."""
    return Path(os.path.realpath(state_dir()), *parts)


def agy_data() -> Path:
    """Return the folder where agy keeps its settings and conversations."""
    return Path.home() / ".gemini" / "antigravity-cli"


def agy_config() -> Path:
    """Return the folder where agy looks for its hooks and other shared configuration."""
    return Path.home() / ".gemini" / "config"


def state_folder(*parts: str) -> Path:
    """Return a folder under the state directory, creating it owner-only at every level."""
    folder = state_dir()
    folder.mkdir(mode=_OWNER_ONLY, parents=True, exist_ok=True)
    if folder.stat().st_mode & _GROUP_AND_OTHERS:
        folder.chmod(_OWNER_ONLY)
    for part in parts:
        folder /= part
        folder.mkdir(mode=_OWNER_ONLY, exist_ok=True)
    return state_path(*parts)
