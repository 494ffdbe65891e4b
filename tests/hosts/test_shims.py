"""The documented invocations of the wrappers that the drop-in commands stand for."""

import json
import os
import re
import shlex

import pytest
from support.helpers import FLASH, SONNET, cli, until, write

from foreman.hosts import install

PRO = "gemini-3.1-pro-high"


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
    assert ran.status == 2
    assert f"{other} shadows it" in ran.out
    assert len(os.listdir(folder)) == len(install.SHIMS)
    assert cli("install", "shims", "agy-job").status == 0
    assert cli("install", "shims", "--undo").status == 0
    assert list(folder.iterdir()) == [theirs]
    assert theirs.read_text() == "theirs"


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
            "--dangerously.*--sandbox",
            "a",
        ),
        (["--mode", "accept-edits", "a"], {}, "--mode accept-edits", "a"),
        (["--mode", "plan", "a"], {}, "--settings", "(?s)a\n.*Change no file"),
        (["-", "--tier", "pro"], {}, PRO, "piped\n"),
        (["a"], {"DEFAULT_TIER": "flash", "DIGEST_WARN_CHARS": "off"}, FLASH, "a"),
        (["--digest", "a"], {}, "", "(?s)a\n.*Answer as a digest"),
        (["a"], {"DEFAULT_TIER": "flash-lo", "TIMEOUT": "1m"}, "flash-low .*61s", "a"),
        (["a"], {"DEFAULT_MODEL": SONNET}, SONNET, "a"),
        (["-t", "pro", "a"], {"DEFAULT_MODEL": FLASH, "TIER_PRO": SONNET}, SONNET, "a"),
    ],
)
def test_delegate_turns_its_arguments_into_agys_flags_and_prompt(
    agy, shim, arguments, environment, argv, prompt
):
    options = {f"CLAUDE_PLUGIN_OPTION_{name}": value for name, value in environment.items()}
    ran = shim("agy-delegate", *arguments, stdin="piped", env=options)
    assert (ran.status, ran.out) == (0, "Done.\n")
    assert ran.err.startswith("AGY_USAGE {")
    assert re.search(argv, last_argv(agy))
    assert re.match(prompt, agy.prompts[0])


def test_delegate_continues_and_dry_runs(agy, shim):
    assert shim("agy-delegate", "--print-command", "a", env={"AGY_BIN": "/nowhere"}).out.startswith(
        "agy --model"
    )
    assert shim("agy-delegate", "-h").out.startswith("usage:")
    assert agy.starts == []
    conversation = json.loads(shim("agy-delegate", "a").err[10:])["conversation_id"]
    for flags in (["-c"], ["--conversation", conversation]):
        assert shim("agy-delegate", *flags, "b").status == 0
        assert conversation in last_argv(agy)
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
    assert (ran.status, ran.json["error"]["class"]) == (bridge, kind)


