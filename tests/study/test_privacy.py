"""No secret reaches any output, and no folder of this machine reaches a report."""

import json
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from support import main, run

from simstudy import InputError, Study, load, verify

SAMPLER = """
def draw(n, rng, secret_key="", pwd="", dbPass="", source="", low_pass=0.1, token="default9"):
    return rng.random((n, 1)), rng.random(n)

def own(X, y, fit, rng):
    if y[0] > 0.5:
        raise OSError(f"cannot open {__file__} with postgres://me:hunter6@db.invalid/x")
    return 1.0
"""
SMALL = {"protocols": "holdout", "replicates": 3, "truth_samples": 20}


def draw(n, rng, **settings):
    return rng.random((n, 1)), rng.random(n)


def stored(**settings):
    return json.dumps(Study(partial(draw, **settings)).describe())


@pytest.mark.parametrize(
    "name", ["pwd", "pass", "DB_PASS", "PGPASSWORD", "secret_key", "apiKey", "accessToken", "auth"]
)
@pytest.mark.parametrize("value", ["abc1", ("me", "abc1"), {"user": "me", "word": "abc1"}])
def test_a_secrets_name_hides_its_value(name, value):
    assert "abc1" not in stored(**{name: value})


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://me:abc1@db.invalid/x",
        "postgresql://me:p@/abc1@db.invalid/x",
        "Driver={ODBC};Server=db.invalid;Uid=me;Pwd=my abc1;",
        "Server=db.invalid;PWD={a;abc1}",
        "host=db.invalid password='my abc1' port=1",
        "https://db.invalid/rows?api_key=abc1&page=2",
        "jdbc:oracle:thin:me/abc1@db.invalid",
        "me:abc1@tcp(db.invalid)/x",
    ],
)
def test_a_password_inside_a_text_is_hidden(text):
    assert "abc1" not in stored(source=text)
    assert "db.invalid" in stored(source=text)


def test_ordinary_settings_are_kept():
    settings = {
        "bypass": "mean",
        "low_pass": 0.5,
        "passes": "two",
        "note": "first pass: low_pass=3",
    }
    assert "hidden" not in stored(**settings)


def test_levels_that_differ_only_in_a_secret_need_labels_and_stay_apart():
    def scaled(n, rng, token="x"):
        return rng.random((n, 1)), len(token) * rng.random(n)

    with pytest.raises(InputError, match="relabel"):
        Study(scaled, factors={"distribution.token": ["a", "bb"]})
    result = run(scaled, factors={"distribution.token": {"one": "a", "two": "bb"}}, **SMALL)
    assert '{"label": "two", "distribution.token": "(hidden)"}' in result.attrs["config"]
    estimate = result["estimate"]
    np.testing.assert_allclose(estimate[1], 4 * estimate[0])


def everything(folder, leaving=()):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name not in leaving)
    return b"".join(path.read_bytes() for path in files).decode(errors="replace")


@pytest.mark.slow
def test_a_run_shows_no_secret_and_no_path(tmp_path, monkeypatch, capsys):
    (lab := tmp_path / "private lab" / "parts").mkdir(parents=True)
    (lab / "guarded_rows.py").write_text(SAMPLER)
    (here := tmp_path / "here").mkdir()
    monkeypatch.chdir(here)
    monkeypatch.setattr(sys, "path", list(sys.path))
    secrets = ["secret_key=hunter1", "pwd=hunter2", "dbPass='a hunter3'", "source='x;Pwd=hunter4'"]
    words = ["distribution=guarded_rows.draw", *(f"distribution.{word}" for word in secrets)]
    words += ["protocol=[holdout,guarded_rows.own]", "replicates=8", "figures=[{plot:cost}]"]
    assert main(["--config-dir", str(lab), *words, "out=out", "n_jobs=1"]) == 0
    written = everything(here / "out")
    assert "cannot open guarded_rows.py" in written
    for text in (written, "".join(capsys.readouterr())):
        assert not [word for word in ("hunter", "default9", "private lab") if word in text]


@pytest.mark.slow
def test_a_data_path_serves_verify_and_stays_out_of_the_report(tmp_path):
    (private := tmp_path / "private_folder").mkdir()
    rows = pd.DataFrame(np.random.default_rng(0).random((80, 2)), columns=["x", "y"])
    rows.to_csv(private / "rows.csv", index=False)
    words = ["distribution=table", f"distribution.data={private / 'rows.csv'}"]
    words += ["distribution.target=y", "protocol=holdout", "replicates=4", "figures=[{plot:cost}]"]
    assert main([*words, f"out={tmp_path / 'out'}", "n_jobs=1"]) == 0
    assert verify(tmp_path / "out", n_jobs=1).outcome == "identical"
    report = everything(tmp_path / "out", leaving=("results.nc", "study.yaml"))
    assert "rows.csv" in report
    assert "private_folder" not in report


@pytest.mark.slow
def test_a_stored_command_keeps_its_other_words(tmp_path, monkeypatch):
    (tmp_path / "lab").mkdir()
    (tmp_path / "here" / "conf").mkdir(parents=True)
    (tmp_path / "here/conf/e.yaml").write_text("{protocol: holdout, replicates: 2}")
    monkeypatch.chdir(tmp_path / "here")
    words = ["-cd", str(tmp_path / "lab"), "experiment=conf/e.yaml"]
    assert main([*words, "out=out", "report=false", "n_jobs=1"]) == 0
    assert load("out").attrs["command"] == "simstudy -cd lab experiment=conf/e.yaml"
