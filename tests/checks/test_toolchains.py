"""What the programs on PATH need in order to run confined."""

from support.helpers import write

from foreman.checks import toolchains


def test_an_environment_on_path_whose_python_is_out_of_reach_stops_nothing(agy):
    write(agy.home / "venv/pyvenv.cfg", "")
    programs = agy.home / "venv/bin"
    programs.mkdir()
    # A name that is too long fails even for root, as another user's folder does for the rest.
    (programs / "python").symlink_to("/" + "x" * 300)
    assert str(programs.parent) in toolchains.readable_paths({"PATH": str(programs)})
