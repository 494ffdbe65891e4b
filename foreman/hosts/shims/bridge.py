"""`agy-bridge` and `gemini`, as in davdittrich/delegate-agy. Their tool policy is enforced here."""

import json
import os
import time
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from foreman import paths, tiers
from foreman.agy.binary import Agy
from foreman.antigravity_native.catalog import SETTINGS_FLAG, dotted
from foreman.errors import usage_error
from foreman.hosts.shims import Signals
from foreman.hosts.shims.translator import Flag, Grammar, number, piped_prompt
from foreman.text import say, show
from foreman.work import headless, question
from foreman.work.assignment import new_id

if TYPE_CHECKING:
    from foreman.work.result import Result

_BRIDGE = Grammar(
    "agy-bridge [options] [--] [prompt]",
    {
        "--type": Flag("type", "TYPE"),
        "--model": Flag("model", "ID"),
        "--timeout": Flag("timeout", "SECS"),
        "--stdin-timeout": Flag("stdin_timeout", "SECS"),
        "--add-dir": Flag("dirs", "PATH..."),
        "--json": Flag("json"),
        "--digest": Flag("digest"),
        "--digest-warn-chars": Flag("warn_chars", "N"),
        "--verbose": Flag("verbose"),
        "--log-file": Flag("log_file", "PATH"),
        "--types": Flag("types"),
    },
)
_GEMINI = Grammar(
    "gemini [options] [prompt]",
    {
        "-m --model": Flag("model", "MODEL"),
        "-o --output-format": Flag("format", "FORMAT"),
        "--approval-mode": Flag("approval", "MODE"),
        "--yolo": Flag("yolo"),
        "--sandbox": Flag("sandbox"),
        "--include-directories": Flag("dirs", "DIR..."),
        "-p --prompt": Flag("prompt", "[PROMPT]"),
        "--print": Flag("print"),
        "--version": Flag("version"),
    },
    drops_unknown=True,
)
_GEMINI_MODELS = {
    "gemini-3.1-pro-high": ("pro", "gemini-pro", "gemini-2.5-pro*", "gemini-3.1-pro"),
    "gemini-3.6-flash-high": ("flash", "gemini-flash"),
    "gemini-3.5-flash-high": ("gemini-2.5-flash*",),
}
# By our exit status. Quota and sign-in are the original's classes of "no output".
_EXITS = {3: 3, 10: 3, 11: 3, 12: 124, 13: 2, 14: 2}
_CLASSES = {3: "empty_output", 10: "quota", 11: "auth"}


def _defaults(job: str) -> tuple[str, int]:
    return ("gemini-*-flash-high", 300) if job == "search" else ("gemini-*-pro-high", 600)


def _web(agy: Agy) -> list[str]:
    return ["read_url(*)"] if agy.version >= SETTINGS_FLAG else []


def _error(result: "Result", seconds: float) -> str:
    if result.exit_status == 12:
        return f"agy timeout after {seconds}s"
    if kind := _CLASSES.get(result.exit_status):
        return f"agy returned empty output [{kind}]: {result.message}"
    return f"agy exit {result.exit_status}: {result.message}"


def _finish(result: "Result", seconds: float, document: dict[str, Any] | None) -> int:
    status = _EXITS.get(result.exit_status, result.exit_status)
    if document and status != 2:
        show(json.dumps(document))
    elif result.delivered:
        show(result.response or "")
    else:
        say(f"ERROR: {_error(result, seconds)}")
    return status


