"""A part that does not exist gets an error that names the true cause."""

import pytest

from simstudy import InputError, Study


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
