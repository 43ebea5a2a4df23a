"""Only simstudy's own files are replaced or deleted, and damage to them is noticed."""

import json
import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr
from support import main, run

from simstudy import InputError, Study, load, verify

pytestmark = pytest.mark.usefixtures("unrendered")
LEDGER = ".simstudy-files"
STUDY = ["replicates=20", "protocol=kfold", "figures=[{plot: errors}]", "n_jobs=1"]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def plant(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("mine")
    return dict.fromkeys(names, b"mine")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    out = tmp_path_factory.mktemp("finished")
    assert main([*STUDY, f"out={out}"]) == 0
    return out


@pytest.fixture
def out(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "out")


@pytest.fixture
def table(tmp_path):
    rows = np.random.default_rng(0).normal(size=(40, 2))
    np.savetxt(path := tmp_path / "data.csv", rows, delimiter=",", header="x,y", comments="")
    return [f"data={path}", "target=y"]


@pytest.fixture
def no_work(computed):
    yield
    assert not computed


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "name"),
    [
        *(("run", name) for name in ("results.nc", "study.yaml", "requirements.txt", ".lock")),
        *(("run", name) for name in ("claims.json", "unfinished.json", "report.html", LEDGER)),
        *(("run", name) for name in ("figures/mse.png", "tables/summary.csv", "checkpoints")),
        *(("evaluate", name) for name in ("predictions.csv", "figures/residuals.svg", "figures")),
        *(("advise", name) for name in ("results.nc", "figures/ranking_1.pdf")),
        *(("suite", name) for name in ("README.md", "kfold/claims.json", "figures/kfold.png")),
        ("show", "sample.svg"),
    ],
)
def test_a_clash_is_refused_before_any_work(command, name, table, tmp_path, capsys, no_work):
    (out := tmp_path / "out").mkdir()
    plant(out, name)
    words = {
        "run": ["overwrite=true"],
        "evaluate": ["evaluate", *table, "overwrite=true"],
        "advise": ["advise", *table, "overwrite=true"],
        "suite": ["suite", "studies=[kfold]", "overwrite=true"],
        "show": ["show"],
    }
    assert main([*words[command], f"out={out}"]) == 2
    assert f"{out / name} is in the way" in " ".join(capsys.readouterr().err.split())
    assert (out / name).read_text() == "mine"
    assert contents(out).keys() <= {name}


@pytest.mark.slow
def test_unrelated_files_outlive_every_command(out, table):
    mine = plant(
        out,
        *("samples.nc", "checkpoints/epoch-10.npz", "checkpoints/.a.tmp", "new_predictions.csv"),
        *("figures/roc.png", "figures/.cat.png.0123abcd.tmp", ".notes.0123abcd.tmp"),
    )
    assert main([*STUDY, "seed=1", "overwrite=true", "report=false", f"out={out}"]) == 0
    assert main(["evaluate", *table, "overwrite=true", "report=false", f"out={out}"]) == 0
    assert mine.items() <= contents(out).items()
    assert not (out / "figures" / "errors.png").exists()


@pytest.mark.slow_but_first
@pytest.mark.parametrize(
    "name",
    [
        *("study.yaml", "requirements.txt", "claims.json", "report.html", "replicates.csv"),
        *("tables/summary.md", "tables/summary.tex", "tables/summary.csv", "figures/errors.svg"),
        *("methods.tex", "methods.md", "references.bib"),
    ],
)
def test_an_edited_file_is_the_users(name, out, no_work):
    assert f'["{name}", ' in (out / LEDGER).read_text()
    with (out / name).open("a") as file:
        file.write("# a note of mine\n")
    before = contents(out)
    assert main([*STUDY, "seed=1", "overwrite=true", f"out={out}"]) == 2
    assert contents(out) == before


@pytest.mark.slow
def test_a_report_keeps_an_edited_file_that_it_no_longer_needs(out):
    mine = plant(out, "replicates.csv")
    assert main(["report", str(out)]) == 2
    assert main(["report", str(out), "csv=false"]) == 0
    assert mine.items() <= contents(out).items()


