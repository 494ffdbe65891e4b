"""The documented invocations of the wrappers that the drop-in commands stand for."""

import json
import os
import re

import pytest
from helpers import FLASH, SONNET, cli, execute, until, write

from foreman.hosts import install

PRO = "gemini-3.1-pro-high"


@pytest.fixture
def shim(agy):
    install.shims([], agy.root / "shim s")
    return lambda name, *arguments, **options: execute(
        [agy.root / "shim s" / name, *arguments], **options
    )


def last_argv(agy):
    return " ".join(agy.starts[-1]["argv"])


def test_installing_never_overwrites_and_can_be_undone(agy):
    folder, other = (
        agy.home / ".local" / "bin",
        write(agy.root / "first" / "agy-job", "#!/bin/sh\n"),
    )
    other.chmod(0o755)
    theirs = write(folder / "gemini", "theirs")
    ran = cli("install", "shims", env={"PATH": f"{other.parent}:{folder}:{os.environ['PATH']}"})
    assert ran.status == 2 and f"{other} shadows it" in ran.out and len(os.listdir(folder)) == 6
    assert cli("install", "shims", "agy-job").status == 0
    assert cli("install", "shims", "--undo").status == 0
    assert list(folder.iterdir()) == [theirs] and theirs.read_text() == "theirs"


@pytest.mark.parametrize(
    ("arguments", "environment", "argv", "prompt"),
    [
        (["hi", "--yolo"], {}, f"--model {FLASH}", "hi --yolo"),
        (
            ["-t", "pro", "--timeout", "20", "-"],
            {},
            f"--model {PRO} .*--print-timeout 21s",
            "piped",
        ),
        (
            ["-m", "Claude Sonnet 4.6 (Thinking)", "-t", "pro", "--", "-x"],
            {},
            f"--model {SONNET}",
            "-x",
        ),
        (
            ["--yolo", "--sandbox", "-d", ".", "-d", "..", "a"],
            {},
            "--dangerously.*--add-dir.*--add-dir.*--sandbox",
            "a",
        ),
        (["--mode", "accept-edits", "a"], {}, "--mode accept-edits", "a"),
        (["--mode", "plan", "a"], {}, "--settings", "a\n\nChange no file"),
        (["--digest", "a"], {}, "", "a\n\nAnswer as a digest"),
        (["a"], {"DEFAULT_TIER": "flash-lo", "TIMEOUT": "1m"}, "flash-low .*61s", "a"),
        (["a"], {"DEFAULT_MODEL": SONNET}, SONNET, "a"),
        (["-t", "pro", "a"], {"DEFAULT_MODEL": FLASH, "TIER_PRO": SONNET}, SONNET, "a"),
    ],
)
def test_delegate(agy, shim, arguments, environment, argv, prompt):
    options = {f"CLAUDE_PLUGIN_OPTION_{name}": value for name, value in environment.items()}
    ran = shim("agy-delegate", *arguments, stdin="piped", env=options)
    assert (ran.status, ran.out) == (0, "Done.\n") and ran.err.startswith("AGY_USAGE {")
    assert re.search(argv, last_argv(agy)) and agy.prompts[0].startswith(prompt)


def test_delegate_continues_and_dry_runs(agy, shim):
    assert shim("agy-delegate", "--print-command", "a", env={"AGY_BIN": "/nowhere"}).out.startswith(
        "agy --model"
    )
    assert shim("agy-delegate", "-h").out.startswith("usage:") and agy.starts == []
    conversation = json.loads(shim("agy-delegate", "a").err[10:])["conversation_id"]
    for flags in (["-c"], ["--conversation", conversation]):
        assert shim("agy-delegate", *flags, "b").status == 0 and conversation in last_argv(agy)
    quiet = {
        "CLAUDE_PLUGIN_OPTION_STRUCTURED_OUTPUT": "off",
        "CLAUDE_PLUGIN_OPTION_DIGEST_WARN_CHARS": "2",
    }
    assert shim("agy-delegate", "a", env=quiet).err.startswith("agy-delegate: note")