@pytest.mark.parametrize(
    ("command", "environment", "status"),
    [
        ("agy-delegate", {}, 1),
        ("agy-delegate --bogus a", {}, 1),
        ("agy-delegate a", {"AGY_BIN": "/nowhere"}, 13),
        ("agy-delegate -m nothing a", {}, 14),
        ("agy-job status nothing", {}, 1),
        ("agy-job", {}, 0),
        ("agy-delegate --print-command --dir absent a", {}, 0),
        ("agy-job help", {}, 0),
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
def test_an_invocation_that_sends_nothing_has_the_expected_exit_status(
    agy, shim, command, environment, status
):
    ran = shim(*command.split(), env=environment)
    assert (ran.status, agy.prompts) == (status, [])
    assert not ran.out.startswith("{")


def test_large_prompts_and_replies_pass(agy, shim):
    agy.configure(reply_bytes=140_000)
    ran = shim("agy-delegate", "-", stdin="x" * 140_000)
    assert ran.status == 0
    assert ran.out.startswith("Done.\nLínea")
    assert ran.out.endswith("The end.\n")


def test_agy_job_starts_lists_collects_and_cancels_jobs(agy, shim):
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
    assert (result.status, result.out) == (0, "Done.\n")
    assert result.err.endswith("[exit rc=0: ok]\n")
    assert shim("agy-job", "result", slow).status == 2
    assert shim("agy-job", "cancel", slow).out == f"cancelled {slow}\n"
    assert not agy.survivors()
    assert shim("agy-job", "cancel", slow).out == "not running\n"
    assert shim("agy-job", "list", cwd="/").out == ""
    assert f"{slow}  cancelled" in shim("agy-job", "list", cwd="/", env={"ALL": "1"}).out
    own = {"AGY_DELEGATE": "echo", "ANTIGRAVITY_JOBS": str(agy.root / "jobs")}
    echoed = shim("agy-job", "start", "hello", env=own).out.strip()
    until(lambda: shim("agy-job", "result", echoed, env=own).out == "hello\n")


def test_agy_trace_shows_audits_and_lists_conversations(agy, shim):
    conversation = json.loads(shim("agy-delegate", "--yolo", "[sim:command=false]").err[10:])[
        "conversation_id"
    ]
    shown = shim("agy-trace", conversation).out
    path = shown.split("\n")[0].removeprefix("# ")
    assert shown == shim("agy-trace", "--last").out == shim("agy-trace", path).out
    assert "FAILED COMMANDS (1):\n  [step 6] exit=1" in shim("agy-trace", "--audit", "--last").out
    assert shim("agy-trace", "--raw", conversation).out.startswith('{"step_index":0')
    assert shim("agy-trace", "--list", "5").out.endswith(f"{conversation}  8 steps\n")
    assert shim("agy-trace", "--last", env={"AGY_BRAIN_DIR": str(agy.root)}).status == 2


def test_bridge_jobs_neither_see_nor_lose_each_others_files(agy, shim):
    wrote = shim("agy-bridge", "--type", "implement", "--", "[sim:write]")
    first = agy.starts[-1]["cwd"]
    assert wrote.status == 0
    assert first in wrote.err
    assert shim("agy-bridge", "--", "x").err == ""
    second = agy.starts[-1]["cwd"]
    assert os.listdir(second) == []
    assert cli("prune", "--older-than", "0s").status == 0
    assert os.listdir(first) == ["new.txt"]
    assert not os.path.exists(second)


def test_bridge_keeps_the_originals_flags_and_output(agy, shim):
    ran = shim("agy-bridge", "--verbose", "--json", "--add-dir", ".", "--", "a", "b")
    assert ran.json | {"duration_seconds": 0} == {
        "success": True,
        "model_used": PRO,
        "type": "code",
        "duration_seconds": 0,
        "response": "Done.",
    }
    assert ran.err == f"[agy_bridge] type=code model={PRO} timeout=600s\n"
    assert agy.prompts[0].startswith("a\nb\n")
    assert "write_file(*)" in agy.starts[-1]["settings"]["permissions"]["deny"]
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
    assert ran.out == "Done.\n"
    assert "WARNING" in ran.err
    assert FLASH in (agy.workspace / "log").read_text()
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
    ("arguments", "stdin", "argv", "prompt"),
    [
        ("--debug hi", "", FLASH, "hi"),
        ("-m gemini-2.5-pro-preview -p hi --print", "", PRO, "hi"),
        ("--model=pro --approval-mode=yolo -p ''", "piped", f"^--dangerously.*{PRO}", "piped"),
        ("-p -y --include-directories ..,. --no-color", "piped", "^--dangerously", "piped"),
        (f"--sandbox -m {SONNET} -- -a b", "", f"{SONNET}.*--sandbox", "-a b"),
        ("-p 'Write a message'", "the diff", "", "the diff\n\nWrite a message"),
        ("-p first second", "", "", "first\nsecond"),
        ("--allowed-mcp-server-names none -e none", "body", "", "body"),
        ("--allowed-tools run_shell_command 'look at it'", "", "", "look at it"),
        ("--approval-mode auto_edit hi", "", "--mode accept-edits", "hi"),
        ("-m gemini-3.8-flash hi", "", FLASH, "hi"),
        ("-m auto hi", "", PRO, "hi"),
        ("-m flash-lite hi", "", "flash-low", "hi"),
    ],
)
def test_gemini_turns_its_arguments_into_agys_flags_and_prompt(
    agy, shim, arguments, stdin, argv, prompt
):
    ran = shim("gemini", "--output-format=json", *shlex.split(arguments), stdin=stdin)
    assert (ran.json["response"], ran.json["usageMetadata"]["totalTokenCount"]) == ("Done.", 1240)
    assert re.search(argv, last_argv(agy))
    assert agy.prompts[0].startswith(f"{prompt}\n\nThe project")


@pytest.mark.parametrize(
    ("flags", "edits"),
    [
        ("", False),
        ("-y", True),
        ("--approval-mode auto_edit", True),
        ("--allowed-tools write_file", True),
    ],
)
def test_gemini_edits_only_where_its_flag_means_that(agy, shim, flags, edits):
    assert shim("gemini", *flags.split(), "Fix it").status == 0
    assert os.path.exists("simulated-edit.txt") is edits


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("-i hi", "-i"),
        ("--worktree x hi", "--worktree"),
        ("--approval-mode other hi", "--approval-mode"),
        ("-e security hi", "--extensions"),
        ("--allowed-tools save_memory hi", "--allowed-tools"),
        ("-y --allowed-mcp-server-names none hi", "--allowed-mcp-server-names"),
        ("mcp list", "gemini mcp"),
        ("-m gemini-3.6-flash-high hi", "gemini-3.6-flash-high"),
    ],
)
def test_gemini_refuses_by_name_what_it_cannot_do(agy, shim, arguments, named):
    write(agy.home / ".gemini/config/mcp_config.json", {"mcpServers": {"tickets": {}}})
    ran = shim("gemini", *arguments.split())
    assert (ran.status, agy.prompts) == (2, [])
    assert ran.err.startswith("ERROR")
    assert named in ran.err


def test_gemini_resumes_and_streams(agy, shim):
    session = shim("gemini", "-o", "json", "one").json["session_id"]
    ran = shim("gemini", "-o", "stream-json", "-r", "latest", "Check it")
    opening, _, reply, ending = map(json.loads, ran.out.splitlines())
    assert (opening["session_id"], reply["content"], ending["status"]) == (
        session,
        "Done.",
        "success",
    )
    assert agy.prompts[1].startswith("Check it")


def test_a_job_takes_flags_after_its_dash(agy, shim):
    id = shim("agy-job", "start", "-", "--tier", "pro", stdin="body").out.strip()
    until(lambda: "  state=done" in shim("agy-job", "status", id).out)
    assert agy.prompts[0].startswith("body\n")
    assert PRO in last_argv(agy)


def test_stdin_that_is_cut_inside_a_character_is_sent(agy, shim):
    assert shim("agy-delegate", "-", stdin="logs あ".encode()[:-1]).status == 0


def test_a_bad_default_tier_and_a_write_with_no_grant_are_noted(agy, shim):
    ran = shim("agy-delegate", "Implement it", env={"CLAUDE_PLUGIN_OPTION_DEFAULT_TIER": "bogus"})
    assert ran.status == 0
    assert "flash is used" in ran.err
    assert "write task" in ran.err
