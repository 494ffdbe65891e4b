"""The answer to `agy -p /usage --output-format json`."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from foreman.antigravity_native import notices
from foreman.antigravity_native.steps import as_object, load_json
from foreman.antigravity_native.usage_window import Window
from foreman.errors import ForemanError

ARGUMENTS = ("-p", "/usage", "--output-format", "json")


class _Part(BaseModel):
    """An object in the answer. Unknown fields are ignored, and no value is coerced."""

    model_config = ConfigDict(strict=True, defer_build=True)


class _Bucket(_Part):
    """The quota of one period, such as five hours or a week."""

    id: str
    disabled: bool = False
    remaining_fraction: Annotated[float, Field(ge=0, le=1)] | None = None
    reset_time: str | None = None


class _Group(_Part):
    """The models that share a set of buckets."""

    name: Annotated[str, Field(min_length=1)]
    buckets: Annotated[list[_Bucket], Field(min_length=1)]


class _Data(_Part):
    """The output of the /usage command."""

    groups: Annotated[list[_Group], Field(min_length=1)]


class _Command(_Part):
    """The slash command that agy ran."""

    name: Literal["usage"]
    data: _Data


class _Answer(_Part):
    """The whole answer. It must have taken no turn, or else a model wrote it."""

    status: Literal["SUCCESS"]
    num_turns: Literal[0] = 0
    command: _Command


def _unusable_error(reason: str) -> ForemanError:
    return ForemanError("quota_unavailable", f"agy's /usage answer is unusable: {reason}.")


def parse_usage(text: str) -> list[Window]:
    """Return every bucket of every group. One unusable bucket makes the whole reading an error."""
    windows = []
    for group in _parse_groups(text):
        for bucket in group.buckets:
            windows.append(_read_window(group, bucket))
    keys = {window.key for window in windows}
    if len(keys) < len(windows):
        raise _unusable_error("a bucket is listed twice")
    if all(window.remaining_pct is None for window in windows):
        raise _unusable_error("every bucket is disabled")
    return windows


def _parse_groups(text: str) -> list[_Group]:
    answer = load_json(text)
    message = as_object(answer).get("error")
    if message and isinstance(message, str):
        notice = notices.recognise(message)
        if notice:
            raise notice
        raise _unusable_error(notices.quoted(message))
    try:
        return _Answer.model_validate(answer).command.data.groups
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        location = ".".join(str(part) for part in first["loc"]) or "JSON"
        raise _unusable_error(f"{location}: {first['msg']}") from None


def _read_window(group: _Group, bucket: _Bucket) -> Window:
    key = f"{group.name}/{bucket.id}"
    if bucket.disabled:
        return Window(key, remaining_pct=None, resets=bucket.reset_time)
    if bucket.remaining_fraction is None:
        raise _unusable_error(f"{key} has no remaining_fraction")
    percent = round(bucket.remaining_fraction * 100, ndigits=6)
    return Window(key, remaining_pct=percent, resets=bucket.reset_time)
