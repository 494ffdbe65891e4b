"""Counting log entries by kind of error and by time. Every figure here is exact."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache

from foreman.recipes.cloud_debug.sources import Entry, part_of
from foreman.recipes.redaction import redacted

_VARYING = re.compile(
    r"(?i)\b(?:[\w.+-]{1,64}+@[\w.-]+|0x[0-9a-f]+|[0-9a-f-]{8,}|(?=[a-z]*+\d)\w{16,})\b|\d+"
)
_STATUS = re.compile(r"(?i)\b(?:HTTP|status|code|exit|signal|errno)\W{1,3}(\d{1,3})\b")
_MESSAGE_KEYS = ("message", "msg")
# Structured loggers keep the cause apart from a message that many errors share.
_CAUSE_KEYS = ("error", "err", "exception", "exc_info", "stack_trace", "stacktrace", "stack")
_TRACEBACK = "Traceback (most recent call last)"
_LISTED, _TRACED, _PERIODS = 15, 3, 12
_STEPS = (1, 5, 15, 60, 360, 1440, 10080)  # minutes


@dataclass
class Cluster:
    sample: str
    count: int = 0
    first: datetime | None = None
    last: datetime | None = None

    @property
    def label(self) -> str:
        return _headline(redacted(self.sample))[:160]


def _message(entry: Entry) -> str:
    if isinstance(text := entry.get("textPayload"), str) and text.strip():
        return text
    payload = part_of(entry, "jsonPayload") or part_of(part_of(entry, "protoPayload"), "status")
    said, causes = _texts(payload, _MESSAGE_KEYS), _texts(payload, _CAUSE_KEYS)
    if said and causes:
        said.insert(0, f"{_headline(said[0])}: {_headline(causes[0])}")
    if said or causes:
        return "\n".join([*said, *causes])
    if not payload and (status := part_of(entry, "httpRequest").get("status")):
        return f"HTTP {status}"
    return _as_json(payload or entry)


def _texts(payload: Entry, keys: Iterable[str]) -> list[str]:
    return [_as_text(payload[key]) for key in keys if payload.get(key)]


def _as_text(value: object) -> str:
    if isinstance(value, dict) and (parts := _texts(value, (*_MESSAGE_KEYS, "stack"))):
        return "\n".join(parts)
    return value if isinstance(value, str) else _as_json(value)


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def _headline(message: str) -> str:
    """Give the line that names the error: the one after a Python traceback, or else the first."""
    message = message.strip()
    if message.startswith(_TRACEBACK):
        _, *frames = message.rpartition(_TRACEBACK)[2].split("\n")
        return next((line.strip() for line in frames if line[:1].strip()), _TRACEBACK)
    first, _, rest = message.partition("\n")
    if rest.startswith(_TRACEBACK) and not first.endswith(cause := _headline(rest)):
        return f"{first.strip()}: {cause}"
    return first.strip()


@lru_cache(maxsize=4096)
def _signature(headline: str) -> tuple[str, ...]:
    """Drop the numbers and ids that differ between two errors of one kind."""
    return _VARYING.sub("#", headline), *_STATUS.findall(headline)


def _moment(entry: Entry) -> datetime | None:
    try:
        moment = datetime.fromisoformat(entry["timestamp"])
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (KeyError, TypeError, ValueError, OverflowError):
        return None


def _shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}\n[…]\n{text[-most // 2 :]}"


def _spelt(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S}" if moment else "unknown"


class Tally:
    def __init__(self, entries: Iterable[Entry]) -> None:
        clusters: dict[tuple[str, ...], Cluster] = {}
        self._minutes: Counter[int] = Counter()
        for entry in entries:
            message = _message(entry)
            key = _signature(_headline(message)[:300])
            cluster = clusters.get(key) or clusters.setdefault(key, Cluster(message))
            cluster.count += 1
            if moment := _moment(entry):
                cluster.first = min(cluster.first or moment, moment)
                cluster.last = max(cluster.last or moment, moment)
                self._minutes[int(moment.timestamp() // 60)] += 1
        self.clusters = sorted(clusters.values(), key=lambda cluster: -cluster.count)
        self.total = sum(cluster.count for cluster in self.clusters)

    def markdown(self) -> str:
        """Write the three sections that need no model, with credentials removed."""
        sections = {
            "Error clusters": self._cluster_lines(),
            "Stack traces": self._trace_lines(),
            "Time distribution": self._time_lines(),
        }
        return "\n\n".join(f"## {title}\n\n" + "\n".join(sections[title]) for title in sections)

    def _cluster_lines(self) -> Iterator[str]:
        yield f"Entries: {self.total:,}. Clusters: {len(self.clusters):,}. Times are UTC.\n"
        for number, cluster in enumerate(self.clusters[:_LISTED], start=1):
            seen = f"first {_spelt(cluster.first)}, last {_spelt(cluster.last)}"
            yield f"{number}. {cluster.count:,} × {cluster.label} ({seen})"
        if rest := self.clusters[_LISTED:]:
            yield f"\nThe other {len(rest):,} clusters hold {sum(one.count for one in rest):,}."

    def _trace_lines(self) -> Iterator[str]:
        for number, cluster in enumerate(self.clusters[:_TRACED], start=1):
            yield f"Cluster {number}:\n"
            # Redact before cutting: half a credential has lost the shape that it is known by.
            sample = _shortened(redacted(cluster.sample), 1500)
            yield from (f"    {line}" for line in sample.strip().splitlines())
            yield ""

    def _time_lines(self) -> Iterator[str]:
        span = max(self._minutes, default=0) - min(self._minutes, default=0)
        step = next((step for step in _STEPS if span < step * _PERIODS), span // _PERIODS + 1)
        periods: Counter[int] = Counter()
        for minute, count in self._minutes.items():
            periods[minute - minute % step] += count
        for start in sorted(periods):
            began = datetime.fromtimestamp(max(start, 0) * 60, UTC)
            yield f"- {began:%Y-%m-%d %H:%M}, {step} min: {periods[start]:,}"
        if undated := self.total - periods.total():
            yield f"- no timestamp: {undated:,}"
