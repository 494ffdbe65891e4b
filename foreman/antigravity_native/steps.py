"""One row of a transcript."""

import json
import re
from typing import Any, NamedTuple

from foreman.antigravity_native.envelope import is_request

_CUT = re.compile(r"\n<truncated (\d{1,12}) bytes>\n")
_EXIT_CODE = re.compile(r"(?:The c|C)ommand (?:exited|failed) with (?:exit )?code:? (-?\d{1,6})")
_WRITING_TOOLS = re.compile(r"(?:write|edit|replace|create|multi_replace)_\w+")
_KEPT_BYTES = 2048


class Usage(NamedTuple):
    input: int = 0
    output: int = 0
    cache_read: int = 0

    def plus(self, other: "Usage | None") -> "Usage":
        return Usage(*map(sum, zip(self, other, strict=True))) if other else self


def read_usage(fields: object) -> Usage | None:
    if not isinstance(fields, dict):
        return None
    counts = [fields.get(f"{name}_tokens") for name in Usage._fields]
    if not any(type(count) is int for count in counts):
        return None
    return Usage(*(count if type(count) is int else 0 for count in counts))


class ToolCall(NamedTuple):
    name: str
    args: dict[str, Any]

    def argument(self, name: str) -> str | None:
        """The short transcript holds each value as JSON text; the full one holds it as is."""
        value = self.args.get(name)
        if not isinstance(value, str):
            return None
        decoded = load_json(value) if value.startswith('"') else None
        return decoded if isinstance(decoded, str) else value

    @property
    def command(self) -> str | None:
        return self.argument("CommandLine")

    @property
    def leaves_sandbox(self) -> bool:
        return str(self.args.get("BypassSandbox")).strip('"').lower() == "true"

    @property
    def path(self) -> str | None:
        names = ("Path", "AbsolutePath", "TargetFile", "DirectoryPath", "SearchPath")
        return next(filter(None, map(self.argument, names)), None)

    @property
    def written_path(self) -> str | None:
        """The path that a file tool writes."""
        is_usable = self.path and "\0" not in self.path
        return self.path if is_usable and _WRITING_TOOLS.fullmatch(self.name) else None

    @property
    def is_cut(self) -> bool:
        return "\n<truncated " in (self.command or self.path or "")

    def __str__(self) -> str:
        return f"{self.name}({self.command or self.path or self.argument('toolSummary') or ''})"


class Step:
    __slots__ = ("index", "row")

    def __init__(self, index: int, row: dict[str, Any]) -> None:
        self.index = index
        self.row = row

    def _text(self, field: str) -> str:
        value = self.row.get(field)
        return value if isinstance(value, str) else ""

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
        listed = self.row.get("tool_calls")
        return [
            ToolCall(
                str(call.get("name")), args if isinstance(args := call.get("args"), dict) else {}
            )
            for call in (listed if isinstance(listed, list) else ())
            if isinstance(call, dict)
        ]

    @property
    def is_request(self) -> bool:
        return is_request(self.row)

    @property
    def is_from_model(self) -> bool:
        return self.type == "PLANNER_RESPONSE" and self.row.get("source") == "MODEL"

    @property
    def is_tool_result(self) -> bool:
        """Older builds have a row type for each tool, so any other row from the model is one."""
        return self.row.get("source") == "MODEL" and self.type != "PLANNER_RESPONSE"

    @property
    def is_filler(self) -> bool:
        """Whether the row says nothing of how the turn stands, so it must hide no row that does."""
        if self.error:
            return False
        if self.is_from_model:
            says_nothing = not (self.content.strip() or self.row.get("tool_calls"))
            return says_nothing and self.status == "DONE"
        from_agy = self.row.get("source") in ("SYSTEM", "SYSTEM_SDK")
        return from_agy and self.type not in ("SYSTEM_MESSAGE", "ERROR_MESSAGE", "USER_INPUT")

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
        fields = self.row.get("truncated_fields")
        return isinstance(fields, list) and "content" in fields

    @property
    def exit_code(self) -> int | None:
        """A field on old rows; a sentence near the top of new ones."""
        if type(code := self.row.get("exit_code")) is int:
            return code
        sentence = _EXIT_CODE.search(self.content[:700].partition("utput:")[0])
        return int(sentence[1]) if sentence else None

    def restored(self, whole: str) -> "Step | None":
        """This cut step with its content put back, if head, tail and length all agree."""
        size = len(_utf8(whole))
        if any(
            whole.startswith(head) and whole.endswith(tail) and size == length
            for head, tail, length in self._cuts()
        ):
            return Step(self.index, {**self.row, "content": whole, "truncated_fields": []})
        return None

    def restored_from_end(self, text: str) -> "Step | None":
        """As `restored`, from a longer text that ends with this step's content."""
        data = _utf8(text)
        endings = (data[-length:].decode(errors="replace") for _, _, length in self._cuts())
        return next(filter(None, map(self.restored, endings)), None)

    def _cuts(self) -> list[tuple[str, str, int]]:
        # The content itself may hold the marker's words, so each occurrence is a candidate.
        text = self.content[: 3 * _KEPT_BYTES]
        return [
            (head, tail, len(_utf8(head + tail)) + int(cut[1]))
            for cut in _CUT.finditer(text)
            for head, tail in [(text[: cut.start()], text[cut.end() :])]
        ]


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def load_json(text: bytes | str) -> Any:
    """None for anything that is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def parse_step(line: bytes) -> Step | None:
    """None for a broken row."""
    row = load_json(line)
    if isinstance(row, dict) and type(index := row.get("step_index")) is int and index >= 0:
        return Step(index, row)
    return None
