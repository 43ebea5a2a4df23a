"""The runs that commit d5d8d17 stored in `results-d5d8d17.tar.xz`, and the files that they read."""

from pathlib import Path

import numpy as np
import yaml

ARCHIVE = Path(__file__).with_name("results-d5d8d17.tar.xz")
SMALL = {"n": 24, "replicates": 4, "truth_samples": 60, "seed": 7}
CHEAP = {"holdout": None, "kfold": {"k": 3}}

STUDIES = {
    "ensembles": {
        "protocol": CHEAP,
        "factors": {"learner": ["tree", "forest", "boosting"], "learner.n_estimators": [3]},
    },
    "out_of_bag": {
        "distribution": "two_gaussians",
        "learner": {"use": "forest", "n_estimators": 10},
        "protocol": ["oob"],
    },
    "versus": {
        "versus": {"use": "knn", "k": 3},
        "protocol": CHEAP | {"five_by_two": None},
    },
    "series": {
        "distribution": "autoregressive",
        "n": 40,
        "protocol": {"forward": {"k": 3}, "blocked_kfold": {"k": 3}, "last_block": None},
    },
    "map": {
        "distribution": "spatial_field",
        "n": 40,
        "protocol": {"kfold": {"k": 3}, "spatial_kfold": {"k": 3}, "buffered_loo": {"gap": 0.1}},
    },
    "tuned_classes": {
        "distribution": "two_gaussians",
        "learner": "logistic",
        "tune": {"penalty": [0.1, 10]},
        "protocol": {"nested": {"k": 3}},
    },
    "own_modules": {
        "distribution": "pinned_field.draw",
        "metric": ["pinned_field.cubed"],
        "protocol": CHEAP,
        "factors": {"distribution.slope": [1, 2]},
    },
}
_CLASSES = "evaluate data=visits.csv target=ill features=[a,b,kind]"
_NUMBERS = "evaluate data=visits.csv target=y features=[a,b,kind]"
COMMANDS = {name: f"experiment={name}.yaml report=false" for name in STUDIES} | {
    "reported": "n=20 protocol=holdout replicates=4",
    "unfinished": "experiment=unfinished.yaml report=false",
    "evaluation": _CLASSES,
    "evaluation_tuned": f"{_NUMBERS} +tune.penalty=[0.1,10] report=false",
    "evaluation_versus": f"{_CLASSES} versus=lda report=false",
    "evaluation_groups": f"{_NUMBERS} groups=patient weights=weight report=false",
    "evaluation_time": f"{_NUMBERS} time=day report=false",
    "advice": "advise n=40 features=3 r2=0.5 protocol=[holdout,kfold] replicates=100 report=false",
}
UNFINISHED = SMALL | {"protocol": CHEAP, "factors": {"n": [24, 30]}}

MODULES = {
    "pinned_helpers.py": "def bend(x):\n    return x**3\n",
    "pinned_field.py": """\
import pinned_helpers


def draw(n, rng, slope=2.0):
    x = rng.standard_normal((n, 1))
    return x, slope * pinned_helpers.bend(x[:, 0]) + rng.standard_normal(n)


def cubed(y, predicted):
    return abs(y - predicted) ** 3
""",
}


def words(name, *more):
    return [*COMMANDS[name].split(), f"out={name}", "n_jobs=1", *more]


def write_inputs(folder):
    for name, study in (STUDIES | {"unfinished": UNFINISHED}).items():
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(SMALL | study, sort_keys=False))
    for name, text in MODULES.items():
        (folder / name).write_text(text)
    rng = np.random.default_rng(0)
    lines = ["patient,day,weight,a,b,kind,y,ill"]
    for row, (a, b, noise) in enumerate(rng.standard_normal((80, 3))):
        y = a - b + noise
        fixed = f"p{row // 4},{row},{1 + row % 2},{a:.3f},{b:.3f},{'uvw'[row % 3]}"
        lines.append(f"{fixed},{y:.3f},{'yes' if y > 0 else 'no'}")
    (folder / "visits.csv").write_text("\n".join(lines) + "\n")
