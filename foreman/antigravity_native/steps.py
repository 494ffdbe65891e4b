"""One row of a transcript, with its tool calls and its count of tokens."""

import json
import re
from typing import Any, NamedTuple

from foreman.antigravity_native.envelope import is_request

# The short transcript keeps the head and the tail of a long field, with this marker between.
_CUT = r"\n<truncated (?P<size>\d{1,12}) bytes>\n"
_KEPT_BYTES = 2048  # of each end
_MAX_CUT_LENGTH = 3 * _KEPT_BYTES  # both ends and the marker, with room to spare
_EXIT_CODE = r"(?:The c|C)ommand (?:exited|failed) with (?:exit )?code:? (-?\d{1,6})"
_EXIT_CODE_WITHIN = 700  # characters from the start of a result
_WRITING_TOOLS = r"(?:write|edit|replace|create|multi_replace)_\w+"
_PATH_ARGUMENTS = ("Path", "AbsolutePath", "TargetFile", "DirectoryPath", "SearchPath")


class Usage(NamedTuple):
    """Counts of tokens."""

    input: int = 0
    output: int = 0
    cache_read: int = 0

    def plus(self, other: "Usage | None") -> "Usage":
        if other is None:
            return self
        return Usage(
            input=self.input + other.input,
            output=self.output + other.output,
            cache_read=self.cache_read + other.cache_read,
        )


def read_usage(row: dict[str, Any]) -> Usage | None:
    """Return a row's counts of tokens, or None if it has none."""
    counts = {}
    for kind in Usage._fields:
        count = row.get(f"{kind}_tokens")
        if type(count) is int:  # isinstance() would accept a bool
            counts[kind] = count
    if not counts:
        return None
    return Usage(**counts)


class ToolCall(NamedTuple):
    """The model's call of one tool."""

    name: str
    args: dict[str, Any]

    def argument(self, name: str) -> str | None:
        """Return a text argument, or None if the call has none of that name."""
        value = self.args.get(name)
        if not isinstance(value, str):
            return None
        # The short transcript holds each value as JSON text; the full one holds it as is.
        if value.startswith('"'):
            decoded = load_json(value)
            if isinstance(decoded, str):
                return decoded
        return value

    @property
    def command(self) -> str | None:
        return self.argument("CommandLine")

    @property
    def leaves_sandbox(self) -> bool:
        return str(self.args.get("BypassSandbox")).strip('"').lower() == "true"

    @property
    def path(self) -> str | None:
        """The file or folder that the call names. Each tool has its own argument for it."""
        for name in _PATH_ARGUMENTS:
            path = self.argument(name)
            if path:
                return path
        return None

    @property
    def written_path(self) -> str | None:
        """The path that a file tool writes."""
        path = self.path
        if not path or "\0" in path:
            return None
        if not re.fullmatch(_WRITING_TOOLS, self.name):
            return None
        return path

    @property
    def is_cut(self) -> bool:
        """Whether the transcript has truncated the command or the path."""
        target = self.command or self.path
        return target is not None and "\n<truncated " in target

    def __str__(self) -> str:
        target = self.command or self.path
        if not target:
            target = self.argument("toolSummary") or ""
        return f"{self.name}({target})"


class _Cut:
    """One way to read truncated content: the two ends that were kept, and the size of the whole."""

    def __init__(self, text: str, marker: re.Match[str]) -> None:
        self.head = text[: marker.start()]
        self.tail = text[marker.end() :]
        self.whole_size = len(_encode(self.head + self.tail)) + int(marker["size"])

    def could_be_from(self, whole: str, size: int) -> bool:
        return size == self.whole_size and whole.startswith(self.head) and whole.endswith(self.tail)


