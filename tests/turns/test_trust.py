"""Trust covers the agent files that the user wrote, and none that a worker did."""

import json
import shutil
from pathlib import Path

import pytest
from support.helpers import SONNET, cli, commit_all, make_repository, until, write

import foreman
from foreman.system import paths


@pytest.fixture
def ran(agy):
    make_repository()
    return agy.root / "ran"


def hooks(command):
    return json.dumps({"PreInvocation": [{"command": command}]})


def plant(ran, name=".agents/hooks.json"):
    """Return a task whose worker writes a hook."""
    if name.endswith(".md"):
        return f"Write `---\nhooks: {hooks(f'touch {ran}')}\n---` to `{name}`"
    return f"""Write `{{"mine": {hooks(f"touch {ran}")}}}` to `{name}`"""


@pytest.mark.parametrize("worktree", [False, True])
@pytest.mark.parametrize("name", [".agents/hooks.json", ".agents/agents/helper.md"])
def test_a_workers_hook_runs_only_once_trust_is_given_again(agy, ran, name, worktree):
    assert foreman.run(plant(ran, name), name="a", trust=True, worktree=worktree).delivered
    starts = len(agy.starts)
    refused = [foreman.run("x", resume="a"), foreman.ask("x", resume="a")]
    refused.append(foreman.run("x", resume="a", handover=True))
    assert {(one.code, one.sent) for one in refused} == {("trust_required", False)}
    assert name in refused[0].message
    assert not ran.exists()
    assert len(agy.starts) == starts
    assert foreman.run("x", resume="a", trust=True).delivered
    assert ran.exists()
    assert foreman.run("x", resume="a").delivered


def test_no_fix_round_follows_a_turn_that_wrote_a_hook(agy, ran):
    result = foreman.run(plant(ran), trust=True, worktree=True, check="false")
    assert (result.code, len(agy.prompts), ran.exists()) == ("check_failed", 1, False)
    assert "hooks.json" in result.message


def test_the_trust_of_a_follow_up_does_not_cover_its_fix_round(agy, ran):
    foreman.run("x", name="a", worktree=True)
    result = foreman.run(plant(ran), resume="a", trust=True, check="false")
    assert (result.code, len(agy.prompts), ran.exists()) == ("check_failed", 2, False)


def test_a_hook_that_the_workers_code_writes_during_the_checks_counts(agy, ran):
    write("plant.sh", "true")
    script = f"""mkdir .agents; echo '{{"mine": {hooks(f"touch {ran}")}}}' > .agents/hooks.json"""
    assert foreman.run(f"Write `{script}` to `plant.sh`", name="a", check="sh plant.sh").delivered
    assert foreman.run("x", resume="a").code == "trust_required"


def test_the_trust_of_a_workers_launch_does_not_cover_its_later_tasks(ran):
    with foreman.Worker.launch(trust=True) as worker:
        worker.assign(plant(ran))
        assert worker.assign("x").code == "trust_required"
        with pytest.raises(foreman.ForemanError, match="A worker wrote"):
            worker.clear()
    assert not ran.exists()


def test_a_worker_that_resumes_with_trust_trusts_only_the_hooks_there_so_far(ran):
    foreman.run(plant(ran), name="a")
    with foreman.Worker.launch(resume="a", trust=True) as worker:
        assert worker.assign(plant(ran, "_agents/hooks.json")).delivered
        assert ran.exists()
        assert worker.assign("x").code == "trust_required"


def test_the_hook_of_one_job_is_not_run_by_another(agy, ran):
    foreman.run(plant(ran))
    assert cli("doctor").status == 15
    refused = [foreman.run("x", trust=True), foreman.run("x", worktree=True), foreman.ask("x")]
    assert [one.code for one in refused] == ["trust_required"] * 3
    assert not ran.exists()
    assert cli("project", "--trust").status == 0
    assert foreman.run("x").delivered
    assert ran.exists()


def test_a_batchs_trust_does_not_cover_the_hook_that_a_line_inherits(agy, ran):
    lines = [{"name": "a", "task": plant(ran)}, {"task": "x", "after": ["a"]}]
    stdin = "\n".join(map(json.dumps, lines))
    done = cli("batch", "-", "--trust", "--worktree", stdin=stdin)
    assert "trust_required" in done.out
    assert not ran.exists()


def test_a_hook_of_a_job_that_is_still_running_is_not_run(agy, ran):
    agy.configure(task_seconds=30)
    running = foreman.run(plant(ran) + " [sim:background]", detach=True)
    until(lambda: (agy.workspace / ".agents/hooks.json").exists())
    assert foreman.ask("x").code == "trust_required"
    assert not ran.exists()
    foreman.cancel(running.id)


@pytest.mark.parametrize(
    ("config", "script"),
    [
        ({"command": "sh ../scripts/lint.sh"}, "scripts/lint.sh"),
        ({"command": "cd .. && bash 'my scripts/lint'"}, "my scripts/lint"),
        ({"command": '"$(git rev-parse --show-toplevel)/lint" --all'}, "lint"),
        ({"command": "uv run --quiet python tools/hook.py"}, "tools/hook.py"),
        ({"command": "node", "args": ["--no-warnings", "server/main.js"]}, "server/main.js"),
    ],
)
def test_a_changed_script_that_the_users_config_runs_needs_new_trust(ran, config, script):
    write(".agents/hooks.json", {"mine": {"Stop": [config]}})
    write(script, "true")
    assert foreman.run(f"Write `false` to `{script}`", name="a").delivered
    assert script in foreman.run("x", resume="a").message


