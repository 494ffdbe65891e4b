"""How many tests a check says that it ran, read from the summary at the end of its output."""

import re
from typing import NamedTuple

from foreman.model.details import CheckOutcome

_COLOUR = r"\x1b\[[\d;]*m"
# The count comes first (pytest, jest, vitest, mocha, cargo) or last (unittest, `node --test`).
# go prints a line for each test, which an empty group stands for.
_FAILED = r"(?m)\b(\d+) fail(?:ed|ing)\b|(?:\bfailures=|^[#ℹ] fail )(\d+)|^\s*--- FAIL()"
_ERRORS = r"\b(\d+) errors?\b|\berrors=(\d+)"
_SKIPPED = r"(?m)\b(\d+) (?:skipped|pending)\b|(?:\bskipped=|^[#ℹ] skipped )(\d+)|^\s*--- SKIP()"
_PASSED = r"(?m)\b(\d+) pass(?:ed|ing)\b|^[#ℹ] pass (\d+)"
_MAX_DIGITS = 9  # a check may print any number, and int() refuses a very long one


class RunSummary(NamedTuple):
    """Whether one run of a check succeeded, and its counts of tests."""

    succeeded: bool
    passed: int
    failed: int
    errors: int
    skipped: int

    @classmethod
    def parse(cls, outcome: CheckOutcome) -> "RunSummary":
        """Read the counts from a check's output. A count that it doesn't print is 0."""
        output = re.sub(_COLOUR, "", outcome["tail"])
        return cls(
            succeeded=outcome["exit"] == 0,
            passed=_sum_counts(_PASSED, output),
            failed=_sum_counts(_FAILED, output),
            errors=_sum_counts(_ERRORS, output),
            skipped=_sum_counts(_SKIPPED, output),
        )

    @property
    def is_flawless(self) -> bool:
        """Whether the check succeeded and skipped nothing."""
        return self.succeeded and not self.skipped

    @property
    def ran_tests(self) -> bool:
        return self.passed > 0 or self.failed > 0

    def fails_more_than(self, other: "RunSummary") -> bool:
        """Return whether this run failed, and did so in more ways than another."""
        if self.succeeded:
            return False
        if other.succeeded:
            return True
        if self.errors > other.errors:
            return True
        if other.ran_tests and not self.ran_tests:
            return True
        return self.failed > other.failed and self.passed <= other.passed

    def is_worse_than(self, other: "RunSummary") -> bool:
        """Return whether this run failed or skipped more than another."""
        return self.fails_more_than(other) or self.skipped > other.skipped


def _sum_counts(pattern: str, output: str) -> int:
    total = 0
    for groups in re.findall(pattern, output):
        digits = "".join(groups)  # only one group of a pattern matches
        if digits:
            total += int(digits[:_MAX_DIGITS])
        else:
            total += 1
    return total
