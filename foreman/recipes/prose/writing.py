"""Drafting and editing: one turn to cast a reader if that is asked for, and one to write."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Any, NamedTuple

import foreman
from foreman import CancelToken, Result, files
from foreman.recipes import common
from foreman.recipes.common import TEXT, TEXTS, ModelOptions, refused
from foreman.recipes.prose import profiles
from foreman.recipes.prose.bundle import INLINE, Bundle, source_path
from foreman.recipes.prose.losses import lost_in

_CASTING = common.strict_schema(reader=TEXT, reason=TEXT)
_PROSE = common.strict_schema(
    prose=TEXT, consulted_samples=TEXTS, warnings=TEXTS, assumptions=TEXTS
)
_SHOWN_BYTES, _SHOWN_LINES = 50 * 1024, 2000
_ROLES = {
    "target": "The text to edit",
    "source": "Sources of facts",
    "voice": "The guide to the author's voice",
    "sample": "Samples of the author's style, from which you take no fact or phrase",
}
_EDIT = (
    "Edit the text for voice and clarity. Keep its facts, numbers, claims, quotations, citations "
    "and stance, and keep its structure unless the instruction says otherwise."
)
_CAST = (
    "Write nothing yet. Choose the one reader for whom this piece should be written: an audience, "
    "and not an author to imitate. Give that as `reader`, and why as `reason`."
)
_WRITE = (
    "Give the finished piece alone as `prose`, the names of the samples that you read as "
    "`consulted_samples`, and any `warnings` and `assumptions`. Invent no fact."
)


class Commission(NamedTuple):
    """What a draft and an edit share. `reader` is an audience, or "auto" to have one chosen."""

    context: str = ""
    sources: Sequence[str] = ()
    reader: str = ""
    options: ModelOptions = {}
    confined: bool = False  # whether files must lie under the current folder


class Prose(NamedTuple):
    text: str
    details: dict[str, Any]

    def for_a_model(self) -> "Prose":
        """Give the text with its warnings, cut to fit a context; the whole then goes to a file."""
        head = "\n".join(self.text.split("\n")[:_SHOWN_LINES])
        head = head.encode(errors="replace")[:_SHOWN_BYTES].decode(errors="ignore")
        notes, details = list(self.details["warnings"]), self.details
        if len(head) < len(self.text):
            with NamedTemporaryFile(prefix="agy-prose-", suffix=".md", delete=False) as whole:
                whole.write(self.text.encode(errors="replace"))
            lines = {"outputLines": head.count("\n") + 1, "totalLines": self.text.count("\n") + 1}
            cut = lines | {"fullOutputPath": whole.name}
            details = details | {"fullOutputPath": whole.name, "truncation": cut}
            notes.append(f"This is only the start. All of it is in {whole.name}")
        return Prose(head + "".join(f"\n\n[Note: {note}]" for note in notes), details)


def draft(brief: str, commission: Commission, cancel: CancelToken | None = None) -> Prose:
    """Write a new piece."""
    if not brief.strip():
        raise refused("The brief is empty.", "Say what to write.")
    return _carry_out(f"Draft this piece:\n{brief}", None, commission, cancel)


def edit(
    text: str,
    path: str,
    instruction: str,
    commission: Commission,
    cancel: CancelToken | None = None,
) -> Prose:
    """Edit a text, or the text of a file, and flag what the edit lost. The file is not changed."""
    if bool(text.strip()) == bool(path.strip()):
        raise refused("An edit takes either a text or a file.", "Give exactly one.")
    origin = source_path(path, commission.confined) if path.strip() else INLINE
    original = files.read_text(origin) if isinstance(origin, Path) else text
    task = f"{_EDIT}\nThe instruction: {instruction}" if instruction.strip() else _EDIT
    commission = commission._replace(reader=commission.reader.strip() or "auto")
    prose = _carry_out(task, (origin, original), commission, cancel)
    prose.details["lost"] = lost = lost_in(original, prose.text)
    if lost:
        prose.details["warnings"].append(f"The edit lost or changed: {'; '.join(lost[:50])}")
    return prose


def _carry_out(
    task: str,
    target: tuple[Path | str, str] | None,
    commission: Commission,
    cancel: CancelToken | None,
) -> Prose:
    sources = (source_path(one, commission.confined) for one in commission.sources if one.strip())
    profile = profiles.load()
    with TemporaryDirectory(prefix="agy-foreman-") as scratch:
        bundle = Bundle(Path(scratch))
        if target:
            bundle.add("target", *target)
        for source in dict.fromkeys(sources):
            bundle.add("source", source)
        if profile.voice:
            bundle.add("voice", profile.voice)
        for sample in profile.samples:
            bundle.add("sample", sample)
        writer = _Writer(bundle, Path(scratch, "schema.json"), commission, task, cancel)
        reader = writer.reader()
        audience = f"Write for this reader: {reader['profile']}\n" if reader else ""
        answer = writer.ask(audience + _WRITE, _PROSE)
    return Prose(answer["prose"], writer.details(answer, profile) | {"reader": reader})


class _Writer:
    """Asks about one bundle, each time of the model that answered first."""

    def __init__(
        self,
        bundle: Bundle,
        schema: Path,
        commission: Commission,
        task: str,
        cancel: CancelToken | None,
    ) -> None:
        self._bundle = bundle
        self._schema = schema
        self._commission = commission
        self._options = common.with_defaults(commission.options)
        self._cancel = cancel
        self._results: list[Result] = []
        self._opening = [task]
        if commission.context.strip():
            self._opening.append(f"Context:\n{commission.context}")
        for role, meaning in _ROLES.items():
            if names := bundle.names(role):
                self._opening.append(f"{meaning}: {', '.join(names)}")

    def ask(self, request: str, schema: dict[str, Any]) -> dict[str, Any]:
        files.replace_json(self._schema, schema)
        result = foreman.ask(
            "\n\n".join([*self._opening, request]),
            files=self._bundle.paths,
            schema=self._schema,
            isolated=True,
            cancel=self._cancel,
            **self._options,
        )
        self._results.append(result)
        self._options["model"] = result.model.requested
        return common.answer_of(result)

    def reader(self) -> dict[str, Any] | None:
        given = self._commission.reader.strip()
        if given.lower() != "auto":
            return {"profile": given, "mode": "explicit"} if given else None
        cast = self.ask(_CAST, _CASTING)
        casting = _provenance(self._results[-1:])
        return {
            "profile": cast["reader"],
            "mode": "auto",
            "reason": cast["reason"],
            "casting": casting,
        }

    def details(self, answer: dict[str, Any], profile: profiles.Profile) -> dict[str, Any]:
        bundle, warnings = self._bundle, list(answer["warnings"])
        read = bundle.read_in(self._results[-1].id or "")
        if unread := [bundle.origins[name] for name in bundle.origins if name not in read]:
            warnings.append(f"The transcript shows no reading of: {', '.join(unread[:20])}")
        if not (profile.voice or profile.samples):
            warnings.append("There is no voice profile; `agy-foreman prose init` starts one.")
        return _provenance(self._results) | {
            "profile": {
                "voiceGuide": str(profile.voice) if profile.voice else None,
                "sampleDirectories": sorted({str(path.parent) for path in profile.samples}),
                "sampleFiles": list(map(str, profile.samples)),
            },
            "sourceManifest": [
                {"originalPath": bundle.origins[name], "bundledPath": name}
                for name in bundle.names("target", "source")
            ],
            "consultedSamples": [
                bundle.origins[one] for one in bundle.names("sample") if one in read
            ],
            "warnings": warnings,
            "assumptions": answer["assumptions"],
        }


def _provenance(results: Sequence[Result]) -> dict[str, Any]:
    total = foreman.cost(*(result.id or "" for result in results))["total"]
    return {
        "model": results[-1].model.requested,
        "agyVersion": results[-1].details.get("agy"),
        "usage": {kind: total.get(kind) for kind in ("input", "output", "cache_read")},
    }
