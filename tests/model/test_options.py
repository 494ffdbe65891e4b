"""The typed options match the fields that they stand for."""

import pytest

from foreman.model import options
from foreman.model.assignment import OPTIONS


@pytest.mark.parametrize(("command", "typed"), [("run", "RunOptions"), ("ask", "AskOptions")])
def test_the_typed_options_are_the_assignments_fields(command, typed):
    taken = {name for name, about in OPTIONS.items() if about.command in (None, command)}
    assert getattr(options, typed).__annotations__.keys() == taken - {"task"}


def test_the_projects_options_are_the_saved_fields():
    saved = {name for name, about in OPTIONS.items() if "saved" in about.traits}
    assert options.ProjectOptions.__annotations__.keys() == saved
