"""`agy-media` and `cloud-debug`, as in yuting0624/antigravity-for-claude-code."""

import shlex
from pathlib import Path
from typing import Any

import foreman
from foreman.hosts.shims import Signals, exits, plugin_options
from foreman.hosts.shims.grammar import Flag, Grammar, parse_whole_number
from foreman.recipes import media
from foreman.recipes.cloud_debug.digest import digest
from foreman.recipes.cloud_debug.sources import Query
from foreman.system.text import say, show

_MEDIA_GRAMMAR = Grammar(
    "agy-media FILE [focus words...] [options]",
    {
        "-o --out": Flag("out", "PATH"),
        "--convert": Flag("convert"),
        "-t --tier": Flag("tier", "TIER"),
        "--timeout": Flag("timeout", "DUR"),
        "--print-command": Flag("dry_run"),
    },
)
_CLOUD_DEBUG_GRAMMAR = Grammar(
    "cloud-debug --service NAME [options]",
    {
        "-s --service": Flag("service", "NAME"),
        "-r --region": Flag("region", "REGION"),
        "-p --project": Flag("project", "PROJECT"),
        "--since": Flag("since", "DUR"),
        "--limit": Flag("limit", "N"),
        "--severity": Flag("severity", "LEVEL"),
        "--resource-type": Flag("resource_type", "TYPE"),
        "--file": Flag("file", "EXPORT"),
        "-t --tier": Flag("tier", "TIER"),
        "--print-command": Flag("dry_run"),
    },
    takes_words=False,
)
_DEFAULT_LOG_LIMIT = 200


def digest_media(arguments: list[str], signals: Signals) -> int:
    """Run `agy-media`: print a digest of a recording or an image, and save its transcript."""
    line = _MEDIA_GRAMMAR.parse_or_show_help(arguments)
    if line is None:
        return 0
    if not line.words:
        raise _MEDIA_GRAMMAR.usage_error()
    options = line.options
    file_name, *focus_words = line.words
    source = Path(file_name)
    focus = " ".join(focus_words)
    convert = "convert" in options
    model_options: Any = plugin_options.model_options(tier=options.get("tier", "pro"))
    model_options["timeout"] = options.get("timeout")

    if "dry_run" in options:
        assignment = media.build_assignment(source, focus, convert, model_options)
        command = shlex.join(foreman.dry_run("ask", assignment)["argv"])
        show(f"{command}\n{assignment.task}")
        return 0

    out = _optional_path(options.get("out"))
    answer = media.digest(
        source, focus, out=out, convert=convert, cancel=signals(), **model_options
    )
    show(answer.text)
    say(f"agy-media: the transcript is {answer.transcript}")
    return 0


def digest_logs(arguments: list[str], signals: Signals) -> int:
    """Run `cloud-debug`: print a digest of a service's logs."""
    line = _CLOUD_DEBUG_GRAMMAR.parse_or_show_help(arguments)
    if line is None:
        return 0
    options = line.options
    options["limit"] = parse_whole_number(options.get("limit", _DEFAULT_LOG_LIMIT), "--limit")
    query_fields = {name: options[name] for name in Query._fields if name in options}
    query = Query(**query_fields).checked()
    if "dry_run" in options:
        show(shlex.join(query.argv()))
        return 0

    model_options = plugin_options.model_options(tier=options.get("tier", "flash"))
    export = _optional_path(options.get("file"))
    text, _, result = digest(query, export, cancel=signals(), **model_options)
    show(text)
    if not result:  # there were no entries to ask agy about
        return 0
    if not result.delivered:
        say(f"cloud-debug: {result.message}")
    return exits.CLOUD_DEBUG.lookup(result.exit_status).status


def _optional_path(text: str | None) -> Path | None:
    if text is None:
        return None
    return Path(text)