def test_a_link_is_the_users(out, tmp_path):
    (out / "claims.json").rename(tmp_path / "kept.json")
    (out / "claims.json").symlink_to(tmp_path / "kept.json")
    assert main(["report", str(out)]) == 2


@pytest.mark.slow
def test_the_folders_own_study_can_be_run_and_edited(out):
    words = [f"experiment={out / 'study.yaml'}", f"out={out}", "report=false", "n_jobs=1"]
    assert main([*words, "replicates=25"]) == 0
    edited = (out / "study.yaml").read_text().replace("replicates: 25", "replicates: 30  # more")
    (out / "study.yaml").write_text(edited)
    assert main(words) == 0
    assert load(out).n_replicates.item() == 30
    assert (out / "study.yaml").read_text() == edited


@pytest.mark.slow
def test_a_kill_at_any_rename_leaves_every_file_ours(tmp_path, monkeypatch):
    """The folder is copied just before and just after each rename, as a kill would leave it."""
    out, states, rename = tmp_path / "out", [], Path.replace
    run(out=out, replicates=5, protocols="kfold")

    def watched(self, target):
        if self == target:  # only asks whether the file is open
            return
        states.append(shutil.copytree(out, tmp_path / str(len(states))))
        rename(self, target)
        states.append(shutil.copytree(out, tmp_path / str(len(states))))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", watched)
        whole = run(out=out, replicates=10, protocols="kfold")
    assert sum(bool(list(state.rglob("*.tmp"))) for state in states) >= 6
    for state in states:
        xr.testing.assert_equal(run(out=state, replicates=10, protocols="kfold"), whole)
        assert contents(state).keys() == contents(out).keys()


@pytest.mark.slow
def test_what_a_kill_leaves_of_a_figure_is_cleared(out, monkeypatch):
    def stop(figure, path, **keys):
        begun.append(Path(path))
        raise KeyboardInterrupt

    begun = []
    with monkeypatch.context() as patch:
        patch.setattr("matplotlib.figure.Figure.savefig", stop)
        assert main([*STUDY[:2], "figures=[{plot: cost}]", "n_jobs=1", f"out={out}"]) == 130
    begun[0].write_text("half")
    assert main([*STUDY, "report=false", f"out={out}"]) == 0
    assert not begun[0].exists()


@pytest.mark.slow
def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    def planting(X, y, fit, rng):
        plant(tmp_path, "claims.json")
        return 0.0

    with pytest.raises(InputError, match="in the way"):
        run(protocols=planting, replicates=2, out=tmp_path)
    assert (tmp_path / "claims.json").read_text() == "mine"


@pytest.mark.slow
def test_without_a_ledger_only_the_results_are_known_as_ours(out, capsys):
    (out / LEDGER).unlink()
    before = contents(out)
    assert main([*STUDY, "overwrite=true", f"out={out}"]) == 2
    assert "claims.json" in capsys.readouterr().err
    assert contents(out) == before
    assert main(["report", str(out)]) == 0
    assert (out / "report" / "report.html").exists()
    shutil.rmtree(out / "report")
    assert contents(out) == before
    for name in before.keys() - {"results.nc"}:
        (out / name).unlink()
    assert main([*STUDY, "replicates=25", "report=false", f"out={out}"]) == 0
    assert load(out).n_replicates.item() == 25
    assert main(["report", str(out)]) == 0
    assert (out / "report.html").exists()


def flip_a_byte(content):
    return content[:99] + bytes([content[99] ^ 1]) + content[100:]


@pytest.mark.slow
def test_the_ledger_names_changed_and_missing_files(out):
    assert verify(out, 1, n_jobs=1).details == ()
    assert main([*STUDY, "replicates=25", "report=false", f"out={out}"]) == 0  # removes the report
    assert verify(out, 1, n_jobs=1).details == ()
    (out / "claims.json").unlink()
    (out / "results.nc").write_bytes(flip_a_byte((out / "results.nc").read_bytes()))
    details = "\n".join(verify(out, 1, n_jobs=1).details)
    assert re.search("claims.json.*missing", details)
    assert re.search("results.nc.*changed", details)


