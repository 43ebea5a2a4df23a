"""What a fit warns of reaches the user, whichever rows it was trained on."""

import warnings

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from simstudy import evaluate

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

X = np.arange(20.0)[:, None]
UNPENALISED = {"use": "logistic", "penalty": 0}


class WarnsOnAllRows(Ridge):
    def fit(self, X, y):
        if len(y) == 20:
            warnings.warn("the last fit is odd", stacklevel=1)
        return super().fit(X, y)


@pytest.mark.parametrize("protocol", ["resubstitution", "kfold"])
def test_separable_classes_are_named_once(protocol):
    found = evaluate(X, X[:, 0] > 9, learner=UNPENALISED, protocol=protocol, checks=False)
    assert sum("no optimum" in text for text in found.cautions) == 1


def test_a_rival_on_all_rows():
    found = evaluate(
        X, X[:, 0] > 9, learner="lda", versus=UNPENALISED, protocol="resubstitution", checks=False
    )
    (text,) = (text for text in found.cautions if "no optimum" in text)
    assert text.startswith("For logistic")


def test_a_warning_of_the_returned_model_alone():
    found = evaluate(X, np.sin(X[:, 0]), learner=WarnsOnAllRows(), protocol="kfold", checks=False)
    assert sum("the last fit is odd" in text for text in found.cautions) == 1
