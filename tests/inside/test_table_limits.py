"""The limits on tables, lowered so that small files reach them."""

import pandas as pd
import pytest
from internals import limits
from support_tables import FRAME, WRITERS, read

from simstudy import InputError


@pytest.mark.parametrize(
    ("limit", "value", "name", "message"),
    [
        ("FILE_BYTES", 10, "t.csv", "over the limit"),
        ("UNPACKED_BYTES", 10, "t.xlsx", "uncompressed"),
        ("UNPACKED_BYTES", 10, "t.parquet", "uncompressed"),
        ("CELLS", 10, "t.xlsx", "10 cells"),
        ("CELLS", 15, "t.csv", r"ignore=\[city\]"),
    ],
)
def test_limits(tmp_path, monkeypatch, limit, value, name, message):
    cities = ["Zürich", "Bern", "Bern", None]
    frame = pd.DataFrame(
        {"dose": [1.5, 1200, None, 0.125], "city": cities, "y": [0.25, 1.5, -2, 4]}
    )
    path = tmp_path / name
    save = {".csv": frame.to_csv, ".xlsx": frame.to_excel, ".parquet": frame.to_parquet}
    save[path.suffix](path, index=False)
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=message):
        read(path, target="y")


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip"])
def test_the_limit_is_on_the_unpacked_size(tmp_path, monkeypatch, suffix):
    pd.concat([FRAME] * 100).to_csv(path := tmp_path / f"t.csv.{suffix}", index=False)
    monkeypatch.setattr(limits, "FILE_BYTES", 20_000)
    with pytest.raises(InputError, match="uncompressed, is over the limit"):
        read(path, target="y")


@pytest.mark.parametrize("suffix", WRITERS)
def test_the_limit_on_cells_holds_in_every_format(tmp_path, monkeypatch, suffix):
    WRITERS[suffix](path := tmp_path / f"t.{suffix}")
    monkeypatch.setattr(limits, "CELLS", 30)
    with pytest.raises(InputError, match="30 cells"):
        read(path, target="y")