@pytest.mark.parametrize(
    ("fault", "delegate", "signal", "bridge", "kind"),
    [
        ("model_error", 2, "AGY_FAILED", 1, None),
        ("fallback", 2, "AGY_FAILED", 16, None),
        ("empty", 3, None, 3, "empty_output"),
        ("quota", 10, "QUOTA_EXHAUSTED", 3, "quota"),
        ("signed_out_midway", 11, "AUTH_REQUIRED", 3, "auth"),
        ("early_timeout", 12, "TIMEOUT", 124, None),
        ("command", 15, "PERMISSION_DENIED", 15, None),
    ],
)
def test_each_failure_keeps_the_originals_exit_status(
    agy, shim, fault, delegate, signal, bridge, kind
):
    agy.configure(fault=fault, version="1.4.11", think_seconds=0.01)
    log = agy.root / "usage"
    ran = shim("agy-delegate", "a", env={"CLAUDE_PLUGIN_OPTION_USAGE_LOG": str(log)})
    assert ran.status == delegate
    assert re.findall(r'AGY_SIGNAL {"status":"(\w+)', ran.err + log.read_text()) == [
        signal
    ] * 2 * bool(signal)
    ran = shim("agy-bridge", "--json", "a")
    assert (ran.status, ran.json["success"], ran.json.get("error_class")) == (bridge, False, kind)
    ran = shim("gemini", "-o", "json", "a")
    assert ran.status == bridge and (
        ran.json["error"]["class"] == kind if kind else ran.err.startswith("ERROR: agy")
    )


@pytest.mark.parametrize(
    ("command", "environment", "status"),
    [
        ("agy-delegate", {}, 1),
        ("agy-delegate --bogus a", {}, 1),
        ("agy-delegate a", {"AGY_BIN": "/nowhere"}, 13),
        ("agy-delegate -m nothing a", {}, 14),
        ("agy-job status nothing", {}, 1),
        ("agy-trace", {}, 1),
        ("agy-trace nothing", {}, 2),
        ("agy-doctor", {}, 0),
        ("agy-doctor", {"AGY_BIN": "/nowhere"}, 1),
        ("agy-bridge", {}, 2),
        ("agy-bridge --json --model nothing a", {}, 2),
        ("agy-bridge --timeout 5m a", {}, 2),
        ("agy-bridge --add-dir / a", {}, 2),
        ("agy-bridge --types", {}, 0),
        ("gemini -o yaml a", {}, 2),
        ("gemini --version", {}, 0),
    ],
)
def test_invocations_that_send_nothing(agy, shim, command, environment, status):
    ran = shim(*command.split(), env=environment)
    assert (ran.status, agy.prompts) == (status, []) and not ran.out.startswith("{")


def test_large_prompts_and_replies_pass(agy, shim):
    agy.configure(reply_bytes=140_000)
    ran = shim("agy-delegate", "-", stdin="x" * 140_000)
    assert ran.status == 0 and ran.out.startswith("Done.\nLínea") and ran.out.endswith("The end.\n")


def test_jobs(agy, shim):
    slow, quick = (
        shim("agy-job", "start", "-t", "pro", task).out.strip() for task in ("[sim:hang]", "hi")
    )
    assert re.fullmatch(r"\d{8}-\d{6}-\d+-\d+", slow)
    until(
        lambda: (
            "state=done (rc=0: ok)" in shim("agy-job", "status", quick[:-1]).out
            and len(agy.prompts) == 2
        )
    )
    result = shim("agy-job", "result", quick)
    assert (result.status, result.out) == (0, "Done.\n") and result.err.endswith(
        "[exit rc=0: ok]\n"
    )
    assert shim("agy-job", "result", slow).status == 2
    assert shim("agy-job", "cancel", slow).out == f"cancelled {slow}\n" and not agy.survivors()
    assert shim("agy-job", "cancel", slow).out == "not running\n"
    assert shim("agy-job", "list", cwd="/").out == ""
    assert f"{slow}  cancelled" in shim("agy-job", "list", cwd="/", env={"ALL": "1"}).out
    own = {"AGY_DELEGATE": "echo", "ANTIGRAVITY_JOBS": str(agy.root / "jobs")}
    echoed = shim("agy-job", "start", "hello", env=own).out.strip()
    until(lambda: shim("agy-job", "result", echoed, env=own).out == "hello\n")


