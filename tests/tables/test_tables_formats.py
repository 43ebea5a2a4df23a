"""Compressed files, other programs' formats, and cells that are bytes."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from internals import Reading, limits, load_table

import simstudy
from simstudy import InputError

FRAME = pd.DataFrame(
    {"x": np.cos(np.arange(24)), "city": ["Zürich", "New York"] * 12, "y": np.sqrt(np.arange(24))}
)
Y = Reading(target="y")
WRITERS = {
    **{f"csv.{end}": lambda p: FRAME.to_csv(p, index=False) for end in ("gz", "bz2", "xz", "zip")},
    "dta": FRAME.to_stata,
    "dta.gz": FRAME.to_stata,
    "feather": FRAME.to_feather,
    "json": lambda path: FRAME.to_json(path, double_precision=15),
    "jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True, double_precision=15),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_what_pandas_writes_is_read_within_the_limits(tmp_path, monkeypatch, suffix):
    WRITERS[suffix](path := tmp_path / f"t.{suffix}")
    table, expected = load_table(path, Y), load_table(FRAME, Y)
    assert table.feature_names == expected.feature_names
    assert np.c_[table.x, table.y] == pytest.approx(np.c_[expected.x, expected.y], abs=1e-14)
    assert expected.encoder.encode(path) == pytest.approx(expected.x, abs=1e-14)
    monkeypatch.setattr(limits, "CELLS", 30)
    with pytest.raises(InputError, match="30 cells"):
        load_table(path, Y)


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip"])
def test_the_limit_is_on_the_unpacked_size(tmp_path, monkeypatch, suffix):
    pd.concat([FRAME] * 100).to_csv(path := tmp_path / f"t.csv.{suffix}", index=False)
    monkeypatch.setattr(limits, "FILE_BYTES", 20_000)
    with pytest.raises(InputError, match="uncompressed, is over the limit"):
        load_table(path, Y)


def test_files_that_are_refused(tmp_path):
    FRAME.to_pickle(tmp_path / "t.pkl.gz")
    (tmp_path / "t.csv.gz").write_text("x,y\n")
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("a.csv", "")
        archive.writestr("b.csv", "")
    for name, message in (("pkl.gz", "Save it as"), ("csv.gz", "Cannot read"), ("zip", "2 files")):
        with pytest.raises(InputError, match=message):
            load_table(tmp_path / f"t.{name}", Y)


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("a b make\n", {"target": "a"}),
        ("a b\tmake\n", {"target": "a"}),
        ("a b\tmake\n", {"target": "make"}),
        ("", {"target": "column1", "header": 0}),
        ("", {"target": "column1", "header": 0, "separator": "space"}),
    ],
)
def test_blanks_and_a_tab(tmp_path, header, options):
    rows = "".join(f'{i}.5   {i % 4}\t"make {i % 2}"\n' for i in range(12))
    (tmp_path / "t.data").write_text(header + rows)
    table = load_table(tmp_path / "t.data", Reading(**options))
    assert table.frame.shape == (12, 2)
    assert set(table.labels or table.frame.iloc[:, 1]) == {"make 0", "make 1"}


def test_arff_strings_accents_and_escapes(tmp_path):
    head = "@relation r\n@attribute 'a b' string\n@attribute c{é,u}\n@attribute y real\n@data\n"
    rows = "'it\\'s, 5%',é,1.5\nplain,u,2.5\n" * 2
    (tmp_path / "t.arff").write_text(head + rows, encoding="utf-8")
    names = load_table(tmp_path / "t.arff", Y).feature_names
    assert names == ("a b=it's, 5%", "a b=plain", "c=é", "c=u")


@pytest.mark.parametrize("labels", [(b"down", b"up"), (b"0", b"1")])
def test_labels_that_are_bytes_are_predicted_as_given(tmp_path, labels):
    x = np.cos(np.arange(40))[:, None]
    y = np.array(labels)[(x[:, 0] > 0).astype(int)]
    result = simstudy.evaluate(x, y, learner="lda", out=tmp_path / "out", report=False)
    assert result.model.predict(np.array([[-1.0], [1.0]])).tolist() == list(labels)
