"""A job's name makes a repeated dispatch safe."""

from concurrent.futures import ThreadPoolExecutor

from support.helpers import SONNET, cli

import foreman


def test_a_name_makes_a_dispatch_idempotent_even_in_a_race(agy):
    with ThreadPoolExecutor() as pool:
        ran = list(
            pool.map(
                lambda _: cli("run", "x", "--model", SONNET, "--name", "n", "--json"), range(4)
            )
        )
    assert len({one.json["id"] for one in ran}) == len(agy.prompts) == 1
    assert {one.json["status"] for one in ran} == {"delivered"}
    assert (
        cli("run", "other", "--model", SONNET, "--name", "n", "--json").json["code"]
        == "name_conflict"
    )


def test_a_refused_name_can_be_tried_again(agy):
    agy.set_settings(trustedWorkspaces=[])
    assert foreman.run("x", model=SONNET, name="n").status == "refused"
    assert foreman.run("x", model=SONNET, name="n", trust=True).delivered
