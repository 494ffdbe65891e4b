"""What a transcript must show for a turn to be delivered."""

from collections.abc import Sequence
from typing import NamedTuple


class Expectation(NamedTuple):
    """What the transcript must show. Its fields are stored in the ledger by name."""

    request: str
    slug: str
    label: str
    report: str | None = None  # a headless question has no report and no marker
    earlier_request: int | None = None  # the latest request's step before we sent ours
    brief: str | None = None
    brief_sha256: str | None = None
    known_models: Sequence[str] = ()
    structured: bool = False  # the answer is print mode's structured output, not a reply
