"""A part that does not exist gets an error that names the true cause."""

import pytest

from simstudy import InputError, Simulation, Study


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


def test_the_choices_keep_their_order():
    def generate(n, rng, e=0, d=0, c=0, b=0, a=0):
        return rng.normal(size=n)

    with pytest.raises(InputError, match="Choose from: n, e, d, c, b, a"):
        Simulation(generate, "numpy.mean", 0, parameters={"generate.zzzz": 1}).plan()
    with pytest.raises(InputError, match="Choose from: protocol, metric, distribution, learner, n"):
        Study(names={"zzzz": "text"})
