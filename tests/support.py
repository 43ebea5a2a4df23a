"""What several test files share."""

import hashlib
import io
import json
import re
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from simstudy import Study


def run(*parts, out=None, **settings):
    return Study(*parts, **settings).run(out, n_jobs=1, report=False, progress=False)


def replayed(study, replicate=0):
    """The numbers of a study's only protocol and metric."""
    (numbers,) = study.replay(replicate).values()
    return numbers


def assert_near(dataset, name, expected, errors=4, at_most=np.inf, **where):
    """Within so many MCSEs of `expected`; `at_most` bounds the MCSE, so that the test has teeth."""
    value, mcse = (dataset[key].sel(**where).item() for key in (name, f"{name}_mcse"))
    assert mcse <= at_most
    assert abs(value - expected) <= errors * mcse + 1e-12, (name, where, value, mcse, expected)


def assert_same_bits(a, b, names=("estimate", "truth", "truth_se", "status")):
    for name in names:
        assert a[name].shape == b[name].shape
        assert a[name].values.tobytes() == b[name].values.tobytes(), name


(_SCRIPT,) = entry_points(group="console_scripts", name="simstudy")


def main(words):
    """The installed command, in this process. It returns the exit status."""
    return _SCRIPT.load()(words)


def said(*words):
    """The command's exit status, and all that it printed."""
    with redirect_stdout(text := io.StringIO()), redirect_stderr(text):
        return main([str(word) for word in words]), text.getvalue()


PART_GROUPS = ("distribution", "learner", "step", "protocol", "metric")


@cache
def options(group):
    """What `simstudy list` offers, with the first line of each description."""
    return dict(re.findall(r"(?m)^  (\S+) *(.*)", said("list", group)[1]))


def choices(refusal):
    """Those that the refusal of an unknown name lists."""
    return re.search(r"Choose from: (.*?)\.$", refusal.strip())[1].split(", ")


def keys_of(command):
    needed = {"report": [Path(__file__).parent / "fixtures" / "format_1.nc"]}
    return choices(said(command, *needed.get(command, ()), "zzzz=1")[1])


def changes(folder):
    """The files that are not as `.simstudy-files` last lists them."""
    entries = map(json.loads, (folder / ".simstudy-files").read_text().splitlines()[1:])
    digests = {name: rest[-1:] for name, *rest in entries if name != "unfinished.json"}
    return [
        name
        for name, digest in digests.items()
        if digest and digest != [hashlib.sha256((folder / name).read_bytes()).hexdigest()]
    ]


def summary_of(dataset):
    """What `simstudy report` prints, but for the last line, which names the folder."""
    config = json.loads(dataset.attrs["config"]) | {"figures": [{"plot": "cost"}]}
    with TemporaryDirectory() as folder:
        dataset.assign_attrs(config=json.dumps(config)).to_netcdf(Path(folder, "results.nc"))
        status, text = said("report", folder)
    assert status == 0, text
    return text.rpartition("Wrote ")[0]


def command(*words):
    return [sys.executable, "-m", "simstudy", *map(str, words)]


def terminal(*words, cwd, **options):
    return subprocess.run(
        command(*words), cwd=cwd, capture_output=True, text=True, timeout=200, **options
    )
