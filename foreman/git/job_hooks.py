"""The git hooks that we put in a job's git directory, and the log that one of them writes.

git runs none of them where `core.hooksPath` is set.
"""

import re
from typing import NamedTuple

from foreman.git.bases import UNCOMMITTED_SUBJECT
from foreman.git.command import SNAPSHOT_AUTHOR
from foreman.git.formats import OBJECT_ID

CONFLICT_LOG = "agy-foreman-conflicts"
CLEARED_LOG = "\0"  # one empty entry, which still shows that the hook works
_SIDE_OF_CONFLICT = rf"(?s)\d+ (?P<blob>{OBJECT_ID}) [23]\t(?P<path>.+)"  # stage 1 is the base

# The worker's own history may begin with the user's uncommitted files.
_PRE_PUSH_HOOK = f"""#!/bin/sh
while read -r _ commit _; do
    found=$(git log -1 --format=%H -F --author={SNAPSHOT_AUTHOR} --grep='{UNCOMMITTED_SUBJECT}' \\
        "$commit" -- 2>/dev/null)
    if [ -n "$found" ]; then
        echo "This would push files that the user has not committed. Leave the push to them." >&2
        exit 1
    fi
done
"""
# The index soon forgets a conflict, so this copies each one to the log.
_POST_INDEX_CHANGE_HOOK = f"""#!/bin/sh
exec 2>/dev/null
log="${{0%/hooks/*}}/{CONFLICT_LOG}"
git ls-files -z --unmerged >> "$log"
if [ -s "$log" ]; then
    LC_ALL=C sort -zu -o "$log" "$log"
fi
"""
SCRIPTS = {"pre-push": _PRE_PUSH_HOOK, "post-index-change": _POST_INDEX_CHANGE_HOOK}


class ConflictLog(NamedTuple):
    """The conflicts that the hook has recorded."""

    sides: dict[str, set[str]]  # the blobs that were in conflict, by path
    has_seen_any: bool  # stays true once the log is cleared


def parse_conflict_log(text: str) -> ConflictLog:
    sides: dict[str, set[str]] = {}
    for entry in text.split("\0"):
        side = re.fullmatch(_SIDE_OF_CONFLICT, entry)
        if side:
            sides.setdefault(side["path"], set()).add(side["blob"])
    return ConflictLog(sides, has_seen_any=bool(text))
