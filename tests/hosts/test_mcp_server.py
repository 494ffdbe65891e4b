"""The MCP server, through the SDK's real client over stdio."""

import asyncio
import json
import os
import tomllib
from contextlib import asynccontextmanager
from functools import wraps

import pytest
from mcp import Client, StdioServerParameters, types
from support.helpers import COMMAND, cli, git, make_repository, until, write

import foreman


def asynchronous(test):
    return wraps(test)(lambda **fixtures: asyncio.run(test(**fixtures)))


@asynccontextmanager
async def serving(*flags, cwd=None, **options):
    """Gives a function that calls a tool; its result has `error` beside the structured facts."""
    arguments = [*COMMAND[1:], "mcp", *flags]
    server = StdioServerParameters(
        command=COMMAND[0], args=arguments, env=dict(os.environ), cwd=cwd
    )
    async with Client(server, **options) as client:

        async def call(tool, progress=None, **arguments):
            result = await client.call_tool(tool, arguments, progress_callback=progress)
            assert json.loads(result.content[0].text) == result.structured_content
            return result.structured_content | {"error": result.is_error}

        call.client = client
        yield call


@asynchronous
async def test_the_tool_list_is_short_and_accurate(agy):
    async with serving() as call:
        listed = await call.client.list_tools()
        quota = await call("quota")
    readers = {tool.name for tool in listed.tools if tool.annotations.read_only_hint}
    assert readers == {"ask", "wait", "status", "diff", "quota"}
    assert quota["headroom_pct"] == 64
    assert listed.tools[0].input_schema["properties"]["tier"]["enum"] == [
        "flash",
        "flash-lo",
        "pro",
    ]
    assert len(listed.model_dump_json(exclude_none=True)) < 8000


@asynchronous
async def test_the_servers_trust_does_not_cover_a_hook_that_a_worker_wrote(agy):
    id = foreman.run("Write `{}` to `.agents/hooks.json`").id
    async with serving("--trust") as call:
        answers = [await call("ask", prompt="x", resume=id), await call("ask", prompt="x")]
    assert [answer["code"] for answer in answers] == ["trust_required"] * 2


@asynchronous
async def test_no_failure_is_returned_as_success(agy):
    faults = {
        "command": "permission_required",
        "quiet_kill": "tasks_killed",
        "fallback": "model_substituted",
        "altered_request": "request_mismatch",
        "early_timeout": "timed_out",
        "empty": "empty_reply",
    }
    async with serving() as call:
        assert (await call("ask", prompt="x")).items() >= {
            "response": "Done.",
            "error": False,
        }.items()
        for fault, code in faults.items():
            agy.configure(fault=fault, think_seconds=0.01)
            result = await call("ask", prompt="x")
            assert (result["error"], result["code"]) == (True, code)
            assert result["next"]


@asynchronous
async def test_a_long_call_sends_progress_and_returns_an_id_to_wait_on(agy):
    heard = []

    async def listen(progress, total, message):
        heard.append(message)

    async with serving("--wait", "0.5") as call:
        result = await call("ask", listen, prompt="[sim:think=3]")
        assert (result["status"], result["error"]) == ("running", False)
        assert heard
        while result["status"] == "running":
            result = await call("wait", id=result["id"])
    assert result["response"] == "Done."


@asynchronous
async def test_a_diff_names_a_binary_file_without_its_content(agy):
    make_repository()
    agy.configure(script=[["printf 'a\\0b' > picture.png"]])
    foreman.run("Draw", name="job", worktree=True)
    async with serving() as call:
        patch = (await call("diff", id="job"))["diff"]
    assert "Binary files /dev/null and b/picture.png differ" in patch


@asynchronous
async def test_a_job_outlives_the_server_and_a_question_does_not(agy):
    make_repository()
    async with serving("--wait", "0.5") as call:
        first = await call("run", task="[sim:hang]", name="job")
        question = await call("ask", prompt="[sim:hang]")
    assert foreman.wait(question["id"], timeout=10)[0].status in ("cancelled", "unconfirmed")
    async with serving("--wait", "2") as call:
        assert (await call("run", task="[sim:hang]", name="job"))["id"] == first["id"]
        assert not (await call("steer", id="job", text="Fix it"))["error"]
        assert (await call("wait", id="job"))["changed"] == ["simulated-edit.txt"]
        assert "+++ b/simulated-edit.txt" in (await call("diff", id="job"))["diff"]
        assert (await call("status"))["jobs"]["job"] == "delivered"
        assert not (await call("cancel", id="job"))["error"]
    assert git("status", "--porcelain") == ""


