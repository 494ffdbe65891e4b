"""Where our files, agy's and the host foreman's are. HOME and the XDG variables move them all."""

import os
from contextlib import suppress
from pathlib import Path

from foreman import files
from foreman.errors import ForemanError, usage_error

EXAMPLE_PROFILE = Path(__file__).parents[1] / "antigravity.example.json"
_OWNER_ONLY = 0o700
_GROUP_AND_OTHERS = 0o077
_GIT_LINK = "gitdir: "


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


def root_of(folder: str) -> str:
    """Return the project that a folder belongs to. A repository's worktrees are one project."""
    top = project_of(folder)
    return str(main_checkout(Path(top)) or top)


def repository_of(folder: str) -> str:
    """Return the path that all the folders of one repository, and of no other, have in common."""
    root = root_of(folder)
    if os.path.lexists(os.path.join(root, ".git")):
        return root
    # A bare repository has no main checkout, and the folder around it may hold others.
    return str(_linked_repository(Path(project_of(folder))) or root)


def main_checkout(top: Path) -> Path | None:
    """Find the repository of which `top` is a job's worktree, or a linked one."""
    if top.parent == state_path("worktrees"):
        with suppress(ForemanError):
            return Path(_read_path(state_path("workspaces", top.name, "checkout")))
    repository = _linked_repository(top)
    if repository is None:
        return None
    return repository.parent


def _linked_repository(top: Path) -> Path | None:
    """Find the git directory of the repository that has `top` as a linked worktree."""
    git_file = top / ".git"
    try:
        link = _read_path(git_file).partition("\n")[0]
        if not link.startswith(_GIT_LINK):
            return None
        git_dir = (top / link.removeprefix(_GIT_LINK)).resolve()  # MAIN/.git/worktrees/NAME
        if git_dir.parent.name != "worktrees":
            return None
        link_back = git_dir / _read_path(git_dir / "gitdir").strip()
    except ForemanError:  # as when .git is a folder, or missing
        return None
    # Any folder can claim to be a worktree; only the repository can say that it is one.
    if link_back.resolve() != git_file.resolve():
        return None
    return git_dir.parents[1]


def _read_path(file: Path) -> str:
    """Read a file that holds a path, which need not be UTF-8."""
    return os.fsdecode(files.read_bytes(file))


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
