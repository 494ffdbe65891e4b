"""What installing a Python project leaves among its sources, and when that goes stale."""

import os
import re
from collections.abc import Sequence

from foreman.checks import relocation
from foreman.checks.ecosystems.base import (
    InstalledCheckout,
    folders_above,
    list_folder,
    read_manifest,
)
from foreman.system import credentials, trees

_COMPILED_FILE = r".*\.(?:so(?:\.\d+)*|dylib)"
_VERSION_FILE = r"\w*version\w*\.pyi?|__about__\.py"
_GENERATED_NOTICE = r"(?i)generated|do not edit"
_PRIVATE_NAME = r"(?i)secret|credential|local|settings|passw|token|key"
_NATIVE_SOURCE = (
    r".*\.(?:[ch](?:c|h|pp|xx)?|inc|px[di]|pyx|rs|f\d*|cu|i|in|mm?|cmake|build|zig|go)"
    r"|CMakeLists\.txt|Makefile|Cargo\.(?:toml|lock)"
)
_GENERATOR_INPUT = (
    r"\.(?:g4|lark|y|l|fbs|capnp|thrift|graphql|xsd|ui|qrc|in|j2|tmpl)$|(?:^|/)(?:code)?gen\w*\.py$"
)
_BUILD_HOOKS = ("setup.py", "hatch_build.py", "pdm_build.py", "build.py")
_HEADER_LENGTH = 400  # how much of a file may say that it was generated, and from what


def built_files(source: InstalledCheckout, environments: Sequence[str]) -> list[str]:
    """List the ignored files, outside the environments, that a build made.

    Other ignored Python files are the user's own, such as local settings, and stay behind.
    """
    environment_prefixes = tuple(f"{folder}/" for folder in environments)
    built = []
    for path in source.others.ignored:
        if not path.startswith(environment_prefixes) and _is_built(source.top, path):
            built.append(path)
    return built


def _is_built(top: str, path: str) -> bool:
    name = os.path.basename(path)
    if _is_metadata(name) or _is_compiled(name):
        return True
    if not name.endswith((".py", ".pyi")):
        return False
    if re.search(_PRIVATE_NAME, name):
        return False
    text = _read_script(top, path)
    if re.search(_GENERATED_NOTICE, text[:_HEADER_LENGTH]):
        return True
    return name.startswith("_") and not credentials.has_credentials(text)


def _read_script(top: str, path: str) -> str:
    return relocation.read_script(os.path.join(top, path)) or ""


def _is_metadata(name: str) -> bool:
    return name.endswith(".egg-info") or re.fullmatch(_VERSION_FILE, name) is not None


def _is_compiled(name: str) -> bool:
    return re.fullmatch(_COMPILED_FILE, name) is not None


def _module_name(path: str) -> str:
    """Return a file's name up to its first dot, which also drops a tag such as `.cpython-312`."""
    name, _, _ = os.path.basename(path).partition(".")
    return name


def is_native_source(path: str) -> bool:
    """Return whether a compiled extension may be built from this file."""
    return re.fullmatch(_NATIVE_SOURCE, os.path.basename(path)) is not None


def stale_files(built: Sequence[str], changed: Sequence[str], top: str) -> list[str]:
    """List the built files that may have been made from the changed ones.

    No build says what it read, so this errs towards building again.
    """
    stale = []
    for path in built:
        name = os.path.basename(path)
        if _is_metadata(name):
            continue
        if _is_compiled(name):
            is_stale = any(_may_be_compiled_from(name, edited, top) for edited in changed)
        else:
            is_stale = _may_be_generated_from(path, changed, top)
        if is_stale:
            stale.append(path)
    return stale


def _may_be_compiled_from(extension: str, path: str, top: str) -> bool:
    if not path.endswith(".py"):
        return is_native_source(path)
    # Cython and mypyc compile a module under its own name.
    if _module_name(extension) == os.path.basename(path).removesuffix(".py"):
        return True
    if "__mypyc" in extension:
        return True
    return not _is_package_module(path, top)  # a script outside a package may be a generator


def _is_package_module(path: str, top: str) -> bool:
    if not path.endswith(".py"):
        return False
    return os.path.exists(os.path.join(top, os.path.dirname(path), "__init__.py"))


def _is_made_by_build_hook(built: str, top: str) -> bool:
    module = _module_name(built)
    for folder in folders_above(built):
        for hook in _BUILD_HOOKS:
            if module in read_manifest(top, folder, hook):
                return True
    return False


def _may_be_generated_from(built: str, changed: Sequence[str], top: str) -> bool:
    if "_pb2" in built:
        return any(path.endswith(".proto") for path in changed)
    if _is_made_by_build_hook(built, top):
        return not all(_is_package_module(path, top) for path in changed)

    header = _read_script(top, built)[:_HEADER_LENGTH]
    names_in_header = re.findall(r"[\w.-]*\w", header)
    folder = os.path.dirname(built)
    for path in changed:
        is_in_same_subfolder = folder != "" and os.path.dirname(path) == folder
        if is_in_same_subfolder and not path.endswith(".py"):
            return True
        if os.path.basename(path) in names_in_header:
            return True
        if re.search(_GENERATOR_INPUT, path):
            return True
    return False


def remove_bytecode(top: str, changed: Sequence[str]) -> None:
    """Delete the cached bytecode of the changed modules.

    Python would trust it if the source has the same size and was written in the same second.
    """
    modules_by_cache: dict[str, set[str]] = {}
    for path in changed:
        if path.endswith(".py"):
            folder, module = os.path.split(path.removesuffix(".py"))
            cache = os.path.join(top, folder, "__pycache__")
            modules_by_cache.setdefault(cache, set()).add(module)

    for cache, modules in modules_by_cache.items():
        for name in list_folder(cache):
            bytecode = os.path.join(cache, name)
            if _module_name(name) in modules and trees.stays_inside(bytecode, top):
                trees.remove(bytecode)
