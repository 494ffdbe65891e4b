"""Results and errors are plain values."""

import copy
import pickle

import foreman


def test_results_and_errors_pickle_and_copy(agy):
    result = foreman.run("x")
    assert pickle.loads(pickle.dumps(result)) == copy.deepcopy(result) == result
    error = pickle.loads(pickle.dumps(foreman.ForemanError("timed_out", "Late.", grant=["a"])))
    assert (error.code, error.grant) == ("timed_out", ("a",))
