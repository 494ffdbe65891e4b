"""The answer to `agy -p /usage --output-format json`."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from foreman.antigravity_native import notices
from foreman.antigravity_native.steps import load_json
from foreman.antigravity_native.usage_window import Window
from foreman.errors import ForemanError

ARGUMENTS = ("-p", "/usage", "--output-format", "json")


class _Part(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)


class _Bucket(_Part):
    id: str
    disabled: bool = False
    remaining_fraction: Annotated[float, Field(ge=0, le=1)] | None = None
    reset_time: str | None = None


class _Group(_Part):
    name: Annotated[str, Field(min_length=1)]
    buckets: Annotated[list[_Bucket], Field(min_length=1)]


class _Data(_Part):
    groups: Annotated[list[_Group], Field(min_length=1)]


class _Command(_Part):
    name: Literal["usage"]
    data: _Data


class _Answer(_Part):
    status: Literal["SUCCESS"]
    num_turns: Literal[0] = 0
    command: _Command


def _unavailable(why: str) -> ForemanError:
    return ForemanError("quota_unavailable", f"agy's /usage answer is unusable: {why}.")


def parse_usage(text: str) -> list[Window]:
    """Every bucket of every group. One unusable bucket makes the whole reading unavailable."""
    answer = load_json(text)
    if isinstance(answer, dict) and isinstance(said := answer.get("error"), str) and said:
        raise notices.recognise(said) or _unavailable(notices.quoted(said))
    try:
        groups = _Answer.model_validate(answer).command.data.groups
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        raise _unavailable(
            f"{'.'.join(map(str, first['loc'])) or 'JSON'}: {first['msg']}"
        ) from None
    windows = []
    for group in groups:
        for bucket in group.buckets:
            key, fraction = f"{group.name}/{bucket.id}", bucket.remaining_fraction
            if fraction is None and not bucket.disabled:
                raise _unavailable(f"{key} has no remaining_fraction")
            percent = None if bucket.disabled or fraction is None else round(fraction * 100, 6)
            windows.append(Window(key, percent, bucket.reset_time))
    if len({window.key for window in windows}) < len(windows):
        raise _unavailable("a bucket is listed twice")
    if all(window.remaining_pct is None for window in windows):
        raise _unavailable("every bucket is disabled")
    return windows
