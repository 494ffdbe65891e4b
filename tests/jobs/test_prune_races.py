"""`prune` takes a while, so it looks at each job again just before it removes that."""

import pytest
from support.batches import backlog

import foreman
from foreman.batches import api
from foreman.jobs import prune


@pytest.fixture
def during_the_first_removal(monkeypatch):
    def arrange(action):
        remove_job = prune._remove_job

        def act_and_remove(*arguments):
            monkeypatch.setattr(prune, "_remove_job", remove_job)
            action()
            remove_job(*arguments)

        monkeypatch.setattr(prune, "_remove_job", act_and_remove)

    return arrange


def test_the_lines_of_a_batch_that_starts_meanwhile_are_kept(agy, during_the_first_removal):
    first = foreman.ask("one")
    list(foreman.batch(backlog("two"), name="night"))
    leased = []
    during_the_first_removal(lambda: leased.append(api.lease_stored("night")))
    assert foreman.prune("0s") == [first.id]
    leased[0].lease.release()
    list(foreman.batch(backlog("two")))
    assert len(agy.prompts) == 2


def test_a_job_that_is_followed_up_meanwhile_is_kept(agy, during_the_first_removal):
    first = foreman.ask("one")
    foreman.ask("two", name="second")
    during_the_first_removal(lambda: foreman.ask("more", resume="second"))
    assert foreman.prune("0s") == [first.id]
