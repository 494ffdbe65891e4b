"""migrate carries a Claude Code set-up over to agy, and can be undone."""

import json
import os
import subprocess
import sys

import pytest
from support.helpers import cli, execute, logs_of, write

import foreman
from foreman import files
from foreman.recipes.migrate.permissions import translate

EVERYTHING = ("migrate", "--apply", "--include-repos")
SECRET = "hunter2hunter2"


def hook(command, matcher=""):
    return [{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]


def contents(agy):
    """Every file of the user's, but for the journal and its backups."""
    found = (path for folder in (agy.home, agy.workspace) for path in folder.rglob("*"))
    own = (path for path in found if path.is_file() and ".agy-migrate" not in path.parts)
    return {path: path.read_bytes() for path in own}


@pytest.fixture(autouse=True)
def claude(agy):
    home, project, plugin = agy.home / ".claude", agy.workspace, agy.root / "cache" / "kit"
    own = {"db": {"command": "db"}, "keyed": {"command": "k", "env": {"KEY": SECRET}}}
    facts = {"hasTrustDialogAccepted": True, "mcpServers": own, "enabledMcpjsonServers": ["yes"]}
    web = {"type": "http", "url": "https://a.example", "headers": {"Authorization": SECRET}}
    rules = {"allow": [f"Bash(curl -u a:{SECRET} x)"], "deny": ["Bash(rm -rf:*)", "Read(./.env)"]}
    hooks = {"SessionStart": hook('echo "Hello from $PWD"'), "PreToolUse": hook("guard", "Bash")}
    memory = home / "projects" / "".join(one if one.isalnum() else "-" for one in str(project))
    for path, content in {
        agy.home / ".claude.json": {"projects": {str(project): facts}, "mcpServers": {"web": web}},
        home / "settings.json": "\ufeff" + json.dumps({"permissions": rules, "hooks": hooks}),
        home / "CLAUDE.md": "Be brief.",
        home / "skills/tidy/SKILL.md": "---\nname: tidy\nallowed-tools: Bash\n---\nTidy.",
        home / "commands/ship.md": "---\r\ndescription: Ship it\r\n---\r\nShip.",
        home / "plugins/installed_plugins.json": {
            "plugins": {"kit@x": [{"installPath": str(plugin)}]}
        },
        memory / "memory/notes.md": "A paragraph, see [[other]].\n\n" * 500,
        plugin / "skills/s/SKILL.md": "A skill",
        plugin / ".mcp.json": {"srv": {"command": "${CLAUDE_PLUGIN_ROOT}/srv"}},
        project / ".git/HEAD": "",
        project / "CLAUDE.md": "Rules",
        project / ".mcp.json": {"mcpServers": {"yes": {"command": "y"}, "no": {"command": "n"}}},
    }.items():
        write(path, content)
    os.mkfifo(home / ".credentials.json")  # opening it would hang
    (plugin / "leak").symlink_to(agy.home / ".claude.json")
    agy.set_settings(trustedWorkspaces=[])


def test_the_default_is_a_dry_run_that_prints_no_secret(agy):
    before, ran = contents(agy), cli("migrate", "--include-repos")
    assert ran.status == 0
    assert "dry run" in ran.out
    assert contents(agy) == before
    assert SECRET not in ran.out + ran.err + cli(*EVERYTHING, "--json").out


def test_denials_are_carried_and_grants_only_proposed(agy):
    assert "Read(./.env)" in cli(*EVERYTHING).out
    settings = files.read_object(agy.data / "settings.json")
    assert settings == {"trustedWorkspaces": [], "permissions": {"deny": ["command(rm -rf)"]}}
    cli(*EVERYTHING, "--apply-permissions")
    assert files.read_object(agy.data / "settings.json")["trustedWorkspaces"] == [
        str(agy.workspace)
    ]


def test_a_projects_servers_stay_its_own_and_take_no_secret_there(agy):
    cli(*EVERYTHING)
    config = agy.home / ".gemini/config"
    assert files.read_object(config / "mcp_config.json")["mcpServers"].keys() == {"web"}
    assert files.read_object(agy.workspace / ".agents/mcp_config.json")["mcpServers"].keys() == {
        "yes",
        "db",
    }
    server = files.read_object(config / "plugins/kit/mcp_config.json")["mcpServers"]["srv"]
    assert server == {"command": f"{config}/plugins/kit/srv"}
    assert not any(config.rglob("leak"))


def test_a_long_note_becomes_rules_that_agy_loads(agy):
    cli(*EVERYTHING)
    rules = [path.read_text() for path in (agy.workspace / ".agents/rules").iterdir()]
    for rule in rules:
        assert rule.startswith("---\ntrigger: always_on")
        assert len(rule) <= 12_000
    assert "".join(rules).count("[other](other.md)") == 500
    assert os.readlink("AGENTS.md") == "CLAUDE.md"


def test_a_translated_hook_works_and_another_is_reported_and_left_out(agy):
    assert "leave out a PreToolUse hook" in cli("migrate", "--apply").out
    transcript = logs_of(agy, foreman.ask("x").conversation_id) / "transcript.jsonl"
    assert f"Hello from {agy.workspace}" in transcript.read_text()
    assert "guard" not in (agy.home / ".gemini/config/hooks.json").read_text()


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("echo Not yet >&2; exit 2", "Not yet"),
        ("""echo '{"decision": "block", "reason": "Test it"}'""", "Test it"),
        ("echo Fine", None),
        ("exit 1", None),
    ],
)
def test_a_stop_hook_keeps_agy_going_only_where_it_would_block_claude(agy, command, reason):
    write(agy.home / ".claude/settings.json", {"hooks": {"Stop": hook(command)}})
    cli("migrate", "--apply")
    hooks = files.read_object(agy.home / ".gemini/config/hooks.json")["claude-code-hooks"]
    said = execute(["sh", "-c", hooks["Stop"][0]["command"]], stdin="{}").out
    assert json.loads(said or "null") == (reason and {"decision": "continue", "reason": reason})