def test_trace(agy, shim):
    conversation = json.loads(shim("agy-delegate", "--yolo", "[sim:command=false]").err[10:])[
        "conversation_id"
    ]
    shown = shim("agy-trace", conversation).out
    path = shown.split("\n")[0].removeprefix("# ")
    assert shown == shim("agy-trace", "--last").out == shim("agy-trace", path).out
    assert "FAILED COMMANDS (1):\n  [step 2] exit=3" in shim("agy-trace", "--audit", "--last").out
    assert shim("agy-trace", "--raw", conversation).out.startswith('{"step_index":0')
    assert shim("agy-trace", "--list", "5").out.endswith(f"{conversation}  4 steps\n")
    assert shim("agy-trace", "--last", env={"AGY_BRAIN_DIR": str(agy.root)}).status == 2


def test_bridge_jobs_neither_see_nor_lose_each_others_files(agy, shim):
    wrote = shim("agy-bridge", "--type", "implement", "--", "[sim:write]")
    first = agy.starts[-1]["cwd"]
    assert wrote.status == 0 and first in wrote.err
    assert shim("agy-bridge", "--", "x").err == ""
    second = agy.starts[-1]["cwd"]
    assert os.listdir(second) == []
    assert cli("prune", "--older-than", "0s").status == 0
    assert os.listdir(first) == ["new.txt"] and not os.path.exists(second)


def test_bridge(agy, shim):
    ran = shim("agy-bridge", "--verbose", "--json", "--add-dir", ".", "--", "a", "b")
    assert ran.json | {"duration_seconds": 0} == {
        "success": True,
        "model_used": PRO,
        "type": "code",
        "duration_seconds": 0,
        "response": "Done.",
    }
    assert ran.err == f"[agy_bridge] type=code model={PRO} timeout=600s\n" and agy.prompts[
        0
    ].startswith("a\nb\n")
    assert agy.starts[-1]["settings"]["permissions"]["deny"] == ["write_file(*)", "command(*)"]
    flags = [
        "--type",
        "search",
        "--digest",
        "--digest-warn-chars",
        "2",
        "--log-file",
        "log",
        "--timeout",
        "9",
    ]
    ran = shim("agy-bridge", *flags, "--stdin-timeout", "5", stdin="piped")
    assert (
        ran.out == "Done.\n"
        and "WARNING" in ran.err
        and FLASH in (agy.workspace / "log").read_text()
    )
    broad = {"AGY_ALLOW_BROAD_GRANT": "1", "AGY_SKIP_PERMISSIONS": "1"}
    assert (
        shim(
            "agy-bridge",
            "--type",
            "implement",
            "--model",
            SONNET,
            "--add-dir",
            "/",
            "[sim:command]",
            env=broad,
        ).status
        == 0
    )


@pytest.mark.parametrize(
    ("arguments", "argv", "prompt"),
    [
        (["--debug", "hi"], f"{FLASH} .*--add-dir .*--sandbox", "hi"),
        (["-m", "gemini-2.5-pro-preview", "-p", "hi", "--print"], PRO, "hi"),
        (["--model=pro", "--approval-mode=yolo", "-p", ""], f"^--dangerously.*{PRO}", "piped"),
        (
            ["-p", "--yolo", "--include-directories", "..", "--no-color"],
            "^--dangerously.*--add-dir.*--add-dir",
            "piped",
        ),
        (["--sandbox", "-m", SONNET, "--", "-a", "b"], SONNET, "-a b"),
    ],
)
def test_gemini(agy, shim, arguments, argv, prompt):
    ran = shim("gemini", "--output-format=json", *arguments, stdin="piped")
    assert (
        ran.json["response"],
        ran.json["model"],
        ran.json["usageMetadata"]["totalTokenCount"],
    ) == ("Done.", "agy", 1240)
    assert re.search(argv, last_argv(agy)) and agy.prompts[0].split("\n")[0] == prompt
