"""A part that does not exist gets an error that names the true cause."""

import pytest
from sklearn.preprocessing import StandardScaler

from simstudy import InputError, Study


@pytest.mark.parametrize("step", ["smote", "sklearn.decomposition.PCA", StandardScaler()])
def test_a_foreign_step_is_sent_to_a_pipeline(step):
    with pytest.raises(InputError, match="pipeline, and give that as the learner") as error:
        Study(steps=step)
    assert "Did you mean" not in str(error.value)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"steps": "scael"}, "Did you mean 'scale'"),
        ({"metrics": "kfold"}, "It is a protocol: write protocol=kfold"),
        ({"learner": "xgboost"}, "simstudy list learner"),
    ],
)
def test_an_unknown_name(keys, message):
    with pytest.raises(InputError, match=message):
        Study(**keys)