def bridge(arguments: list[str], signals: Signals) -> int:
    options, words = _BRIDGE.translate(arguments)
    if "help" in options:
        return _BRIDGE.show_help()
    if "types" in options:
        show("\n".join("{:10} {:20} {}s".format(job, *_defaults(job)) for job in question.TYPES))
        return 0
    job, began, agy = options.get("type", "code"), time.monotonic(), Agy.find()
    pattern, usual_seconds = _defaults(job)
    seconds = number(options.get("timeout", usual_seconds), "--timeout")
    longest = number(options.get("warn_chars", 2000), "--digest-warn-chars")
    prompt = "\n".join(words) or piped_prompt(
        number(options.get("stdin_timeout", 30), "--stdin-timeout")
    )
    if not (
        model := options.get("model") or tiers.newest(agy.models(), pattern.replace("*", ".*"))
    ):
        raise usage_error(f"The account lists no {pattern}.", "Give --model.")
    broad, yolo = (
        os.environ.get(name) == "1" for name in ("AGY_ALLOW_BROAD_GRANT", "AGY_SKIP_PERMISSIONS")
    )
    if broad or yolo:
        say("WARNING: AGY_ALLOW_BROAD_GRANT or AGY_SKIP_PERMISSIONS widens what agy may do")
    _note(f"[agy_bridge] type={job} model={model} timeout={seconds}s", options)
    # As in the original, agy sees only --add-dir, and nothing that another job wrote.
    scratch = paths.state_folder("scratch", new_id())
    result = headless.ask(
        prompt,
        cancel=signals(),
        type=job,
        model=model,
        timeout=seconds,
        dirs=options.get("dirs", ()),
        digest="digest" in options,
        cwd=scratch,
        allow=_web(agy),
        sandbox=True,
        force=broad,
        yolo=yolo,
    )
    if any(scratch.iterdir()):
        say(f"WARNING: agy wrote outside --add-dir; the files are in {scratch}")
    if "digest" in options and 0 < longest < len(result.response or ""):
        say(f"WARNING: the digest has {len(result.response or '')} characters")
    document = {
        "success": result.delivered,
        "model_used": result.model.requested if result.delivered else result.model.transcript,
        "type": job,
        "duration_seconds": round(time.monotonic() - began),
        **(
            {"response": result.response}
            if result.delivered
            else {"error": _error(result, seconds)}
        ),
        **({"error_class": kind} if (kind := _CLASSES.get(result.exit_status)) else {}),
    }
    return _finish(result, seconds, document if "json" in options else None)


def _note(line: str, options: dict[str, Any]) -> None:
    if "log_file" in options:
        with open(options["log_file"], "a", encoding="utf-8") as log:
            log.write(line + "\n")
    elif "verbose" in options:
        say(line)


def gemini(arguments: list[str], signals: Signals) -> int:
    options, words = _GEMINI.translate(arguments)
    if "help" in options:
        return _GEMINI.show_help()
    began, agy, no_limit = time.monotonic(), Agy.find(), 30 * 86400
    if "version" in options:
        show(dotted(agy.version))
        return 0
    if (shape := options.get("format", "text")) not in ("text", "json"):
        raise usage_error(f"{shape!r} is not an output format.", "Use text or json.")
    patience = number(
        os.environ.get("GEMINI_SHIM_STDIN_TIMEOUT") or 30, "GEMINI_SHIM_STDIN_TIMEOUT"
    )
    prompt = options.get("prompt") or " ".join(words) or piped_prompt(patience)
    model = options.get("model")
    aliased = (
        id
        for id, aliases in _GEMINI_MODELS.items()
        if any(fnmatchcase(model or "", one) for one in aliases)
    )
    yolo = "yolo" in options or options.get("approval") == "yolo"
    # An alias names no exact model. Where its usual one has been retired, it means the tier.
    alias = next(aliased, "")
    retired = alias and alias not in agy.models()
    result = headless.ask(
        prompt,
        cancel=signals(),
        model=None if retired else alias or model,
        tier="pro" if "-pro-" in alias else "flash",
        dirs=[".", *options.get("dirs", ())],
        timeout=no_limit,
        force=True,
        **({"yolo": True} if yolo else {"type": "analysis", "sandbox": True, "allow": _web(agy)}),
    )
    document: dict[str, Any] | None = None
    if result.delivered:
        counts = (*result.usage[:2], sum(result.usage[:2])) if result.usage else (None,) * 3
        names = ("promptTokenCount", "candidatesTokenCount", "totalTokenCount")
        document = {
            "response": result.response,
            "usageMetadata": dict(zip(names, counts, strict=True)),
        }
        document |= {"model": "agy", "duration_seconds": round(time.monotonic() - began)}
    elif kind := _CLASSES.get(result.exit_status):
        document = {"error": {"message": result.message, "class": kind}}
    return _finish(result, no_limit, document if shape == "json" else None)
