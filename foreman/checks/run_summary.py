"""How many tests a check says that it ran, read from the summary at the end of its output."""

import re
from typing import NamedTuple

from foreman.model.details import CheckOutcome

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
# The count comes first (pytest, jest, vitest, mocha, cargo) or last (unittest, `node --test`).
# go prints a line for each test.
_FAILED = re.compile(
    r"(?m)\b(\d+) fail(?:ed|ing)\b|(?:\bfailures=|^[#ℹ] fail )(\d+)|^\s*--- FAIL()"
)
_BROKEN = re.compile(r"\b(\d+) errors?\b|\berrors=(\d+)")
_SKIPPED = re.compile(
    r"(?m)\b(\d+) (?:skipped|pending)\b|(?:\bskipped=|^[#ℹ] skipped )(\d+)|^\s*--- SKIP()"
)
_PASSED = re.compile(r"(?m)\b(\d+) pass(?:ed|ing)\b|^[#ℹ] pass (\d+)")


class RunSummary(NamedTuple):
    succeeded: bool
    passed: int
    failed: int
    broken: int
    skipped: int

    @classmethod
    def parse(cls, outcome: CheckOutcome) -> "RunSummary":
        output = _COLOUR.sub("", outcome["tail"])
        return cls(
            succeeded=outcome["exit"] == 0,
            passed=_total(_PASSED, output),
            failed=_total(_FAILED, output),
            broken=_total(_BROKEN, output),
            skipped=_total(_SKIPPED, output),
        )

    @property
    def is_flawless(self) -> bool:
        return self.succeeded and not self.skipped

    @property
    def ran_tests(self) -> bool:
        return bool(self.passed or self.failed)

    def fails_more_than(self, other: "RunSummary") -> bool:
        if self.succeeded:
            return False
        if other.succeeded or self.broken > other.broken:
            return True
        if other.ran_tests and not self.ran_tests:
            return True
        return self.failed > other.failed and self.passed <= other.passed

    def is_worse_than(self, other: "RunSummary") -> bool:
        return self.fails_more_than(other) or self.skipped > other.skipped


def _total(pattern: re.Pattern[str], output: str) -> int:
    return sum(int("".join(groups)[:9] or 1) for groups in pattern.findall(output))
