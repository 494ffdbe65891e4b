"""A batch's record, and the settings that say how it runs."""

from typing import NamedTuple

from foreman.errors import usage_error

DEFAULT_JOBS = 4


class BatchSettings(NamedTuple):
    """How a batch runs. Its fields are stored by name."""

    jobs: int = DEFAULT_JOBS
    wait_for_quota: bool = False
    shared_folder: bool = False
    reserve: float | None = None
    notify: str | None = None
    # These two hold for one run only.
    follow_up: bool = False
    resuming: bool = False

    def validate(self) -> None:
        """Raise a usage error if a program gave a value of the wrong type or range."""
        if type(self.jobs) is not int or self.jobs < 1:
            raise usage_error("--jobs must be a whole number, at least 1.")
        if self.reserve is not None and not _is_percentage(self.reserve):
            raise usage_error("--reserve is a percentage.", "Give a number from 0 to 100.")
        for switch in (self.wait_for_quota, self.shared_folder, self.follow_up):
            if type(switch) is not bool:
                raise usage_error("A batch's switches take true or false, without quotes.")


def _is_percentage(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value <= 100


class BatchRecord(NamedTuple):
    """One batch. Each of its lines is a Job."""

    id: str
    name: str
    source: str  # its file's path, or what stands for piped or listed lines
    folder: str
    created: float = 0.0
    settings: BatchSettings = BatchSettings()
    asleep_until: float | None = None
    asleep_for: str | None = None  # the reason, in words
    cancel_asked: bool = False
