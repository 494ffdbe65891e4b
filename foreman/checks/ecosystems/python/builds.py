"""What installing a Python project leaves among its sources, and when that goes stale."""

import os
import re
from collections.abc import Sequence

from foreman import trees
from foreman.checks import relocation
from foreman.checks.ecosystems.base import Source, is_test_or_prose, listing

_COMPILED = re.compile(r".*\.(?:so(?:\.\d+)*|dylib)")
_VERSION_FILE = re.compile(r"\w*version\w*\.pyi?|__about__\.py")
_SAYS_GENERATED = re.compile(r"(?i)generated|do not edit")
_SAYS_SECRET = re.compile(r"(?i)secret|credential|local|settings|passw|token|key")
_NATIVE_SOURCE = re.compile(
    r".*\.(?:[ch](?:c|h|pp|xx)?|inc|px[di]|pyx|rs|f\d*|cu|i|in|mm?|cmake|build|zig|go)"
    r"|CMakeLists\.txt|Makefile|Cargo\.(?:toml|lock)"
)
_HEADING_CHARACTERS = 400


def built_files(source: Source, environments: Sequence[str]) -> list[str]:
    """Other ignored Python files are the user's own, such as local settings, and stay behind."""
    inside_environments = tuple(f"{folder}/" for folder in environments)
    ignored = [path for path in source.others.ignored if not path.startswith(inside_environments)]
    return [path for path in ignored if _is_built(source.top, path)]


def _is_built(top: str, path: str) -> bool:
    name = os.path.basename(path)
    if name.endswith(".egg-info") or _COMPILED.fullmatch(name) or _VERSION_FILE.fullmatch(name):
        return True
    if not name.endswith((".py", ".pyi")) or _SAYS_SECRET.search(name):
        return False
    heading = (relocation.read_script(os.path.join(top, path)) or "")[:_HEADING_CHARACTERS]
    return name.startswith("_") or _SAYS_GENERATED.search(heading) is not None


def stale_files(built: Sequence[str], changed: Sequence[str], top: str) -> list[str]:
    inputs = [path for path in changed if not is_test_or_prose(path)]
    return [path for path in built if any(_may_be_made_from(path, one, top) for one in inputs)]


def _may_be_made_from(built: str, changed: str, top: str) -> bool:
    """No build says what it read, so this errs towards building again."""
    name = os.path.basename(built)
    if name.endswith(".egg-info") or _VERSION_FILE.fullmatch(name):
        return False
    if "_pb2" in name:
        return changed.endswith(".proto")
    if not changed.endswith(".py"):
        is_native = _NATIVE_SOURCE.fullmatch(os.path.basename(changed)) is not None
        return is_native or not _COMPILED.fullmatch(name)
    # Cython and mypyc compile a module under its own name. Outside a package it may be a generator.
    is_its_module = name.partition(".")[0] == os.path.basename(changed).removesuffix(".py")
    in_package = os.path.exists(os.path.join(top, os.path.dirname(changed), "__init__.py"))
    return is_its_module or not in_package or "__mypyc" in name


def remove_bytecode(top: str, changed: Sequence[str]) -> None:
    """Python trusts it if the source has the same size and was written in the same second."""
    modules: dict[str, set[str]] = {}
    for path in changed:
        if path.endswith(".py"):
            folder, name = os.path.split(path.removesuffix(".py"))
            modules.setdefault(os.path.join(top, folder, "__pycache__"), set()).add(name)
    for cache, names in modules.items():
        for compiled in listing(cache):
            path = os.path.join(cache, compiled)
            if compiled.partition(".")[0] in names and trees.stays_inside(path, top):
                trees.remove(path)
