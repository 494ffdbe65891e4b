"""Which folders are trusted, and whether an agent file counts as the user's or as a worker's."""

import pytest
from support.helpers import refusal, write

from foreman.agy import agent_files
from foreman.antigravity_native.settings import SavedSettings
from foreman.errors import ForemanError
from foreman.model.assignment import Assignment
from foreman.model.job import Job
from foreman.model.turn import TurnRecord
from foreman.model.workspace import Worktree
from foreman.turns.planning import trust
from foreman.turns.planning.intent import EarlierConversation, new_intent

HOOKS = ".agents/hooks.json"
EARLIER = EarlierConversation("1", "A model")
READS = {"details": {"level": "read-only"}}


@pytest.fixture(autouse=True)
def top(agy):
    """The top of a checkout that has two folders."""
    for name in (".git", "src", "docs"):
        (agy.workspace / name).mkdir()
    return agy.workspace


def intent_in(folder, **options):
    return new_intent("ask", Assignment(task="x", cwd=folder, **options))


def trusting(*folders):
    return SavedSettings({"trustedWorkspaces": [str(folder) for folder in folders]})


def running_in(folder, **fields):
    return TurnRecord("1", "run", "accepted", cwd=str(folder), **{"sent": True, **fields})


def authors_in(folder):
    return [file.author for file in agent_files.find(str(folder))]


def admission(intent, cwd, unsettled=()):
    """Return the code with which a turn is refused, and the authors that are noted by then."""
    try:
        trust.admit(intent, str(cwd), unsettled)
    except ForemanError as error:
        return error.code, authors_in(cwd)
    return None, authors_in(cwd)


ADMITTED = (None, ["user"])
REFUSED = ("trust_required", [None])


def test_trust_comes_from_the_flag_the_turns_folder_or_the_jobs(top):
    intent = intent_in(top / "src")._replace(cwd=str(top / "docs"))
    assert trust.is_trusted(intent, trusting(top / "docs"))
    assert trust.is_trusted(intent, trusting(top / "src"))
    assert not trust.is_trusted(intent, trusting())
    assert trust.is_trusted(intent_in(top, trust=True), trusting())


def test_a_question_in_a_subfolder_needs_trust_for_the_hooks_of_its_checkout(top):
    write(HOOKS, {})
    intent = intent_in("src")
    assert refusal(trust.refuse_untrusted_folders, intent, trusting()).code == "trust_required"
    trust.refuse_untrusted_folders(intent, trusting(top))
    trust.refuse_untrusted_folders(intent, trusting(top / "src"))


@pytest.mark.parametrize(
    ("earlier", "advice"), [(None, "project --trust"), (EARLIER, "follow up with --trust")]
)
def test_a_workers_hook_is_refused_until_trust_is_renewed(top, earlier, advice):
    write(HOOKS, {})
    trust.note_workers_files(running_in(top), [])
    intent = intent_in(top)._replace(earlier=earlier)
    assert advice in refusal(trust.refuse_workers_files, intent, str(top)).next_step
    assert admission(intent, top) == ("trust_required", ["worker"])
    renewed = intent._replace(renews_trust=True)
    trust.refuse_workers_files(renewed, str(top))
    assert admission(renewed, top) == ADMITTED


def test_the_users_hook_stays_theirs_through_other_turns(top):
    write(HOOKS, {})
    intent = intent_in(top)
    trust.refuse_workers_files(intent, str(top))
    assert admission(intent._replace(earlier=EARLIER), top) == ADMITTED
    trust.note_workers_files(running_in(top), [])
    assert admission(intent, top, [running_in(top)]) == ADMITTED


@pytest.mark.parametrize(("allow", "author"), [([], None), (["command(make)"], "worker")])
def test_a_question_is_taken_for_the_author_only_if_it_had_a_grant(top, allow, author):
    write(HOOKS, {})
    trust.note_workers_files(running_in(top, options=Assignment(allow=allow), **READS), [])
    assert authors_in(top) == [author]


def test_in_another_folder_only_the_file_that_it_touched_is_the_workers(top):
    write("src/.agents/mcp_config.json", {})
    touched = write(top / "src" / HOOKS, {})
    trust.note_workers_files(running_in(top), [f"{top}/main.py", str(touched)])
    assert authors_in(top / "src") == [None, "worker"]


@pytest.mark.parametrize(
    ("folder", "fields", "expected"),
    [
        pytest.param(".", {}, REFUSED, id="here"),
        pytest.param("src", {}, REFUSED, id="in a subfolder"),
        pytest.param(".", {"sent": False}, ADMITTED, id="unsent"),
        pytest.param(".", READS, ADMITTED, id="it only reads"),
        pytest.param("vendor", {}, ADMITTED, id="in a repository of its own"),
        pytest.param("../other", {}, ADMITTED, id="elsewhere"),
    ],
)
def test_a_new_hook_is_refused_while_a_worker_may_be_writing_it(top, folder, fields, expected):
    (top / "vendor/.git").mkdir(parents=True)
    write(HOOKS, {})
    running = running_in((top / folder).resolve(), **fields)
    assert admission(intent_in(top), top, [running]) == expected


@pytest.mark.parametrize("workers_folder", [".", "docs"])
def test_a_subfolder_loads_no_new_hook_while_a_worker_is_in_its_checkout(top, workers_folder):
    write(HOOKS, {})
    assert admission(intent_in("src"), top / "src", [running_in(top / workers_folder)]) == REFUSED


def test_a_new_worktree_takes_no_new_hook_from_a_checkout_that_a_worker_is_in(top):
    tree = top.parent / "tree"
    write(tree / HOOKS, {})
    assert admission(intent_in(top), tree, [running_in(top)]) == REFUSED


@pytest.mark.parametrize("users_copy", ["{}", "{ }"])
@pytest.mark.parametrize("start", ["first turn", "follow-up", "after"])
def test_among_a_workers_changes_a_hook_is_the_users_if_they_have_it_too(top, start, users_copy):
    tree = top.parent / "tree"
    write(tree / HOOKS, "{}")
    write(top / HOOKS, users_copy)
    intent = intent_in(top)
    intent = intent._replace(job=intent.job._replace(workspace=Worktree("1", str(top), str(tree))))
    if start == "follow-up":
        intent = intent._replace(earlier=EARLIER, cwd=str(tree))
    if start == "after":
        intent = intent._replace(after=[Job("2", "earlier")])
    is_users = start == "first turn" or users_copy == "{}"
    assert admission(intent, tree) == (ADMITTED if is_users else REFUSED)
