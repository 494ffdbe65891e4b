"""Choosing the model and its effort."""

import pytest
from support.helpers import FLASH, SONNET, cli

import foreman


def test_a_model_can_be_chosen_by_label_or_by_tier_and_effort(agy, monkeypatch):
    assert foreman.ask("x", model="claude sonnet 4.6 (thinking)").model.requested == SONNET
    assert foreman.ask("x", tier="pro", effort="low").model.transcript == "Gemini 3.1 Pro (Low)"


def test_a_tier_can_be_remapped_and_a_wrong_mapping_is_named(agy, monkeypatch):
    monkeypatch.setenv("AGY_FOREMAN_TIER_FLASH_LO", "gemini-4-argon-low")
    assert "AGY_FOREMAN_TIER_FLASH_LO" in foreman.ask("x", tier="flash-lo").message
    agy.configure(catalog="new")
    assert foreman.ask("x", tier="flash-lo").model.transcript == "Gemini 4 Argon (Low)"


@pytest.mark.parametrize(
    ("catalog", "pro", "flash"),
    [
        ("classic", "gemini-3.1-pro-high", "gemini-3.8-flash-high"),
        ("new", "gemini-4-argon-high", "gemini-4-argon-high"),
        ("pro", "gemini-4-neon-high", "gemini-4-hydrogen-high"),
        ("free", "gemini-4-hydrogen-high", "gemini-4-hydrogen-high"),
    ],
)
def test_tiers_and_init_choose_from_the_catalog(agy, catalog, pro, flash):
    agy.configure(catalog=catalog)
    chosen = [foreman.ask("x", tier=tier).model.requested for tier in ("pro", "flash", "flash-lo")]
    assert chosen == [pro, flash, flash.replace("high", "low")]
    setup = cli("init")
    assert f"Chose {pro}" in setup.err
    assert "antigravity.google/docs/faq" in setup.out
    assert foreman.run("Fix it").model.requested == pro


def test_a_model_family_name_gets_a_list_of_matching_ids(agy):
    agy.configure(catalog="pro")
    for command in ("ask", "run"):
        assert "These ids fit: claude-sonnet-5-5-low" in cli(command, "x", "--model", "sonnet").err


def test_a_model_that_the_account_lacks_is_refused_with_the_ids_it_has(agy):
    agy.configure(catalog="new")
    result = foreman.run("Fix it", model=SONNET)
    assert (result.code, agy.received) == ("model_unlisted", b"")
    assert "claude-sonnet-5-5-high" in result.message


def test_the_effort_is_passed_in_the_model_id_and_never_as_a_flag(agy):
    assert foreman.ask("x", model=FLASH.removesuffix("-high"), effort="high").delivered
    assert foreman.ask("x", model=SONNET).delivered
    assert foreman.ask("x", model="gpt-oss-120b-medium").delivered
    assert ["--effort" in start["argv"] for start in agy.starts[-3:]] == [False] * 3
    assert agy.starts[-3]["argv"][:2] == ["--model", FLASH]
