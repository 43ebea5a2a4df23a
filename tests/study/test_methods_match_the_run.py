"""The methods section speaks of an interval or a test just where one was computed."""

import json
from dataclasses import fields

import numpy as np
import pytest
from support import options

from simstudy import InputError, Study

pytestmark = pytest.mark.slow


def variants(name):
    """The protocol as it is, and with each of its intervals and tests."""
    yield {}, False
    yield {}, True
    (protocol,) = Study(protocols=name).protocols.values()
    yield from (({"test": test.name}, True) for test in getattr(protocol, "tests", ()))
    if "interval" in {spec.name for spec in fields(protocol)}:
        yield from (({"interval": interval}, False) for interval in INTERVALS)


INTERVALS = [None, "naive", "wilson", "folds", "corrected_t", "cautious", "calibrated", "serial"]
INTERVALS += ["conservative_z", "percentile"]
# These need other data or learners, or estimate nothing.
OTHERS = {"aic", "bic", "cp", "gcv", "grouped_kfold", "none", "oob", "spatial_kfold", "splitter"}


@pytest.mark.parametrize("name", sorted(options("protocol").keys() - OTHERS))
def test_a_sentence_stands_for_what_ran(name):
    ran = 0
    for settings, paired in variants(name):
        for metric in ("zero_one", "brier", "auc", "recall"):
            try:
                protocols = {"own": {"use": name, **settings}}
                keys = {"metrics": metric, "versus": "constant" if paired else None}
                study = Study("two_gaussians", "lda", protocols, 100, 2, **keys)
                result = study.run(n_jobs=1, progress=False)
            except InputError:
                continue
            if not np.isfinite(result["estimate"]).any():
                continue
            text = " ".join(said for said, *_ in json.loads(result.attrs["procedures"])["own"])
            case, ran = (settings, paired, metric, text), ran + 1
            assert ("The interval" in text) == ("lower" in result), case
            assert ("The test is" in text) == ("p_value" in result), case
    assert ran
