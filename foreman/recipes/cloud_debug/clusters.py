"""Counting log entries by kind of error and by time. Every figure here is exact."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache

from foreman.recipes.cloud_debug.sources import LogEntry, get_object
from foreman.recipes.redaction import redacted

# What differs between two errors of one kind: addresses, ids and numbers.
_VARYING = re.compile(
    r"(?i)\b(?:[\w.+-]{1,64}+@[\w.-]+|0x[0-9a-f]+|[0-9a-f-]{8,}|(?=[a-z]*+\d)\w{16,})\b|\d+"
)
# The numbers that do tell two kinds of error apart.
_STATUS = re.compile(r"(?i)\b(?:HTTP|status|code|exit|signal|errno)\W{1,3}(\d{1,3})\b")
_MESSAGE_KEYS = ("message", "msg")
# Structured loggers keep the cause apart from a message that many errors share.
_CAUSE_KEYS = ("error", "err", "exception", "exc_info", "stack_trace", "stacktrace", "stack")
_TRACEBACK = "Traceback (most recent call last)"

_SIGNATURE_CHARACTERS = 300
_LABEL_CHARACTERS = 160
_SAMPLE_CHARACTERS = 1500
_LISTED_CLUSTERS = 15
_TRACED_CLUSTERS = 3
_MAX_PERIODS = 12
_PERIOD_MINUTES = (1, 5, 15, 60, 360, 1440, 10080)


@dataclass
class Cluster:
    """The entries of one kind of error. `sample` is the first one's message, not redacted."""

    sample: str
    count: int = 0
    first: datetime | None = None
    last: datetime | None = None

    @property
    def label(self) -> str:
        """One short line that names the error, with credentials removed."""
        return _headline(redacted(self.sample))[:_LABEL_CHARACTERS]


def _message(entry: LogEntry) -> str:
    """Return the text that best says what went wrong, from whichever payload the entry has."""
    text = entry.get("textPayload")
    if isinstance(text, str) and text.strip():
        return text

    payload = get_object(entry, "jsonPayload")
    if not payload:
        payload = get_object(get_object(entry, "protoPayload"), "status")
    if payload:
        return _structured_message(payload)

    status = get_object(entry, "httpRequest").get("status")
    if status:
        return f"HTTP {status}"
    return _as_json(entry)


def _structured_message(payload: LogEntry) -> str:
    messages = _texts_under(payload, _MESSAGE_KEYS)
    causes = _texts_under(payload, _CAUSE_KEYS)
    parts = messages + causes
    if not parts:
        return _as_json(payload)
    if messages and causes:
        parts.insert(0, f"{_headline(messages[0])}: {_headline(causes[0])}")
    return "\n".join(parts)


def _texts_under(payload: LogEntry, keys: Iterable[str]) -> list[str]:
    return [_as_text(payload[key]) for key in keys if payload.get(key)]


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        parts = _texts_under(value, (*_MESSAGE_KEYS, "stack"))
        if parts:
            return "\n".join(parts)
    return _as_json(value)


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def _headline(message: str) -> str:
    """Return the line that names the error: the one after a Python traceback, or else the first."""
    message = message.strip()
    if message.startswith(_TRACEBACK):
        return _exception_line(message)
    first_line, _, rest = message.partition("\n")
    if rest.startswith(_TRACEBACK):
        cause = _headline(rest)
        if not first_line.endswith(cause):
            return f"{first_line.strip()}: {cause}"
    return first_line.strip()


def _exception_line(traceback: str) -> str:
    """Return the first line that is not indented in the last traceback of a chain."""
    _, _, last_traceback = traceback.rpartition(_TRACEBACK)
    _, *lines = last_traceback.split("\n")
    for line in lines:
        if line and not line[0].isspace():
            return line.strip()
    return _TRACEBACK


@lru_cache(maxsize=4096)
def _signature(headline: str) -> tuple[str, ...]:
    """Return a key that is the same for two errors of one kind."""
    return _VARYING.sub("#", headline), *_STATUS.findall(headline)