class Step:
    """One row of a transcript. A text field that is missing or of another type reads as ""."""

    __slots__ = ("index", "row")

    def __init__(self, index: int, row: dict[str, Any]) -> None:
        self.index = index
        self.row = row

    def _text(self, field: str) -> str:
        value = self.row.get(field)
        if isinstance(value, str):
            return value
        return ""

    @property
    def type(self) -> str:
        return self._text("type")

    @property
    def status(self) -> str:
        return self._text("status")

    @property
    def content(self) -> str:
        return self._text("content")

    @property
    def error(self) -> str:
        return self._text("error")

    @property
    def model(self) -> str:
        return self._text("model")

    @property
    def calls(self) -> list[ToolCall]:
        entries = self.row.get("tool_calls")
        if not isinstance(entries, list):
            return []
        calls = []
        for entry in entries:
            if isinstance(entry, dict):
                calls.append(ToolCall(str(entry.get("name")), as_object(entry.get("args"))))
        return calls

    @property
    def is_request(self) -> bool:
        return is_request(self.row)

    @property
    def is_from_model(self) -> bool:
        return self.type == "PLANNER_RESPONSE" and self.row.get("source") == "MODEL"

    @property
    def is_tool_result(self) -> bool:
        """Whether this is a tool's result. Older builds have a row type for each tool."""
        return self.row.get("source") == "MODEL" and self.type != "PLANNER_RESPONSE"

    @property
    def is_filler(self) -> bool:
        """Whether the row says nothing about the turn's state, and must hide no row that does."""
        if self.error:
            return False
        if self.is_from_model:
            is_empty = not self.content.strip() and not self.row.get("tool_calls")
            return is_empty and self.status == "DONE"
        is_from_agy = self.row.get("source") in ("SYSTEM", "SYSTEM_SDK")
        return is_from_agy and self.type not in ("SYSTEM_MESSAGE", "ERROR_MESSAGE", "USER_INPUT")

    @property
    def is_reply(self) -> bool:
        """Whether this is finished text with no tool call. Text beside a call is narration."""
        return (
            self.is_from_model
            and self.status == "DONE"
            and not self.row.get("tool_calls")
            and bool(self.content.strip())
        )

    @property
    def is_cut(self) -> bool:
        """Whether the transcript has truncated the content."""
        fields = self.row.get("truncated_fields")
        return isinstance(fields, list) and "content" in fields

    @property
    def exit_code(self) -> int | None:
        """A command's exit code: a field on old rows, and a sentence near the top of new ones."""
        code = self.row.get("exit_code")
        if type(code) is int:
            return code
        # What follows "Output:" or "output:" is the command's own, and may hold any sentence.
        heading = self.content[:_EXIT_CODE_WITHIN].partition("utput:")[0]
        sentence = re.search(_EXIT_CODE, heading)
        if not sentence:
            return None
        return int(sentence[1])

    def restored(self, whole: str) -> "Step | None":
        """Return this cut step with `whole` as its content, if head, tail and size all agree."""
        size = len(_encode(whole))
        for cut in self._find_cuts():
            if cut.could_be_from(whole, size):
                return Step(self.index, {**self.row, "content": whole, "truncated_fields": []})
        return None

    def restored_from_end(self, text: str) -> "Step | None":
        """Return this cut step with its content taken from the end of a longer text."""
        data = _encode(text)
        for cut in self._find_cuts():
            ending = data[-cut.whole_size :].decode(errors="replace")
            step = self.restored(ending)
            if step:
                return step
        return None

    def _find_cuts(self) -> list[_Cut]:
        # The content itself may quote the marker, so each occurrence is a candidate.
        text = self.content[:_MAX_CUT_LENGTH]
        return [_Cut(text, marker) for marker in re.finditer(_CUT, text)]


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def load_json(text: bytes | str) -> Any:
    """Parse JSON. Return None for anything else."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def as_object(value: object) -> dict[str, Any]:
    """Return a JSON value if it is an object, and an empty object if it is not."""
    if isinstance(value, dict):
        return value
    return {}


def parse_step(line: bytes) -> Step | None:
    """Parse one line of a transcript. Return None for a broken row."""
    row = load_json(line)
    if not isinstance(row, dict):
        return None
    index = row.get("step_index")
    if type(index) is not int or index < 0:
        return None
    return Step(index, row)
