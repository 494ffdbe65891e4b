"""The typed result of `cost`."""

from typing import Literal, NotRequired, TypedDict

Grouping = Literal["assignment", "model", "day"]
TokenKind = Literal["input", "output", "cache_read", "cache_write"]
TOKEN_KINDS: tuple[TokenKind, ...] = ("input", "output", "cache_read", "cache_write")


class CostRow(TypedDict):
    """The tokens of one assignment, model or day, and their list price.

    `usd` is None if any part is unpriced; `known_usd` adds up the rest.
    """

    assignment: NotRequired[str]
    model: NotRequired[str]
    day: NotRequired[str]
    count: int
    input: int
    output: int
    cache_read: int
    cache_write: int
    known_usd: float
    unpriced: int
    usd: float | None


class Cost(TypedDict):
    """A row for each group, and their total."""

    by: Grouping
    rows: list[CostRow]
    total: CostRow
