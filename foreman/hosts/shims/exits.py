"""How our exit statuses become another command's. `foreman.errors` says what ours mean."""

from collections.abc import Mapping
from typing import NamedTuple

from foreman.errors import EXIT_CANCELLED


class Exit(NamedTuple):
    """How the original command ends."""

    status: int
    label: str = ""  # the original's own word for this kind of failure


class ExitTable(NamedTuple):
    """One command's exits. An entry for our error code outranks one for our exit status."""

    by_code: Mapping[str, Exit] = {}
    by_our_status: Mapping[int, Exit] = {}
    other_failure: Exit | None = None  # None passes our own status on

    def lookup(self, our_status: int, code: str | None = None) -> Exit:
        """Return the original's exit for one of our outcomes."""
        if code and code in self.by_code:
            return self.by_code[code]
        if our_status in self.by_our_status:
            return self.by_our_status[our_status]
        is_failure = our_status not in (0, EXIT_CANCELLED)
        if is_failure and self.other_failure:
            return self.other_failure
        return Exit(our_status)


# The commands of yuting0624/antigravity-for-claude-code.
DELEGATE = ExitTable(
    by_our_status={
        3: Exit(3),
        10: Exit(10, "QUOTA_EXHAUSTED"),
        11: Exit(11, "AUTH_REQUIRED"),
        12: Exit(12, "TIMEOUT"),
        13: Exit(13, "AGY_MISSING"),
        14: Exit(14, "MODEL_UNAVAILABLE"),
        15: Exit(15, "PERMISSION_DENIED"),
    },
    other_failure=Exit(2, "AGY_FAILED"),
)
MEDIA = ExitTable(
    by_code={
        "usage_error": Exit(1),
        "tool_failed": Exit(1),
        "not_found": Exit(4),
        "unsupported_format": Exit(5),
        "tool_missing": Exit(5),
    },
    by_our_status=DELEGATE.by_our_status,
    other_failure=DELEGATE.other_failure,
)
HANDOFF = ExitTable(
    by_code={
        "check_unrunnable": Exit(1),
        "check_failed": Exit(4),
        "nothing_changed": Exit(4),
        "protected_changed": Exit(6),
        "wrote_outside": Exit(6),
    },
    by_our_status={status: DELEGATE.by_our_status[status] for status in (10, 11, 12, 13)},
    other_failure=Exit(2),
)
CLOUD_DEBUG = ExitTable(
    by_code={
        "usage_error": Exit(1),
        "tool_failed": Exit(2),
        "logs_denied": Exit(3),
        "tool_missing": Exit(4),
    },
    other_failure=Exit(5),
)
MIGRATE = ExitTable(
    by_code={
        "migration_failed": Exit(17),
        "not_found": Exit(18),
        "tool_missing": Exit(18),
    },
    other_failure=Exit(1),
)

# The commands of davdittrich/delegate-agy, to which quota and sign-in are kinds of "no output".
BRIDGE = ExitTable(
    by_our_status={
        3: Exit(3, "empty_output"),
        10: Exit(3, "quota"),
        11: Exit(3, "auth"),
        12: Exit(124),
        13: Exit(2),
        14: Exit(2),
    }
)
