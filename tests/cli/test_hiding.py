"""A user's file wins over a built-in of the same name."""

import pytest
import yaml
from support import main

import simstudy

pytestmark = pytest.mark.usefixtures("unrendered")


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, text):
        (path := tmp_path / "lab" / f"{name}.yaml").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    write("experiment/mine", "learner: ridge\nprotocol: [kfold, loo]\n")
    return write


def configurations(capsys):
    """By a key, as the default, through an experiment's file, and from Python."""
    for words in (["learner=ridge", "protocol=kfold"], [], ["experiment=mine"]):
        assert main(["--config-dir", "lab", "--cfg", "job", *words]) == 0, capsys.readouterr().err
        yield yaml.safe_load(capsys.readouterr().out)
    yield simstudy.Study.named("mine", config_dir="lab").describe()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "protocol"),
    [
        ("_target_: simstudy.learners.Ridge\npenalty: 7", "kfold: {k: 3}"),
        ("use: ridge\npenalty: 7", "use: kfold\nk: 3"),
        ("defaults: [ridge, _self_]\npenalty: 7", "defaults: [kfold]\nkfold: {k: 3}"),
    ],
)
def test_a_file_hides_a_built_in_and_builds_on_it(lab, capsys, learner, protocol):
    lab("learner/ridge", learner)
    lab("protocol/kfold", protocol)
    for config in configurations(capsys):
        assert (config["learner"]["penalty"], config["protocol"]["kfold"]["k"]) == (7, 3)


def test_names_inside_a_built_in_keep_their_meaning(lab):
    lab("distribution/linear", "use: sine")
    study = simstudy.Study.named("mine", config_dir="lab", distribution="shift")
    assert study.distribution.field.label == "linear"
    assert simstudy.Study.named("mine", config_dir="lab").distribution.label == "sine"


@pytest.mark.slow
def test_the_result_verifies_without_the_folder(lab):
    lab("protocol/kfold", "use: kfold\nk: 3")
    lab("experiment/kfold", "protocol: kfold\nreplicates: 5")
    assert main(["-cd", "lab", "experiment=kfold", "out=out", "report=false"]) == 0
    assert simstudy.load("out")["fits"].max() <= 4
    assert simstudy.verify("out").outcome == "identical"