def test_applying_twice_changes_nothing_and_undo_restores_all_but_edits(agy):
    before = contents(agy)
    cli(*EVERYTHING)
    assert "nothing to change" in cli(*EVERYTHING).out
    edited = write(agy.home / ".gemini/config/plugins/kit/skills/s/SKILL.md", "mine now")
    assert "dry run" in cli("migrate", "--undo").out
    assert os.path.islink("AGENTS.md")
    assert "edited since" in cli("migrate", "--undo", "--apply").out
    assert contents(agy) == before | {edited: b"mine now"}


@pytest.mark.parametrize("broken", ["{,}", "[]", '{"mcpServers": []}'])
def test_an_unparsable_target_is_an_error_and_stays(agy, shim, broken):
    target = write(agy.home / ".gemini/config/mcp_config.json", broken)
    ran = shim("agy-migrate", "--apply", "--json")
    assert (ran.status, target.read_text()) == (17, broken)
    assert [step["unit"] for step in ran.json if step["level"] == "error"] == ["mcp"]


def test_a_missing_claude_folder_exits_18(agy, shim):
    assert shim("agy-migrate", env={"CLAUDE_CONFIG_DIR": str(agy.root / "none")}).status == 18


DYING = """
import os, sys
from foreman.recipes.migrate import places, run
left, fsync = int(sys.argv[1]), os.fsync
def dying(descriptor):
    global left
    if not (left := left - 1): os.kill(os.getpid(), 9)
os.fsync = dying
run.migrate(places.Choices(include_repos=True), apply=True)
"""


@pytest.mark.parametrize("writes", [2, 5, 9, 14])
def test_kill_9_in_the_middle_of_a_write_leaves_nothing_that_undo_cannot_restore(agy, writes):
    before = contents(agy)
    assert subprocess.call([sys.executable, "-c", DYING, str(writes)]) == -9
    for path in (agy.home / ".gemini").rglob("*.json"):
        files.read_object(path)
    assert cli("migrate", "--undo", "--apply").status == 0
    assert contents(agy) == before


