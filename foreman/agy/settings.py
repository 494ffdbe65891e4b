"""The user's agy settings, which are only read, and the folders that they trust."""

import os
from pathlib import Path

from foreman import files
from foreman.antigravity_native.settings import SavedSettings
from foreman.system import paths


def read_saved() -> SavedSettings:
    """Read the user's settings.json, which may be absent."""
    return SavedSettings(files.read_optional_object(paths.agy_data() / "settings.json"))


def trusts(saved: SavedSettings, folder: str) -> bool:
    """Return whether the user trusts this folder, or the repository of which it is a worktree."""
    trusted = {os.path.realpath(path) for path in saved.trusted}
    if os.path.realpath(folder) in trusted:
        return True
    top = paths.checkout_of(folder)
    if not top:
        return False
    main = paths.main_checkout(Path(top))
    if main is None:
        return False
    if str(main) in trusted:
        return True
    same_folder_in_main = main / Path(folder).relative_to(top)
    return str(same_folder_in_main) in trusted
