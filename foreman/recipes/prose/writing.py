"""Drafting and editing: one turn to choose a reader if that is asked for, and one to write."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Any, NamedTuple

import foreman
from foreman import CancelToken, Result, files
from foreman.recipes import common
from foreman.recipes.common import TEXT_LIST_SCHEMA, TEXT_SCHEMA, ModelOptions, usage_error
from foreman.recipes.prose import profiles
from foreman.recipes.prose.bundle import INLINE, Bundle, resolve_source
from foreman.recipes.prose.losses import find_lost_literals

_READER_SCHEMA = common.strict_schema(reader=TEXT_SCHEMA, reason=TEXT_SCHEMA)
_PROSE_SCHEMA = common.strict_schema(
    prose=TEXT_SCHEMA,
    consulted_samples=TEXT_LIST_SCHEMA,
    warnings=TEXT_LIST_SCHEMA,
    assumptions=TEXT_LIST_SCHEMA,
)
_MAX_SHOWN_BYTES = 50 * 1024
_MAX_SHOWN_LINES = 2000
_MAX_LISTED_LOSSES = 50
_MAX_LISTED_UNREAD = 20
# How the prompt introduces the files of each role.
_ROLES = {
    "target": "The text to edit",
    "source": "Sources of facts",
    "voice": "The guide to the author's voice",
    "sample": "Samples of the author's style, from which you take no fact or phrase",
}
_EDIT_TASK = (
    "Edit the text for voice and clarity. Keep its facts, numbers, claims, quotations, citations "
    "and stance, and keep its structure unless the instruction says otherwise."
)
_READER_REQUEST = (
    "Write nothing yet. Choose the one reader for whom this piece should be written: an audience, "
    "and not an author to imitate. Give that as `reader`, and why as `reason`."
)
_PROSE_REQUEST = (
    "Give the finished piece alone as `prose`, the names of the samples that you read as "
    "`consulted_samples`, and any `warnings` and `assumptions`. Invent no fact."
)


class ProseOptions(NamedTuple):
    """The options of a draft or an edit. `reader` is an audience, or "auto" to have one chosen."""

    context: str = ""
    sources: Sequence[str] = ()
    reader: str = ""
    options: ModelOptions = {}
    confined: bool = False  # whether files must lie under the current folder


class Prose(NamedTuple):
    """A finished piece, and the JSON details of how it was written."""

    text: str
    details: dict[str, Any]

    def fit_for_context(self) -> "Prose":
        """Return the text with its warnings, cut to fit a context. A cut text is saved whole."""
        lines = self.text.split("\n")
        head_bytes = "\n".join(lines[:_MAX_SHOWN_LINES]).encode(errors="replace")
        head = head_bytes[:_MAX_SHOWN_BYTES].decode(errors="ignore")
        details = self.details
        notes = list(details["warnings"])

        if len(head) < len(self.text):
            with NamedTemporaryFile(prefix="agy-prose-", suffix=".md", delete=False) as full_file:
                full_file.write(self.text.encode(errors="replace"))
            truncation = {
                "outputLines": head.count("\n") + 1,
                "totalLines": len(lines),
                "fullOutputPath": full_file.name,
            }
            details = details | {"fullOutputPath": full_file.name, "truncation": truncation}
            notes.append(f"This is only the start. All of it is in {full_file.name}")

        footer = "".join(f"\n\n[Note: {note}]" for note in notes)
        return Prose(head + footer, details)


class _Original(NamedTuple):
    """The text to edit, and the file that it came from, or INLINE."""

    origin: Path | str
    text: str


def draft(brief: str, commission: ProseOptions, cancel: CancelToken | None = None) -> Prose:
    """Write a new piece."""
    if not brief.strip():
        raise usage_error("The brief is empty.", "Say what to write.")
    return _write(f"Draft this piece:\n{brief}", commission, cancel)


def edit(
    text: str,
    path: str,
    instruction: str,
    commission: ProseOptions,
    cancel: CancelToken | None = None,
) -> Prose:
    """Edit a text, or the text of a file, and flag what the edit lost. The file is not changed."""
    has_text = bool(text.strip())
    has_path = bool(path.strip())
    if has_text == has_path:
        raise usage_error("An edit takes either a text or a file.", "Give exactly one.")
    if has_path:
        source = resolve_source(path, commission.confined)
        original = _Original(source, files.read_text(source))
    else:
        original = _Original(INLINE, text)

    task = _EDIT_TASK
    if instruction.strip():
        task += f"\nThe instruction: {instruction}"
    if not commission.reader.strip():
        commission = commission._replace(reader="auto")
    prose = _write(task, commission, cancel, original)

    lost = find_lost_literals(original.text, prose.text)
    prose.details["lost"] = lost
    if lost:
        listed = "; ".join(lost[:_MAX_LISTED_LOSSES])
        prose.details["warnings"].append(f"The edit lost or changed: {listed}")
    return prose


def _write(
    task: str,
    commission: ProseOptions,
    cancel: CancelToken | None,
    original: _Original | None = None,
) -> Prose:
    profile = profiles.load()
    with TemporaryDirectory(prefix="agy-foreman-") as scratch:
        bundle = _make_bundle(Path(scratch), original, commission, profile)
        writer = _Writer(
            bundle=bundle,
            schema_path=Path(scratch, "schema.json"),
            commission=commission,
            task=task,
            cancel=cancel,
        )
        reader = writer.choose_reader()
        request = _PROSE_REQUEST
        if reader:
            request = f"Write for this reader: {reader['profile']}\n{request}"
        answer = writer.ask(request, _PROSE_SCHEMA)

    details = writer.describe(answer, profile)
    details["reader"] = reader
    return Prose(answer["prose"], details)


def _make_bundle(
    folder: Path,
    original: _Original | None,
    commission: ProseOptions,
    profile: profiles.VoiceProfile,
) -> Bundle:
    bundle = Bundle(folder)
    if original:
        bundle.add("target", original.origin, original.text)
    names = [name for name in commission.sources if name.strip()]
    sources = [resolve_source(name, commission.confined) for name in names]
    for source in dict.fromkeys(sources):
        bundle.add("source", source)
    if profile.voice:
        bundle.add("voice", profile.voice)
    for sample in profile.samples:
        bundle.add("sample", sample)
    return bundle


class _Writer:
    """The turns about one bundle. Each goes to the model that answered the first."""

    def __init__(
        self,
        bundle: Bundle,
        schema_path: Path,
        commission: ProseOptions,
        task: str,
        cancel: CancelToken | None,
    ) -> None:
        self._bundle = bundle
        self._schema_path = schema_path
        self._commission = commission
        self._options = common.with_defaults(commission.options)
        self._cancel = cancel
        self._results: list[Result] = []

        self._opening = [task]  # the paragraphs that every request starts with
        if commission.context.strip():
            self._opening.append(f"Context:\n{commission.context}")
        for role, introduction in _ROLES.items():
            names = bundle.names(role)
            if names:
                self._opening.append(f"{introduction}: {', '.join(names)}")

    def ask(self, request: str, schema: dict[str, Any]) -> dict[str, Any]:
        """Run one turn, and return its answer in the shape of `schema`."""
        files.replace_json(self._schema_path, schema)
        result = foreman.ask(
            "\n\n".join([*self._opening, request]),
            files=self._bundle.paths,
            schema=self._schema_path,
            isolated=True,
            cancel=self._cancel,
            **self._options,
        )
        self._results.append(result)
        self._options["model"] = result.model.requested
        return common.structured_answer(result)

    def choose_reader(self) -> dict[str, Any] | None:
        """Return the `reader` of the details. For "auto", a turn is spent on choosing one."""
        requested = self._commission.reader.strip()
        if not requested:
            return None
        if requested.lower() != "auto":
            return {"profile": requested, "mode": "explicit"}
        answer = self.ask(_READER_REQUEST, _READER_SCHEMA)
        return {
            "profile": answer["reader"],
            "mode": "auto",
            "reason": answer["reason"],
            "casting": _provenance([self._results[-1]]),
        }

    def describe(self, answer: dict[str, Any], profile: profiles.VoiceProfile) -> dict[str, Any]:
        """Return the details of the piece. Only the transcript says which files were read."""
        bundle = self._bundle
        read_names = bundle.names_read_in(self._results[-1].id or "")
        unread = [origin for name, origin in bundle.origins.items() if name not in read_names]
        consulted = [bundle.origins[name] for name in bundle.names("sample") if name in read_names]

        warnings = list(answer["warnings"])
        if unread:
            listed = ", ".join(unread[:_MAX_LISTED_UNREAD])
            warnings.append(f"The transcript shows no reading of: {listed}")
        if not profile.voice and not profile.samples:
            warnings.append("There is no voice profile; `agy-foreman prose init` starts one.")

        return _provenance(self._results) | {
            "profile": _describe_profile(profile),
            "sourceManifest": [
                {"originalPath": bundle.origins[name], "bundledPath": name}
                for name in bundle.names("target", "source")
            ],
            "consultedSamples": consulted,
            "warnings": warnings,
            "assumptions": answer["assumptions"],
        }


def _describe_profile(profile: profiles.VoiceProfile) -> dict[str, Any]:
    voice_guide = str(profile.voice) if profile.voice else None
    return {
        "voiceGuide": voice_guide,
        "sampleDirectories": sorted({str(path.parent) for path in profile.samples}),
        "sampleFiles": [str(path) for path in profile.samples],
    }


def _provenance(results: Sequence[Result]) -> dict[str, Any]:
    """Return the model and the agy version of the last turn, and the tokens of all of them."""
    turn_ids = [result.id or "" for result in results]
    total = foreman.cost(*turn_ids)["total"]
    return {
        "model": results[-1].model.requested,
        "agyVersion": results[-1].details.get("agy"),
        "usage": {kind: total.get(kind) for kind in ("input", "output", "cache_read")},
    }
