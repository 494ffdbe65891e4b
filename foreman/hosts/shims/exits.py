"""How our exit statuses become another command's."""

from collections.abc import Mapping
from typing import NamedTuple

from foreman.errors import EXIT_CANCELLED


class Exit(NamedTuple):
    status: int
    label: str = ""  # the original's own word for this kind of failure


class ExitTable(NamedTuple):
    by_our_status: Mapping[int, Exit]
    otherwise: Exit | None = None  # None passes our own status on
    by_code: Mapping[str, Exit] = {}

    def of(self, our_status: int, code: str | None = None) -> Exit:
        if code and code in self.by_code:
            return self.by_code[code]
        if our_status in self.by_our_status:
            return self.by_our_status[our_status]
        if self.otherwise and our_status not in (0, EXIT_CANCELLED):
            return self.otherwise
        return Exit(our_status)


# Of yuting0624/antigravity-for-claude-code.
DELEGATE = ExitTable(
    {
        3: Exit(3),
        10: Exit(10, "QUOTA_EXHAUSTED"),
        11: Exit(11, "AUTH_REQUIRED"),
        12: Exit(12, "TIMEOUT"),
        13: Exit(13, "AGY_MISSING"),
        14: Exit(14, "MODEL_UNAVAILABLE"),
        15: Exit(15, "PERMISSION_DENIED"),
    },
    otherwise=Exit(2, "AGY_FAILED"),
)
MEDIA = DELEGATE._replace(
    by_code={
        **dict.fromkeys(("usage_error", "tool_failed"), Exit(1)),
        "not_found": Exit(4),
        **dict.fromkeys(("unsupported_format", "tool_missing"), Exit(5)),
    }
)
HANDOFF = ExitTable(
    {status: DELEGATE.by_our_status[status] for status in (10, 11, 12, 13)},
    otherwise=Exit(2),
    by_code={
        **dict.fromkeys(("check_failed", "nothing_changed"), Exit(4)),
        "check_unrunnable": Exit(1),
        **dict.fromkeys(("protected_changed", "wrote_outside"), Exit(6)),
    },
)
CLOUD_DEBUG = ExitTable(
    {},
    otherwise=Exit(5),
    by_code={
        "usage_error": Exit(1),
        "tool_failed": Exit(2),
        "logs_denied": Exit(3),
        "tool_missing": Exit(4),
    },
)
MIGRATE = ExitTable(
    {},
    otherwise=Exit(1),
    by_code={
        "migration_failed": Exit(17),
        **dict.fromkeys(("not_found", "tool_missing"), Exit(18)),
    },
)
# Of davdittrich/delegate-agy, to which quota and sign-in are kinds of "no output".
BRIDGE = ExitTable(
    {
        3: Exit(3, "empty_output"),
        10: Exit(3, "quota"),
        11: Exit(3, "auth"),
        12: Exit(124),
        13: Exit(2),
        14: Exit(2),
    }
)