def test_a_ledger_cannot_name_files_outside_its_folder(out):
    with (out / LEDGER).open("a") as ledger:
        for name in ("../a", "figures/../../a", "/a", "C:a", "figures/..\\..\\a", "figures/a..b"):
            ledger.write("\n" + json.dumps([name, 1, "0" * 64]))
    (detail,) = verify(out, 1, n_jobs=1).details
    assert "figures/a..b" in detail


@pytest.mark.slow
@pytest.mark.parametrize("evaluating", [False, True])
def test_overwrite_replaces_a_damaged_result(evaluating, table, tmp_path, capsys):
    words = ["evaluate", *table, "learner=ridge"] if evaluating else STUDY
    words, path = [*words, "report=false", f"out={tmp_path}"], tmp_path / "results.nc"
    assert main(words) == 0
    whole = load(path)
    for damage in (flip_a_byte, lambda b: b[: len(b) // 2], lambda b: b""):
        path.write_bytes(damage(path.read_bytes()))
        assert main(words) == 2
        assert "it is damaged" in capsys.readouterr().err
        assert main([*words, "overwrite=true"]) == 0
        xr.testing.assert_equal(load(path), whole)


@pytest.mark.slow
def test_a_result_that_the_user_saved_anew_is_not_taken_for_damaged(out):
    load(out).assign(mine=1).to_netcdf(out / "results.nc", engine="h5netcdf")
    before = contents(out)
    assert main([*STUDY, "overwrite=true", f"out={out}"]) == 2
    assert contents(out) == before


def zero(path, name):
    with h5py.File(path) as file:
        stored = file[name].id
        start = stored.get_chunk_info(0).byte_offset if file[name].chunks else stored.get_offset()
    with path.open("r+b") as file:
        file.seek(start)
        file.write(bytes(32))


@pytest.fixture(scope="module")
def unreported(tmp_path_factory):
    run(out=(out := tmp_path_factory.mktemp("unreported")), replicates=30)
    return out


@pytest.mark.slow
@pytest.mark.parametrize("kept", ["ledger", "checksums"])
@pytest.mark.parametrize("name", ["estimate", "truth", "fits", "bias"])
def test_damage_is_named(name, kept, unreported, tmp_path):
    shutil.copytree(unreported, tmp_path, dirs_exist_ok=True)
    if kept != "ledger":
        for other in set(tmp_path.iterdir()) - {tmp_path / "results.nc"}:
            other.unlink()
    zero(tmp_path / "results.nc", name)
    for attempt in (load, lambda out: run(out=out, replicates=40)):
        with pytest.raises(InputError, match=r"results\.nc: it is damaged"):
            attempt(tmp_path)
    assert main(["verify", str(tmp_path), "n_jobs=1"]) in (1, 2)


def test_a_manifest_without_its_keys_is_named(tmp_path):
    (tmp_path / "unfinished.json").write_text(json.dumps({"format_version": 1}))
    for attempt in (load, lambda out: run(out=out)):
        with pytest.raises(InputError, match=r"unfinished\.json"):
            attempt(tmp_path)


def moody(X, y, fit, rng):
    if y[0] > 0:
        raise ValueError("too high")
    return y[1] if y[1] > -1 else np.nan


def hopeless(X, y, fit, rng):
    raise ValueError("never")


LASSO = {"use": "sklearn", "estimator": "sklearn.linear_model.Lasso", "max_iter": 1, "alpha": 0.01}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "settings",
    [
        {"learner": LASSO, "protocols": "holdout", "replicates": 5},
        {"protocols": moody, "replicates": 30},
        {"protocols": ["kfold", hopeless], "replicates": 400, "precision": 0.05},
        {"protocols": ["holdout", "kfold"], "replicates": 2000, "precision": 0.03},
        {"protocols": "kfold", "factors": {"replicates": [5, 9], "n": [20, 30]}},
        {"factors": {"protocol": [hopeless, "kfold"]}, "replicates": 5},
        {"factors": {"n": [20, 30]}, "exclude": [{"n": 20}], "replicates": 5},
    ],
)
def test_whatever_a_run_writes_verifies(settings, tmp_path):
    Study(**settings).run(tmp_path, 1, report=False, progress=False)
    for replicates in (None, 1):
        found = verify(tmp_path, replicates, trust=True, n_jobs=1)
        assert found.outcome == "identical", found
