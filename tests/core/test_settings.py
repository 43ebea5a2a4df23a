import numpy as np
import pytest

from simstudy import InputError
from simstudy.learners import KNN, Ridge


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [np.float16, np.float32, np.float64, np.int8, np.uint64])
def test_a_numpy_number_is_a_setting_like_any_other(kind):
    assert (Ridge(kind(2)), KNN(kind(3))) == (Ridge(2.0), KNN(3))


@pytest.mark.parametrize("value", [np.float32("inf"), np.float32("nan"), 10**400, np.True_])
def test_what_is_no_finite_number_is_refused(value):
    with pytest.raises(InputError, match="penalty must be a number"):
        Ridge(value)
