"""A factor's name becomes a dimension of the dataset, so no variable may have it."""

import pytest

from simstudy import InputError, Study


def test_no_factor_is_named_as_a_stored_variable():
    results = Study("linear", "ridge", ["holdout"], replicates=30).run(n_jobs=1, progress=False)
    assert {"cell_status", "n_failed", "bias_pareto_k"} <= set(results.data_vars)
    for name in results.data_vars:
        with pytest.raises(InputError, match="A factor cannot be called"):
            Study(factors={name: {"small": {"n": 20}, "large": {"n": 30}}})
