"""`demo` runs on the simulator, away from the user's files."""

from support.helpers import cli

from foreman.system import paths


def test_demo_runs_to_its_end_in_a_scratch_home(agy):
    ran = cli("demo", "--json")
    assert [one["status"] for one in ran.json["assignments"]] == [
        "delivered",
        "rejected",
    ]
    assert ran.status == 0
    assert "simulated" in ran.err
    assert not paths.state_dir().exists()
