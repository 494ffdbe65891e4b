"""`agy-media` and `cloud-debug`, as in yuting0624/antigravity-for-claude-code."""

import shlex
from pathlib import Path
from typing import Any

from foreman.errors import usage_error
from foreman.hosts.shims import Signals, exits, plugin_options
from foreman.hosts.shims.translator import Flag, Grammar, number
from foreman.jobs import api
from foreman.recipes import media as studying
from foreman.recipes.cloud_debug.digest import digest
from foreman.recipes.cloud_debug.sources import Query
from foreman.system.text import say, show

_MEDIA = Grammar(
    "agy-media FILE [focus words...] [options]",
    {
        "-o --out": Flag("out", "PATH"),
        "--convert": Flag("convert"),
        "-t --tier": Flag("tier", "TIER"),
        "--timeout": Flag("timeout", "DUR"),
        "--print-command": Flag("dry_run"),
    },
)
_CLOUD_DEBUG = Grammar(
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
)


def media(arguments: list[str], signals: Signals) -> int:
    options, words, _ = _MEDIA.translate(arguments)
    if "help" in options:
        return _MEDIA.show_help()
    if not words:
        raise usage_error(f"usage: {_MEDIA.usage}")
    source, focus, convert = Path(words[0]), " ".join(words[1:]), "convert" in options
    chosen: Any = plugin_options.model_choice(None, options.get("tier", "pro"))
    chosen["timeout"] = options.get("timeout")
    if "dry_run" in options:
        asked = studying.question(source, focus, convert, chosen)
        show(f"{shlex.join(api.dry_run('ask', asked)['argv'])}\n{asked.task}")
        return 0
    out = Path(options["out"]) if "out" in options else None
    found = studying.digest(source, focus, out=out, convert=convert, cancel=signals(), **chosen)
    show(found.text)
    say(f"agy-media: the transcript is {found.transcript}")
    return 0


def cloud_debug(arguments: list[str], signals: Signals) -> int:
    options, words, _ = _CLOUD_DEBUG.translate(arguments)
    if "help" in options:
        return _CLOUD_DEBUG.show_help()
    if words:
        raise usage_error(f"usage: {_CLOUD_DEBUG.usage}")
    options["limit"] = number(options.get("limit", 200), "--limit")
    query = Query(**{name: options[name] for name in Query._fields if name in options}).checked()
    if "dry_run" in options:
        show(shlex.join(query.argv()))
        return 0
    chosen = plugin_options.model_choice(None, options.get("tier", "flash"))
    export = Path(options["file"]) if "file" in options else None
    text, _, result = digest(query, export, cancel=signals(), **chosen)
    show(text)
    if result and not result.delivered:
        say(f"cloud-debug: {result.message}")
    return exits.CLOUD_DEBUG.of(result.exit_status).status if result else 0
