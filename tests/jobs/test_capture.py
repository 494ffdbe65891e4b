"""`capture` records the label that agy shows for a model."""

import pytest
from support.helpers import FLASH, cli, launches, write

import foreman
from foreman.system import paths


def test_capture_records_a_models_label_without_typing(agy):
    refused = foreman.run("Fix it", model=FLASH)
    assert f"agy-foreman capture --model {FLASH}" in refused.message
    assert launches(agy) == []
    assert cli("capture", "--model", FLASH).status == 0
    assert agy.received == b""
    assert launches(agy)[0]["cwd"] != str(agy.workspace)
    assert {"id": FLASH, "label": "Gemini 3.8 Flash (High)", "admitted": True} in cli(
        "models", "--json"
    ).json["models"]
    result = foreman.run("Fix it", model="gemini-3.8-flash", effort="high")
    assert result.delivered
    assert result.model[1:] == (
        "high",
        "Gemini 3.8 Flash · high",
        "Gemini 3.8 Flash (High)",
    )


@pytest.mark.parametrize("fault", ["fallback", "fallback_warning", "clipped_label"])
def test_capture_stores_no_label_that_it_cannot_prove(agy, impatient, fault):
    agy.configure(fault=fault)
    with pytest.raises(foreman.ForemanError) as refusal:
        foreman.capture(FLASH)  # the default model: with the warning, its label even agrees
    assert refusal.value.exit_status == 14
    assert not (paths.config_dir() / "labels.toml").exists()


def test_stored_labels_of_format_1_open(agy):
    stored = f'\ufeffformat = 1\r\n[captures."{FLASH}"]\r\nfooter = "Gemini 3.8 Flash · high"\r\n'
    path = write(
        paths.config_dir() / "labels.toml", stored + 'transcript = "Gemini 3.8 Flash (High)"'
    )
    assert foreman.run("Fix it", model=FLASH).delivered
    write(path, "format = 2")
    assert "newer release" in cli("capture", "--model", FLASH).err
    assert path.read_text() == "format = 2"