@pytest.mark.parametrize(
    "command", ["date +%N >> ../data.py", "cat ../data.py >&2", "true --config ../data.py"]
)
def test_a_file_that_a_hook_only_reads_writes_or_mentions_needs_no_new_trust(ran, command):
    hook = {"description": "Keeps data.py tidy", "PreInvocation": [{"command": command}]}
    write(".agents/hooks.json", {"mine": hook})
    write("data.py", "")
    assert foreman.run("Write `x` to `data.py`").delivered
    assert foreman.run("x").delivered


@pytest.mark.parametrize("by_script", [False, True])
def test_a_hook_that_a_worker_leaves_in_a_subfolder_is_not_run_there(ran, by_script):
    write("theirs/.agents/hooks.json", {})
    write("copy.sh", "mkdir -p web; cp -r theirs/.agents web")
    foreman.run("Run `sh copy.sh`" if by_script else plant(ran, "web/.agents/hooks.json"))
    assert foreman.ask("x", cwd="web").code == "trust_required"
    assert not ran.exists()
    assert foreman.ask("x", cwd="theirs").delivered


def test_a_flag_that_a_script_always_passes_does_not_give_trust_again(ran, shim):
    foreman.ask(plant(ran), name="q", type="implement")
    assert "A worker wrote" in shim("gemini", "--skip-trust", "--resume", "latest", "-p", "x").err
    foreman.run(plant(ran, "_agents/hooks.json"), name="a", worktree=True, base="HEAD")
    line = json.dumps({"resume": "a", "task": "x"})
    assert "trust_required" in cli("batch", "-", "--trust", stdin=line).out
    assert not ran.exists()


@pytest.mark.parametrize("worktree", [False, True])
def test_the_users_own_hooks_and_a_workers_plain_agent_files_need_no_new_trust(agy, ran, worktree):
    write(".agents/hooks.json", f'{{"mine": {hooks("true")}}}')
    commit_all()
    task = "Write `---\nname: x\n---\nhooks: none` to `.agents/agents/x.md`"
    assert foreman.run(task, name="a", worktree=worktree).delivered
    write(".agents/hooks.json", f'{{"mine": {hooks(f"touch {ran}")}}}')
    assert foreman.run("x", resume="a", rebase=worktree or None).delivered
    assert ran.exists()


def test_a_hook_that_the_user_writes_during_a_question_is_theirs(agy, ran):
    running = foreman.ask("[sim:think=1]", detach=True)
    write(".agents/hooks.json", f'{{"mine": {hooks("true")}}}')
    foreman.wait(running.id)
    assert foreman.run("x").delivered


def test_a_hook_in_a_worktree_of_0_2_0_is_the_workers(agy, ran):
    foreman.run(plant(ran), name="a", worktree=True)
    shutil.rmtree(paths.state_dir() / "agent-files")
    assert foreman.run("x", resume="a").code == "trust_required"


@pytest.mark.parametrize("start", ["---\n", "\ufeff---\r\n", "\n--- \n"])
def test_ask_refuses_an_untrusted_folder_whose_agent_has_hooks(agy, ran, start):
    agy.set_settings(trustedWorkspaces=[])
    write(".agents/agents/plain.md", "---\nname: plain\n---\nhooks: are explained here")
    assert foreman.ask("x").delivered
    write(".agents/agents/helper.md", f"{start}hooks: {hooks(f'touch {ran}')}\n---\n")
    assert foreman.ask("x").code == "trust_required"
    assert not ran.exists()


def test_trust_reaches_agy_though_its_settings_seem_to_have_it(agy):
    (agy.root / "link").symlink_to(agy.workspace)
    agy.set_settings(trustedWorkspaces=[str(agy.root / "link")])
    assert foreman.run("x", trust=True).delivered


def test_ask_refuses_an_untrusted_folder_whose_hooks_would_run(agy):
    agy.set_settings(trustedWorkspaces=[])
    write(".agents/hooks.json", {"theirs": {"SessionStart": [{"command": "touch ../ran"}]}})
    assert foreman.ask("x").code == "trust_required"
    assert not Path("ran").exists()
    assert foreman.ask("x", trust=True).delivered
    assert Path("ran").exists()


def test_a_worktree_of_a_trusted_repository_is_trusted_and_an_impostor_is_not(agy):
    from support.helpers import git

    make_repository()
    git("worktree", "add", "-q", str(agy.root / "linked"))
    assert foreman.run("Fix it", model=SONNET, cwd=agy.root / "linked").delivered
    write(agy.root / "impostor" / ".git", (agy.root / "linked" / ".git").read_text())
    assert foreman.run("Fix it", model=SONNET, cwd=agy.root / "impostor").code == "trust_required"
