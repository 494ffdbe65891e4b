"""Put into a folder what git does not: dependencies, built files and the included files."""

from collections.abc import Sequence

from foreman.checks import relocation
from foreman.checks.ecosystems import ECOSYSTEMS
from foreman.checks.ecosystems.base import Dependencies, InstalledCheckout
from foreman.checks.layout import Layout
from foreman.checks.project import Folder, Project
from foreman.checks.ready_folder import ReadyFolder
from foreman.git import worktree_include
from foreman.system import trees


def find_dependencies(
    project: Project, users_source: InstalledCheckout, tree: str
) -> list[Dependencies]:
    """Return the dependencies, in every language, that the manifests in `tree` declare."""
    found: list[Dependencies] = []
    for ecosystem in ECOSYSTEMS:
        found += ecosystem.find(project, users_source, tree)
    return found


def provide(
    dependencies: Dependencies,
    source: InstalledCheckout,
    changed: Sequence[str],
    folder: Folder,
    layout: Layout,
) -> None:
    """Put the dependencies of `source` into a folder, and those of its builds that are not stale.

    `changed` lists the paths in which the folder differs from what they were installed for.
    """
    dependencies.provide(source, folder, layout)
    if _has_private_downloads(source):
        # Open the whole folder: a worker's code could have re-pointed any link below it.
        layout.readable.append(str(source.aside))
    else:
        layout.readable += layout.stores.values()
    if folder.top == dependencies.project.top:
        return

    stale = dependencies.stale_files(source, changed)
    for name in dependencies.built_files(source):
        if not relocation.can_place(folder.top, name):
            continue
        layout.built.append(name)
        if name not in stale and trees.stays_inside(f"{source.top}/{name}", source.top):
            relocation.copy_generated(source.top, folder.top, name)


def _has_private_downloads(source: InstalledCheckout) -> bool:
    """Return whether an install downloaded into its own folder, and not into a shared cache."""
    if not source.aside or not source.downloads:
        return False
    return source.downloads.is_relative_to(source.aside)


def copy_included_files(included: Sequence[str], ready: ReadyFolder) -> list[str]:
    """Copy the files of `.worktreeinclude` that are no dependency or build, and list them."""
    provided = [*ready.layout.placed, *ready.layout.built]
    provided_prefixes = tuple(f"{path}/" for path in provided)
    wanted = [path for path in included if not f"{path}/".startswith(provided_prefixes)]
    worktree_include.copy_files(ready.project.top, ready.folder.top, wanted)
    return wanted