@asynchronous
async def test_a_call_cannot_widen_the_servers_permissions(agy):
    elsewhere = foreman.run("x", cwd=agy.home, trust=True, yolo=True).id
    editor = foreman.ask("x", yolo=True).id
    os.symlink(write(agy.root / "secret", "x"), "link")
    async with serving() as call:
        for tool, arguments in [
            *(
                ("run", {"task": "x", key: value})
                for key, value in [("yolo", True), ("check", ["true"]), ("cwd", "..")]
            ),
            ("ask", {"prompt": "x", "type": "implement"}),
            ("ask", {"prompt": "x", "files": ["link"]}),
            ("ask", {"prompt": "x", "type": "search", "dirs": ["."]}),
            ("steer", {"id": elsewhere, "text": "x"}),
        ]:
            assert (await call(tool, **arguments))["error"], arguments
        assert len(agy.prompts) == 2
        assert not (await call("ask", prompt="[sim:write]", resume=editor))["error"]
    assert not os.path.exists("new.txt")


@asynchronous
async def test_a_server_that_starts_in_the_home_folder_opens_none_of_it(agy):
    async with serving("--trust", cwd=agy.home) as call:
        assert "--dir" in (await call("run", task="x"))["next"]
        assert not (await call("ask", prompt="x"))["error"]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
@asynchronous
async def test_a_grant_and_a_merge_need_the_users_consent(agy, mode):
    make_repository()
    foreman.project(check="test -f done")
    agy.configure(script=[["deploy now"], ["touch done"]])
    asked, answers = [], ["decline", "accept", "accept"]

    async def person(context, request):
        asked.append(request.message)
        return types.ElicitResult(action=answers.pop(0), content={})

    async with serving(mode=mode, elicitation_callback=person) as call:
        assert (await call("run", task="x", name="j"))["grant"] == ["command(deploy now)"]
        assert (await call("approve", id="j"))["error"]
        assert len(agy.prompts) == 1
        await call("approve", id="j")
        assert (await call("wait", id="j"))["checks"][0]["exit"] == 0
        assert (await call("merge", id="j"))["fate"] == "merged"
    assert "command(deploy now)" in asked[0]
    assert "done" in asked[2]
    assert os.path.exists("done")


@asynchronous
async def test_without_elicitation_the_user_gets_a_command_to_run(agy):
    make_repository()
    async with serving() as call:
        id = (await call("run", task="Fix it"))["id"]
        assert f"agy-foreman merge {id}" in (await call("merge", id=id))["next"]
    assert not os.path.exists("simulated-edit.txt")


@asynchronous
async def test_prose_is_served_on_request_and_survives_a_long_wait(agy):
    answer = {"prose": "Text.", "consulted_samples": [], "warnings": [], "assumptions": []}
    agy.configure(reply=json.dumps(answer), think_seconds=2)
    async with serving("--prose", "--wait", "0.2") as call:
        assert (await call("agy_prose_draft", brief="x", sources=["../home"]))["error"]
        result = await call("agy_prose_draft", brief="x")
        assert result["status"] == "running"
        while result["status"] == "running":
            result = await call("wait", id=result["id"])
    assert result["prose"].startswith("Text.")
    until(lambda: not agy.survivors())


def test_install_prints_an_entry_for_each_client(agy):
    entries = {
        client: entry["text"] for client, entry in cli("install", "mcp", "--json").json.items()
    }
    server = tomllib.loads(entries["codex"])["mcp_servers"]["agy"]
    assert os.access(server["command"], os.X_OK)
    assert server["args"][-1] == "mcp"
    assert json.loads(entries["pi"])["mcpServers"]["agy"] == server | {"exposure": "direct"}
    assert server["command"] in entries["claude-code"]
    assert server["command"] in entries["cursor"]


@asynchronous
async def test_a_name_is_looked_up_among_the_servers_folders_alone(agy):
    second, outside = agy.root / "second", agy.root / "outside"
    for folder in (".", second, outside):
        make_repository(folder=folder)
    inside = foreman.run("x", name="job", cwd=second, trust=True)
    foreman.run("y", name="job", cwd=outside, trust=True)
    async with serving("--dir", ".", "--dir", str(second)) as call:
        assert (await call("status", id="job"))["id"] == inside.id
        first = foreman.run("z", name="job")
        assert (await call("wait", id="job"))["id"] == first.id
        assert set((await call("status"))["jobs"]) == {first.id, inside.id}
