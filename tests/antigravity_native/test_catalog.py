"""Parsing agy's list of models and its version."""

import pytest
from support.helpers import CAPTURES, needs_recordings, recordings

from foreman.antigravity_native.catalog import parse_models, parse_version


@needs_recordings
@pytest.mark.parametrize("entry", recordings("models"))
def test_recorded_model_lists_and_versions_are_parsed(entry):
    text = (CAPTURES / entry["file"]).read_text()
    if "version" in entry["file"]:
        assert parse_version(text) == (1, 1, 13)
    else:
        models = parse_models(text)
        assert len(models) == text.count("\t") + text.count("\\t")
        assert {"Gemini 3.8 Flash (High)", "Gemini 3.7 Flash (High)"} & set(models.values())
