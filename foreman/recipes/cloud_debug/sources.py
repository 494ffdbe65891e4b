"""Where log entries come from: gcloud, or a saved export."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

from foreman import ForemanError, files
from foreman.recipes.common import refused, run_tool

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

Entry = dict[str, Any]


class Query(NamedTuple):
    service: str | None = None
    region: str | None = None
    project: str | None = None
    since: str = "1h"
    limit: int = 200
    severity: str = "ERROR"
    resource_type: str = "cloud_run_revision"

    def checked(self) -> "Query":
        if self.severity.upper() not in SEVERITIES:
            raise refused(f"{self.severity!r} is not a severity.", f"Use {', '.join(SEVERITIES)}.")
        if self.resource_type not in _LABELS:
            advice = f"Use one of {', '.join(_LABELS)}, or export the logs and give --file."
            raise refused(f"The labels of {self.resource_type!r} are unknown.", advice)
        if not re.fullmatch(r"(?:\d+[smhd])+", self.since):
            raise refused(f"--since is {self.since!r}.", "Give a time like 30m, 1h or 7d.")
        if self.limit < 1:
            raise refused("--limit is at least 1.")
        return self._replace(severity=self.severity.upper())

    @property
    def labels(self) -> dict[str, str]:
        given = zip(_LABELS[self.resource_type], (self.service, self.region), strict=True)
        return {label: value for label, value in given if value}

    def argv(self) -> list[str]:
        if not self.service:
            raise refused("There is nothing to read.", "Give --service NAME, or --file.")
        terms = [f'resource.type="{self.resource_type}"']
        for label, value in self.labels.items():
            terms.append(f"resource.labels.{label}={json.dumps(value, ensure_ascii=False)}")
        terms.append(f"severity>={self.severity}")
        argv = ["gcloud", "logging", "read", " AND ".join(terms), f"--freshness={self.since}"]
        argv += [f"--limit={self.limit}", f"--format=json({_FIELDS})"]
        return [*argv, f"--project={self.project}"] if self.project else argv

    def admits_severity(self, entry: Entry) -> bool:
        severity = str(entry.get("severity") or "DEFAULT").upper()
        return severity not in SEVERITIES[: SEVERITIES.index(self.severity)]

    def admits_labels(self, entry: Entry) -> bool:
        """Filter an export's entry as gcloud would. What it does not say is not held against it."""
        if not (self.service or self.region):
            return True
        own = part_of(part_of(entry, "resource"), "labels")
        return all(own.get(label, value) == value for label, value in self.labels.items())


def part_of(entry: Entry, key: str) -> Entry:
    return part if isinstance(part := entry.get(key), dict) else {}


def _gcloud(argv: list[str]) -> str:
    with TemporaryFile() as output:
        complaint = run_tool(argv, _GCLOUD_SECONDS, output)
        output.seek(0)
        if complaint is None:
            return output.read().decode(errors="replace")
    code = "logs_denied" if _DENIED.search(complaint) else "tool_failed"
    raise ForemanError(code, f"gcloud failed: {complaint}")


def from_gcloud(query: Query) -> Iterator[Entry]:
    query.argv()  # a wrong query is refused before gcloud is looked for
    project = query.project or _gcloud(["gcloud", "config", "get-value", "project"]).strip()
    if project in ("", "(unset)"):
        raise refused("gcloud has no default project.", "Give --project.")
    return entries_in(_gcloud(query._replace(project=project).argv()), "gcloud's output")


def from_file(path: Path, query: Query) -> Iterator[Entry]:
    try:
        with files.open_regular(path) as stream:
            if path.stat().st_size > MAX_EXPORT_BYTES:
                raise refused(f"{path} is over the 1 GB limit.", "Export a shorter time.")
            text = stream.read().decode("utf-8-sig", "replace")
    except OSError as error:
        raise refused(f"Can't read {path}: {error.strerror}.", "Check the path.") from None
    entries = filter(None, entries_in(text, str(path)))
    if '"severity"' in text:  # Cloud Logging leaves the lowest one out
        entries = filter(query.admits_severity, entries)
    return filter(query.admits_labels, entries)


def entries_in(text: str, source: str) -> Iterator[Entry]:
    """Read a JSON array, JSON Lines or an API reply, one entry at a time to keep memory small."""
    decode, position = json.JSONDecoder().raw_decode, 0
    advice = "Give an export in JSON, in UTF-8 and not compressed."
    if text[:100].lstrip().startswith("[") and not text[-100:].rstrip().endswith("]"):
        raise refused(f"{source} is cut short, or is not JSON.", advice)
    while (gap := _BETWEEN_ENTRIES.match(text, position)) and gap.end() < len(text):
        try:
            value, position = decode(text, gap.end())
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            line = text.count("\n", 0, gap.end()) + 1
            raise refused(f"{source}, line {line}: this is no log entry in JSON.", advice)
        if isinstance(listed := value.get("entries"), list):
            yield from (entry for entry in listed if isinstance(entry, dict))
        else:
            yield value
