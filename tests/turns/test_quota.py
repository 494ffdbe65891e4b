"""A turn starts only with enough quota left."""

import pytest
from support.helpers import cli


@pytest.mark.parametrize(
    ("least", "fault", "status"), [(64, "", 0), (65, "", 10), (1, "signed_out", 1)]
)
def test_min_remaining_sets_the_exit_status_of_measure(agy, least, fault, status):
    agy.configure(fault=fault)
    assert cli("measure", "--min-remaining", least).status == status
