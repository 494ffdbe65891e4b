"""Forgetting old, settled work."""

import shutil
import time
from contextlib import suppress

from foreman import durations, paths
from foreman.files import Lock
from foreman.ledger import Ledger
from foreman.work import worktree
from foreman.work.custody import folder_of
from foreman.work.launch import live_launches


def prune(older_than: float | str = "30d") -> list[str]:
    """Remove settled records with their briefs, logs and default reports; gives their ids.

    A record stays for as long as its worktree holds changes or is in use.
    """
    moment = time.time() - durations.seconds(older_than)
    with Ledger() as ledger:
        old = ledger.settled_before(moment)
        old_ids = {record.id for record in old}
        in_use = {record.cwd for record in ledger.listing() if record.id not in old_ids}
        removed = []
        for record in old:
            tree = record.evidence.get("worktree")
            if not tree or record.cwd in in_use or worktree.remove_if_unchanged(tree):
                ledger.delete(record.id)
                shutil.rmtree(folder_of(record.id), ignore_errors=True)
                removed.append(record.id)
        folders = list((paths.state_dir() / "launches").glob("*"))
        needed = {*live_launches(), *ledger.launches_in_use(), *(r.id for r in ledger.unsettled())}
        for folder in folders:
            if folder.name not in needed and (lock := Lock.attempt(folder)):
                with lock:
                    shutil.rmtree(folder, ignore_errors=True)
        for scratch in (paths.state_dir() / "scratch").glob("*"):
            with suppress(OSError):  # one that holds files stays
                if scratch.stat().st_mtime < moment and str(scratch.resolve()) not in in_use:
                    scratch.rmdir()
        for results in (paths.state_dir() / "batches").glob("*.jsonl"):
            if results.stat().st_mtime < moment and (lock := Lock.attempt(results)):
                with lock:
                    results.unlink()
    return removed