@pytest.mark.parametrize(
    ("rule", "translated"),
    [
        ("Bash(git diff:*)", "command(git diff)"),
        ("Bash(npm run *)", "command(npm run)"),
        ("Bash(git * main)", None),
        ("Edit(//srv/data/**)", "write_file(/srv/data)"),
        ("Read(**/*.pem)", None),
        ("WebFetch(domain:a.example)", "read_url(a.example)"),
        ("mcp__db__drop", "mcp(db/drop)"),
        ("Task", None),
    ],
)
def test_a_claude_rule_is_translated_only_if_agy_has_an_equivalent(rule, translated):
    assert translate(rule) == translated


@pytest.mark.parametrize(
    "server",
    [
        {"command": "npx", "args": ["pg", f"postgresql://app:{SECRET}@db/prod"]},
        {"command": "npx", "args": ["docs", "--api-key", SECRET]},
        {"type": "http", "url": f"https://a.example/{SECRET}a1b2c3/mcp"},
    ],
)
def test_a_secret_in_a_private_servers_arguments_enters_no_repository(agy, server):
    facts = {"projects": {str(agy.workspace): {"mcpServers": {"private": server}}}}
    write(agy.home / ".claude.json", facts)
    assert "leave out private" in cli(*EVERYTHING).out


def test_a_rule_is_shown_without_what_could_be_a_secret(agy):
    commands = [f"PGPASSWORD={SECRET} psql", f"mysql -p{SECRET}", f"export A={SECRET} && b"]
    rules = [f"Bash({command})" for command in [*commands, "git push --force"]]
    write(agy.home / ".claude/settings.json", {"permissions": {"allow": rules}})
    printed = cli("migrate").out
    assert SECRET not in printed
    assert "command(git push --force)" in printed


def test_code_in_instructions_and_notes_moves_as_it_is(agy):
    code = "```\nif [[ -f x ]]; then\n[[bin]]\n```\n"
    write(agy.home / ".claude/CLAUDE.md", code)
    write(next(agy.home.glob(".claude/projects/*/memory")) / "MEMORY.md", code)
    cli(*EVERYTHING)
    assert next(agy.home.rglob("claude-md.md")).read_text().endswith(code)
    assert (agy.workspace / ".agents/rules/memory.md").read_text().endswith(code)


def test_linked_commands_move_and_a_dangling_one_stops_no_other(agy):
    write(agy.root / "dotfiles/log.md", "--- \ndescription: >\n  Show it\n---\nLog.")
    (agy.home / ".claude/commands/git").symlink_to(agy.root / "dotfiles")
    (agy.home / ".claude/commands/old.md").symlink_to("gone")
    cli("migrate", "--apply")
    assert "  Show it" in next(agy.home.rglob("git-log/SKILL.md")).read_text()


def test_a_plugins_own_links_and_listed_files_are_not_lost(agy):
    kit = agy.root / "cache/kit"
    write(kit / ".claude-plugin/plugin.json", {"hooks": ["./h.json"]})
    write(kit / "h.json", {"hooks": {"PostToolUse": hook("guard")}})
    (kit / "alias").symlink_to("skills")
    assert "leave out a PostToolUse hook" in cli("migrate", "--apply").out
    assert (agy.home / ".gemini/config/plugins/kit/alias/s/SKILL.md").exists()


def test_undo_takes_grants_out_of_settings_that_have_changed_since(agy):
    cli("migrate", "--apply", "--apply-permissions")
    settings = files.read_object(path := agy.data / "settings.json")
    settings["permissions"]["allow"].append("command(mine)")
    write(path, settings | {"colorScheme": "dark"})
    cli("migrate", "--undo", "--apply")
    mine = {"permissions": {"allow": ["command(mine)"]}, "colorScheme": "dark"}
    assert files.read_object(path) == mine | {"trustedWorkspaces": []}
