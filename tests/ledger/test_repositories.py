"""Which repository's job or batch a name stands for."""

import os

import pytest
from support.helpers import git, make_repository, refusal
from support.stored_turns import add_job, add_turn

from foreman.ledger.store import Ledger
from foreman.model.batch import BatchRecord


@pytest.fixture
def places(agy):
    """Three repositories. The working directory is in none of them."""
    folders = [agy.root / name for name in ("one", "two", "three")]
    for folder in folders:
        (folder / ".git").mkdir(parents=True)
    return [str(folder) for folder in folders]


def add_named(id, folder, name="job", **fields):
    add_job(id, name=name, key=name, folder=str(folder), **fields)
    add_turn(id, job=id, name=name)


def add_batch(id, folder, name="job"):
    with Ledger() as ledger:
        ledger.batches.save(BatchRecord(id, name, "list", folder))


def test_a_name_is_found_here_first_and_elsewhere_if_it_is_unique(places):
    one, two, three = places
    add_named("aa11", one)
    with Ledger(two) as ledger:
        assert ledger.find("job").id == "aa11"
    add_named("bb22", two)
    with Ledger(one) as ledger:
        assert ledger.find("job").id == "aa11"
        assert ledger.find("job", two).id == "bb22"
    with Ledger(three) as ledger:
        detail = refusal(ledger.find, "job").detail
        assert f"aa11  in {one}" in detail
        assert f"bb22  in {two}" in detail
        assert ledger.find("aa").id == "aa11"


def test_a_job_here_outranks_a_batch_elsewhere_and_the_other_way_round(places):
    one, two, three = places
    add_named("aa11", one)
    add_batch("bb22", two)
    with Ledger(one) as ledger:
        assert (ledger.find_batch("job"), ledger.find("job").id) == (None, "aa11")
    with Ledger(two) as ledger:
        assert ledger.find_batch("job").id == "bb22"
        assert refusal(ledger.find, "job").detail == "job is a batch."
    with Ledger(three) as ledger:
        assert "2 others have it" in refusal(ledger.find_batch, "job").detail


def test_a_name_keeps_its_meaning_while_a_command_waits(places):
    one, two, _ = places
    add_named("aa11", one)
    with Ledger(two) as ledger:
        assert ledger.find("job").id == "aa11"
        add_named("bb22", two)
        assert ledger.find("job").id == "aa11"


def test_a_queued_line_does_not_speak_with_the_turn_of_a_namesake(places):
    one, two, _ = places
    add_named("aa11", one)
    add_named("bb22", two, state="discarded")
    add_job("cc33", name="job", key="job", folder=two, state="queued", fingerprint="other work")
    with Ledger(two) as ledger:
        line = ledger.find("job")
    assert (line.id, line.status, line.sent) == ("cc33", "queued", False)


@pytest.mark.parametrize("add", [add_named, add_batch])
def test_merging_and_discarding_take_a_name_only_from_this_repository(places, add):
    one, two, _ = places
    add("aa11", one)
    with Ledger(f"{one}/sub") as ledger:
        work = ledger.find_own("job")
        assert (work.id, ledger.reference_to(work)) == ("aa11", "job")
    for folder in (two, None):
        with Ledger(folder) as ledger:
            error = refusal(ledger.find_own, "job")
            assert (error.code, one in error.detail) == ("not_found", True)
            assert "give the id aa11" in error.next_step
            assert ledger.find_own("aa11").id == ledger.reference_to(work) == "aa11"


def test_merging_and_discarding_take_the_start_of_an_id_anywhere(places):
    add_named("aa11", places[0])
    with Ledger() as ledger:
        assert ledger.find_own("aa").id == "aa11"


def test_ids_and_unique_names_work_in_a_folder_that_was_removed(agy, places):
    add_named("aa11", places[0])
    (agy.root / "gone").mkdir()
    os.chdir(agy.root / "gone")
    os.rmdir(agy.root / "gone")
    with Ledger() as ledger:
        assert ledger.find("job").id == ledger.find_own("aa11").id == "aa11"
        assert refusal(ledger.find_own, "job").code == "not_found"


def test_a_folder_in_no_repository_has_its_own_names_until_one_is_made_around_it(agy):
    add_named("aa11", agy.workspace / "sub")
    with Ledger() as ledger:
        assert refusal(ledger.find_own, "job").code == "not_found"
    (agy.workspace / ".git").mkdir()
    with Ledger() as ledger:
        assert ledger.find_own("job").id == "aa11"


def test_bare_repositories_in_one_folder_have_their_own_names(agy):
    make_repository()
    for bare, worktree in (("a.git", "a1"), ("a.git", "a2"), ("b.git", "b1")):
        if not (agy.root / bare).exists():
            git("clone", "-q", "--bare", ".", agy.root / bare)
        git("worktree", "add", "-q", agy.root / worktree, cwd=agy.root / bare)
    add_named("aa11", agy.root / "a1")
    with Ledger(str(agy.root / "a2")) as ledger:
        assert ledger.find_own("job").id == "aa11"
    with Ledger(str(agy.root / "b1")) as ledger:
        assert refusal(ledger.find_own, "job").code == "not_found"
