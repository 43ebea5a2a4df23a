"""`evaluate` on several cores, while it compiles, and at Ctrl-C."""

import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support import command

from simstudy import evaluate
from simstudy.learners import Boosting, Forest


def table(n, p=5):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, p))
    return x, x[:, 0] + rng.normal(size=n) > 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "n", "p"), [(Forest(10), 600, 5), (Boosting(10), 1200, 5), ("logistic", 6000, 90)]
)
def test_no_bit_depends_on_the_cores(learner, n, p):
    one, many = (
        evaluate(*table(n, p), learner=learner, versus="lda", checks=False, n_jobs=cores).dataset
        for cores in (1, 3)
    )
    for name in ("model_estimate", "model_lower", "model_upper", "probability", "p_value"):
        assert one[name].values.tobytes() == many[name].values.tobytes(), name


_COMPILED_HERE = """
import numpy as np, simstudy
from numba.core import event

x = np.random.default_rng(0).normal(size=(60, 2))
with event.install_recorder("numba:compile") as events:
    simstudy.evaluate(x, x.sum(1) > 0, learner="lda", versus="logistic", checks=False, n_jobs=2)
print(*{one.data["dispatcher"].py_func.__module__ for _, one in events.buffer})
"""


@pytest.mark.slow
def test_a_rival_is_compiled_by_another_process(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    here = subprocess.check_output(
        [sys.executable, "-c", _COMPILED_HERE], env=environment, text=True
    )
    assert "kernels.class_scatter" in here
    assert "kernels.logistic" not in here
    assert list(tmp_path.rglob("logistic.*.nbc"))


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one process")
@pytest.mark.parametrize("cores", [1, 2])
def test_ctrl_c_ends_a_compiled_fit_that_would_take_long(tmp_path, cores):
    x, y = table(20_000)
    evaluate(x[:1200], y[:1200], learner=Boosting(2), checks=False)  # so that it is compiled
    pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(tmp_path / "table.csv", index=False)
    words = "data=table.csv target=y learner=boosting learner.n_estimators=500000 checks=false"
    with subprocess.Popen(
        command("evaluate", *words.split(), f"n_jobs={cores}"),
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert any(line.startswith("Fitting to 20,000 rows") for line in process.stderr)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
            assert "Interrupted." in process.stderr.read()
        finally:
            process.kill()


@pytest.mark.slow
def test_no_figure_depends_on_the_cores(tmp_path):
    x, y = table(100)
    pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(tmp_path / "table.csv", index=False)
    for cores in (1, 2):
        words = f"evaluate data=table.csv target=y n_jobs={cores} out={cores}.out".split()
        subprocess.run(command(*words), cwd=tmp_path, check=True, capture_output=True)
    one, two = (
        {path.name: path.read_bytes() for path in (tmp_path / f"{cores}.out/figures").iterdir()}
        for cores in (1, 2)
    )
    assert one == two
    assert one["roc.pdf"].startswith(b"%PDF")
