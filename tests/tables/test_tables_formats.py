"""Compressed files, other programs' formats, and cells that are bytes."""

import zipfile

import numpy as np
import pytest
from support_tables import FRAME, WRITERS, OnlyNumbers, encoded, read

import simstudy
from simstudy import InputError


@pytest.mark.slow_but_first
@pytest.mark.parametrize("suffix", WRITERS)
def test_what_pandas_writes_is_read(tmp_path, suffix):
    WRITERS[suffix](path := tmp_path / f"t.{suffix}")
    table, expected = read(path, target="y"), read(FRAME, target="y")
    assert table.terms == expected.terms
    assert np.c_[table.x, table.y] == pytest.approx(np.c_[expected.x, expected.y], abs=1e-14)
    model = read(FRAME, target="y", learner=OnlyNumbers()).result.model
    assert encoded(model, path) == pytest.approx(expected.x, abs=1e-14)


def test_files_that_are_refused(tmp_path):
    FRAME.to_pickle(tmp_path / "t.pkl.gz")
    (tmp_path / "t.csv.gz").write_text("x,y\n")
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("a.csv", "")
        archive.writestr("b.csv", "")
    for name, message in (("pkl.gz", "Save it as"), ("csv.gz", "Cannot read"), ("zip", "2 files")):
        with pytest.raises(InputError, match=message):
            read(tmp_path / f"t.{name}", target="y")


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
    table = read(tmp_path / "t.data", **options)
    assert (len(table.x), len(table.columns)) == (12, 2)
    levels = table.labels or [term.partition("=")[2] for term in table.terms[1:]]
    assert set(levels) == {"make 0", "make 1"}


def test_arff_strings_accents_and_escapes(tmp_path):
    head = "@relation r\n@attribute 'a b' string\n@attribute c{é,u}\n@attribute y real\n@data\n"
    rows = "'it\\'s, 5%',é,1.5\nplain,u,2.5\n" * 2
    (tmp_path / "t.arff").write_text(head + rows, encoding="utf-8")
    names = read(tmp_path / "t.arff", target="y").terms
    assert names == ("a b=it's, 5%", "a b=plain", "c=é", "c=u")


@pytest.mark.slow
@pytest.mark.parametrize("labels", [(b"down", b"up"), (b"0", b"1")])
def test_labels_that_are_bytes_are_predicted_as_given(tmp_path, labels):
    x = np.cos(np.arange(40))[:, None]
    y = np.array(labels)[(x[:, 0] > 0).astype(int)]
    result = simstudy.evaluate(x, y, learner="lda", out=tmp_path / "out", report=False)
    assert result.model.predict(np.array([[-1.0], [1.0]])).tolist() == list(labels)
