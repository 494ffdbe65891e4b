"""What installing a Python project leaves among its sources, and when that goes stale."""

import os
import re
from collections.abc import Sequence

from foreman.checks import relocation
from foreman.checks.ecosystems.base import Source, folders_above, listing, read_manifest
from foreman.system import credentials, trees

_COMPILED = re.compile(r".*\.(?:so(?:\.\d+)*|dylib)")
_VERSION_FILE = re.compile(r"\w*version\w*\.pyi?|__about__\.py")
_SAYS_GENERATED = re.compile(r"(?i)generated|do not edit")
_SAYS_SECRET = re.compile(r"(?i)secret|credential|local|settings|passw|token|key")
_NATIVE_SOURCE = re.compile(
    r".*\.(?:[ch](?:c|h|pp|xx)?|inc|px[di]|pyx|rs|f\d*|cu|i|in|mm?|cmake|build|zig|go)"
    r"|CMakeLists\.txt|Makefile|Cargo\.(?:toml|lock)"
)
_GENERATOR_INPUT = re.compile(
    r"\.(?:g4|lark|y|l|fbs|capnp|thrift|graphql|xsd|ui|qrc|in|j2|tmpl)$|(?:^|/)(?:code)?gen\w*\.py$"
)
_BUILD_HOOKS = ("setup.py", "hatch_build.py", "pdm_build.py", "build.py")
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
    text = relocation.read_script(os.path.join(top, path)) or ""
    if _SAYS_GENERATED.search(text[:_HEADING_CHARACTERS]):
        return True
    return name.startswith("_") and not credentials.has_credentials(text)


def is_native_source(path: str) -> bool:
    return _NATIVE_SOURCE.fullmatch(os.path.basename(path)) is not None


def stale_files(built: Sequence[str], inputs: Sequence[str], top: str) -> list[str]:
    """No build says what it read, so this errs towards building again."""
    stale = []
    for path in built:
        name = os.path.basename(path)
        if name.endswith(".egg-info") or _VERSION_FILE.fullmatch(name):
            continue
        if _COMPILED.fullmatch(name):
            is_stale = any(_may_be_compiled_from(name, one, top) for one in inputs)
        else:
            is_stale = _may_be_generated_from(path, inputs, top)
        if is_stale:
            stale.append(path)
    return stale


def _may_be_compiled_from(name: str, changed: str, top: str) -> bool:
    if not changed.endswith(".py"):
        return is_native_source(changed)
    # Cython and mypyc compile a module under its own name. Outside a package it may be a generator.
    is_its_module = name.partition(".")[0] == os.path.basename(changed).removesuffix(".py")
    return is_its_module or not _is_in_package(changed, top) or "__mypyc" in name


def _is_in_package(path: str, top: str) -> bool:
    return os.path.exists(os.path.join(top, os.path.dirname(path), "__init__.py"))


def _is_made_by_build_hook(built: str, top: str) -> bool:
    module = os.path.basename(built).partition(".")[0]
    folders = folders_above(built)
    return any(module in read_manifest(top, one, hook) for one in folders for hook in _BUILD_HOOKS)


def _may_be_generated_from(built: str, inputs: Sequence[str], top: str) -> bool:
    if "_pb2" in built:
        return any(path.endswith(".proto") for path in inputs)
    if _is_made_by_build_hook(built, top):
        return any(not path.endswith(".py") or not _is_in_package(path, top) for path in inputs)
    heading = (relocation.read_script(os.path.join(top, built)) or "")[:_HEADING_CHARACTERS]
    named = re.findall(r"[\w.-]*\w", heading)
    for path in inputs:
        is_beside = os.path.dirname(path) == os.path.dirname(built) != ""
        if is_beside and not path.endswith(".py"):
            return True
        if os.path.basename(path) in named or _GENERATOR_INPUT.search(path):
            return True
    return False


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
