"""Where log entries come from: gcloud, or a saved export."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

from foreman import ForemanError, files
from foreman.recipes.common import run_tool, usage_error

SEVERITIES = "DEFAULT DEBUG INFO NOTICE WARNING ERROR CRITICAL ALERT EMERGENCY".split()
MAX_EXPORT_BYTES = 2**30
_GCLOUD_SECONDS = 600
# By resource type, the labels that hold its name and its place.
_LABELS = {
    "cloud_run_revision": ("service_name", "location"),
    "cloud_run_job": ("job_name", "location"),
    "cloud_function": ("function_name", "region"),
    "gae_app": ("module_id", "zone"),
    "k8s_container": ("container_name", "location"),
}
_FIELDS = "timestamp,severity,textPayload,jsonPayload,protoPayload.status,httpRequest.status"
_DENIED = re.compile(
    r"(?i)permission.denied|does not have permission|permission to access|logEntries\.list"
    r"|(?<![\w-])403\b"
)
_BETWEEN_ENTRIES = re.compile(r"[\s,\[\]]*")
_EDGE_CHARACTERS = 100  # how far from each end of an export its brackets are looked for
_EXPORT_ADVICE = "Give an export in JSON, in UTF-8 and not compressed."

LogEntry = dict[str, Any]  # as Cloud Logging writes it


class Query(NamedTuple):
    """Which log entries to read."""

    service: str | None = None
    region: str | None = None
    project: str | None = None
    since: str = "1h"
    limit: int = 200
    severity: str = "ERROR"
    resource_type: str = "cloud_run_revision"

    def checked(self) -> "Query":
        """Return the query with its severity in upper case, or raise if an option is wrong."""
        severity = self.severity.upper()
        if severity not in SEVERITIES:
            advice = f"Use {', '.join(SEVERITIES)}."
            raise usage_error(f"{self.severity!r} is not a severity.", advice)
        if self.resource_type not in _LABELS:
            advice = f"Use one of {', '.join(_LABELS)}, or export the logs and give --file."
            raise usage_error(f"The labels of {self.resource_type!r} are unknown.", advice)
        if not re.fullmatch(r"(?:\d+[smhd])+", self.since):
            raise usage_error(f"--since is {self.since!r}.", "Give a time like 30m, 1h or 7d.")
        if self.limit < 1:
            raise usage_error("--limit is at least 1.")
        return self._replace(severity=severity)

    @property
    def labels(self) -> dict[str, str]:
        """The resource labels that an entry must have."""
        service_label, region_label = _LABELS[self.resource_type]
        labels = {}
        if self.service:
            labels[service_label] = self.service
        if self.region:
            labels[region_label] = self.region
        return labels

    def argv(self) -> list[str]:
        """Return the gcloud command that reads these entries."""
        _require_service(self)
        terms = [f'resource.type="{self.resource_type}"']
        for label, value in self.labels.items():
            terms.append(f"resource.labels.{label}={json.dumps(value, ensure_ascii=False)}")
        terms.append(f"severity>={self.severity}")

        argv = ["gcloud", "logging", "read", " AND ".join(terms)]
        argv += [f"--freshness={self.since}", f"--limit={self.limit}", f"--format=json({_FIELDS})"]
        if self.project:
            argv.append(f"--project={self.project}")
        return argv


def get_object(parent: dict[str, Any], key: str) -> dict[str, Any]:
    """Return the JSON object under a key, or an empty one if anything else is there."""
    value = parent.get(key)
    if isinstance(value, dict):
        return value
    return {}


def _require_service(query: Query) -> None:
    if not query.service:
        raise usage_error("There is nothing to read.", "Give --service NAME, or --file.")


def _run_gcloud(argv: list[str]) -> str:
    with TemporaryFile() as output:
        error = run_tool(argv, timeout=_GCLOUD_SECONDS, stdout=output)
        if error is None:
            output.seek(0)
            return output.read().decode(errors="replace")
    if _DENIED.search(error):
        raise ForemanError("logs_denied", f"gcloud failed: {error}")
    raise ForemanError("tool_failed", f"gcloud failed: {error}")


def read_from_gcloud(query: Query) -> Iterator[LogEntry]:
    """Return the entries that gcloud finds, in its default project if the query names none."""
    _require_service(query)  # a wrong query is refused before gcloud is looked for
    project = query.project
    if not project:
        project = _run_gcloud(["gcloud", "config", "get-value", "project"]).strip()
    if project in ("", "(unset)"):
        raise usage_error("gcloud has no default project.", "Give --project.")
    output = _run_gcloud(query._replace(project=project).argv())
    return _parse_entries(output, source="gcloud's output")


def read_from_export(path: Path, query: Query) -> Iterator[LogEntry]:
    """Yield the entries of a saved export, filtered by severity and labels as gcloud would."""
    text = _read_export(path)
    labels = query.labels
    # Cloud Logging leaves out the lowest severity, so an entry without one has that.
    # If no entry has one, the export was made without the field.
    ignored_severities: list[str] = []
    if '"severity"' in text:
        ignored_severities = SEVERITIES[: SEVERITIES.index(query.severity)]

    for entry in _parse_entries(text, source=str(path)):
        if not entry:
            continue
        severity = str(entry.get("severity") or "DEFAULT").upper()
        if severity in ignored_severities:
            continue
        if labels and not _matches_labels(entry, labels):
            continue
        yield entry


def _read_export(path: Path) -> str:
    try:
        with files.open_regular(path) as stream:
            if path.stat().st_size > MAX_EXPORT_BYTES:
                raise usage_error(f"{path} is over the 1 GB limit.", "Export a shorter time.")
            return stream.read().decode("utf-8-sig", errors="replace")
    except OSError as error:
        raise usage_error(f"Can't read {path}: {error.strerror}.", "Check the path.") from None


def _matches_labels(entry: LogEntry, wanted: dict[str, str]) -> bool:
    """Return whether an entry has the wanted labels. A label that it lacks counts as a match."""
    resource = get_object(entry, "resource")
    actual = get_object(resource, "labels")
    return all(actual.get(label, value) == value for label, value in wanted.items())


def _parse_entries(text: str, source: str) -> Iterator[LogEntry]:
    """Read a JSON array, JSON Lines or an API reply, one entry at a time to keep memory small."""
    opens_array = text[:_EDGE_CHARACTERS].lstrip().startswith("[")
    closes_array = text[-_EDGE_CHARACTERS:].rstrip().endswith("]")
    if opens_array and not closes_array:
        raise usage_error(f"{source} is cut short, or is not JSON.", _EXPORT_ADVICE)

    decoder = json.JSONDecoder()
    position = 0
    while True:
        gap = _BETWEEN_ENTRIES.match(text, position)
        assert gap is not None  # the pattern matches an empty string
        start = gap.end()
        if start == len(text):
            return
        try:
            value, position = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            line = text.count("\n", 0, start) + 1
            detail = f"{source}, line {line}: this is no log entry in JSON."
            raise usage_error(detail, _EXPORT_ADVICE)

        page = value.get("entries")  # an API reply holds a list of them
        if isinstance(page, list):
            yield from (entry for entry in page if isinstance(entry, dict))
        else:
            yield value