def _timestamp(entry: LogEntry) -> datetime | None:
    try:
        timestamp = datetime.fromisoformat(entry["timestamp"])
        if timestamp.tzinfo is None:
            return timestamp.replace(tzinfo=UTC)
        return timestamp.astimezone(UTC)
    except (KeyError, TypeError, ValueError, OverflowError):
        return None


def _cut_middle(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[…]\n{text[-half:]}"


def _format_time(timestamp: datetime | None) -> str:
    if timestamp is None:
        return "unknown"
    return f"{timestamp:%Y-%m-%d %H:%M:%S}"


def _choose_period(span_minutes: int) -> int:
    """Return the shortest period, in minutes, that divides a span into few enough rows."""
    for minutes in _PERIOD_MINUTES:
        if span_minutes < minutes * _MAX_PERIODS:
            return minutes
    return span_minutes // _MAX_PERIODS + 1


class LogTally:
    """Log entries counted by cluster, the largest first, and by minute."""

    def __init__(self, entries: Iterable[LogEntry]) -> None:
        clusters: dict[tuple[str, ...], Cluster] = {}
        self._counts_by_minute: Counter[int] = Counter()
        # An export can hold millions of entries, so this is one pass that keeps none of them.
        for entry in entries:
            message = _message(entry)
            signature = _signature(_headline(message)[:_SIGNATURE_CHARACTERS])
            cluster = clusters.get(signature)
            if cluster is None:
                cluster = Cluster(message)
                clusters[signature] = cluster
            cluster.count += 1

            timestamp = _timestamp(entry)
            if timestamp is None:
                continue
            if cluster.first is None or timestamp < cluster.first:
                cluster.first = timestamp
            if cluster.last is None or timestamp > cluster.last:
                cluster.last = timestamp
            minute = int(timestamp.timestamp() // 60)
            self._counts_by_minute[minute] += 1

        self.clusters = sorted(clusters.values(), key=lambda cluster: -cluster.count)
        self.total = sum(cluster.count for cluster in self.clusters)

    def markdown(self) -> str:
        """Return the three sections that need no model, with credentials removed."""
        sections = [
            _section("Error clusters", self._cluster_lines()),
            _section("Stack traces", self._trace_lines()),
            _section("Time distribution", self._time_lines()),
        ]
        return "\n\n".join(sections)

    def _cluster_lines(self) -> Iterator[str]:
        yield f"Entries: {self.total:,}. Clusters: {len(self.clusters):,}. Times are UTC.\n"
        for number, cluster in enumerate(self.clusters[:_LISTED_CLUSTERS], start=1):
            seen = f"first {_format_time(cluster.first)}, last {_format_time(cluster.last)}"
            yield f"{number}. {cluster.count:,} × {cluster.label} ({seen})"
        unlisted = self.clusters[_LISTED_CLUSTERS:]
        if unlisted:
            count = sum(cluster.count for cluster in unlisted)
            yield f"\nThe other {len(unlisted):,} clusters hold {count:,}."

    def _trace_lines(self) -> Iterator[str]:
        for number, cluster in enumerate(self.clusters[:_TRACED_CLUSTERS], start=1):
            yield f"Cluster {number}:\n"
            # Redact before cutting: half a credential no longer matches its pattern.
            sample = _cut_middle(redacted(cluster.sample), _SAMPLE_CHARACTERS)
            for line in sample.strip().splitlines():
                yield f"    {line}"
            yield ""

    def _time_lines(self) -> Iterator[str]:
        first_minute = min(self._counts_by_minute, default=0)
        last_minute = max(self._counts_by_minute, default=0)
        period = _choose_period(last_minute - first_minute)

        counts_by_period: Counter[int] = Counter()
        for minute, count in self._counts_by_minute.items():
            counts_by_period[minute - minute % period] += count
        for start_minute, count in sorted(counts_by_period.items()):
            start = datetime.fromtimestamp(max(start_minute, 0) * 60, UTC)
            yield f"- {start:%Y-%m-%d %H:%M}, {period} min: {count:,}"

        undated = self.total - counts_by_period.total()
        if undated:
            yield f"- no timestamp: {undated:,}"


def _section(title: str, lines: Iterable[str]) -> str:
    return f"## {title}\n\n" + "\n".join(lines)
