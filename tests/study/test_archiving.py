"""A result's folder holds the user's own code, and `verify` runs it only when trusted."""

import importlib
import shutil
import sys

import pytest
from support import main

import simstudy

pytestmark = pytest.mark.usefixtures("unrendered")
FILES = {
    "mine.yaml": "{distribution: lab_rows.draw, protocol: thirds, replicates: 6, "
    "figures: [{plot: cost}]}",
    "conf/protocol/thirds.yaml": "use: kfold\nk: 3\n",
    "conf/protocol/unused.yaml": "use: loo\n",
    "lab_rows.py": """\
import pathlib
import numpy as np

pathlib.Path("imported").touch()

def draw(n, rng):
    from lab_tools.noise import noise

    x = rng.normal(size=(n, 2))
    return x, np.sin(x[:, 0]) + noise(n, rng)
""",
    "lab_tools/__init__.py": "",
    "lab_tools/noise.py": "from . import scale\nnoise = lambda n, rng: rng.normal(0, scale.SD, n)",
    "lab_tools/scale.py": "SD = 0.7\n",
    "lab_tools/unrelated.py": "",
    "diary.py": "",
}
RUN = ["--config-dir", "conf", "experiment=mine.yaml", "out=out", "report=false", "n_jobs=1"]
RUN.insert(3, "copy_code=true")


def forget():
    for name in [name for name in sys.modules if name.startswith("lab_")]:
        del sys.modules[name]
    importlib.invalidate_caches()


@pytest.fixture
def lab(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (path := tmp_path / "lab" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    monkeypatch.chdir(tmp_path / "lab")
    monkeypatch.setattr(sys, "path", [place for place in sys.path if place])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield tmp_path / "lab"
    forget()


def copies(out):
    return {p.relative_to(out / "code").as_posix() for p in out.glob("code/**/*") if p.is_file()}


@pytest.mark.slow
def test_the_folder_alone_verifies_and_only_with_trust(lab, tmp_path, monkeypatch, capsys):
    assert main(RUN) == 0
    modules = {"lab_rows.py", *(f"lab_tools/{m}.py" for m in ("__init__", "noise", "scale"))}
    assert copies(lab / "out") == {"mine.yaml", "protocol/thirds.yaml", *modules}
    shutil.copytree(lab / "out", there := tmp_path / "referee" / "result")
    monkeypatch.chdir(there.parent)
    shutil.rmtree(lab)
    forget()

    assert main(["verify", "result"]) == 2
    assert "trust=true" in capsys.readouterr().err
    assert main(["replay", "result", "replicate=1"]) == 2
    assert main(["report", "result"]) == 0
    assert (
        "`lab_rows.draw`, which is defined by the study's own" in (there / "methods.md").read_text()
    )
    assert not (there.parent / "imported").exists()

    assert main(["verify", "result", "trust=true"]) == 0
    assert (there.parent / "imported").exists()
    assert main(["replay", "result", "replicate=1", "trust=true"]) == 0
    assert "lab_rows" not in sys.modules
    (there / "code/lab_tools/scale.py").write_text("SD = 0.71\n")
    assert simstudy.verify(there, trust=True).outcome == "different"


@pytest.mark.slow
def test_a_study_extends_from_its_copies_and_a_new_one_removes_them(lab):
    assert main(RUN) == 0
    before = copies(lab / "out")
    (lab / "lab_rows.py").unlink()
    forget()
    again = ["--config-dir", "out/code", "experiment=out/code/mine.yaml", *RUN[3:]]
    assert main([*again, "replicates=8"]) == 0
    assert copies(lab / "out") == before
    (lab / "out/code/notes.txt").write_text("mine")
    assert main([*RUN[4:], "replicates=5", "overwrite=true"]) == 0
    assert copies(lab / "out") == {"notes.txt"}


def test_a_file_of_the_users_is_not_replaced_by_a_copy(lab, capsys):
    (lab / "out/code").mkdir(parents=True)
    (lab / "out/code/lab_rows.py").write_text("mine")
    assert main(RUN) == 2
    assert "in the way" in capsys.readouterr().err
    assert (lab / "out/code/lab_rows.py").read_text() == "mine"


@pytest.mark.slow
def test_nothing_is_copied_unless_asked_and_the_copies_are_listed(lab, capsys):
    (lab / "lab_tools/scale.py").write_text('SD = 0.7\nDB_PASS = "made-up-value"\n')
    assert main([word for word in RUN if word != "copy_code=true"]) == 0
    assert not (lab / "out/code").exists()
    files = (path for path in (lab / "out").rglob("*") if path.is_file())
    assert not any(b"made-up-value" in path.read_bytes() for path in files)
    assert main(RUN) == 0
    listed = capsys.readouterr().err
    assert len(copies(lab / "out")) == 6
    assert all(f"code/{name}" in listed for name in copies(lab / "out"))


@pytest.mark.slow
def test_installed_packages_are_not_copied(tmp_path):
    study = simstudy.Study(learner="sklearn.linear_model.Ridge", protocols="holdout", replicates=2)
    study.run(tmp_path, 1, report=False, copy_code=True)
    assert not copies(tmp_path)
