"""Runs that are stopped between two checkpoints."""

import pytest
import xarray as xr
from internals import Folder, schedule
from support import run

from simstudy import InputError, load


def interrupted(out, monkeypatch, after=3, **settings):
    saved, original = [], Folder.save

    def save(self, piece):
        if len(saved) == after:
            raise KeyboardInterrupt
        saved.append(original(self, piece))
        return saved[-1]

    with monkeypatch.context() as patch:
        patch.setattr(Folder, "save", save)
        patch.setattr(schedule, "TASK_SECONDS", 0)
        with pytest.raises(KeyboardInterrupt):
            run(out=out, **settings)


LONG = {"protocols": "kfold", "n": 2000, "replicates": 200}


def test_an_interrupted_run_is_partial_and_never_spliced(tmp_path, monkeypatch):
    interrupted(tmp_path, monkeypatch, **LONG)
    partial = load(tmp_path)
    assert (partial.attrs["partial"], partial.n_replicates.item()) == (1, 96)
    with pytest.raises(InputError, match="seed was 0"):
        run(out=tmp_path, seed=1, **LONG)


@pytest.mark.slow
@pytest.mark.parametrize("damage", ["cut", "flip", "empty", "manifest"])
def test_a_damaged_checkpoint_is_recomputed(damage, tmp_path, monkeypatch, computed):
    interrupted(tmp_path, monkeypatch, **LONG)
    path = (
        tmp_path / "unfinished.json"
        if damage == "manifest"
        else next(tmp_path.glob("checkpoints/32-*"))
    )
    content = bytearray(path.read_bytes())
    content[content.find(load(tmp_path).estimate.values[0, 0, 40].tobytes())] ^= 1
    path.write_bytes({"flip": content, "empty": b""}.get(damage, content[:500]))
    computed.clear()
    resumed = run(out=tmp_path, **LONG)
    assert len(computed) == 200 - 96 + 32 * (damage != "manifest")
    xr.testing.assert_equal(resumed, run(**LONG))
    assert not (tmp_path / "checkpoints").exists()
