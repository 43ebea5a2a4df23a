"""What a correction for imbalance costs a study of logistic regression. The target is 3 times.

python benchmarks/corrections.py writes results/measurements/corrections.md.
"""

import time
from pathlib import Path

import numpy as np

from simstudy import Study
from simstudy.distributions import LogisticLabels

ROUNDS = 3
DESIGNS = [("kfold", 200, 0.1, 256)] + [
    (protocol, 2500, prior, size)
    for protocol, size in (("kfold", 32), ("none", 256))
    for prior in (0.1, 0.3)
]
CORRECTIONS = {name: {"step": name} for name in ("undersample", "oversample", "smote")}
CORRECTIONS["class_weight"] = {"learner.class_weight": "balanced"}


def seconds(study):
    start = time.process_time()
    study.run(n_jobs=1, progress=False)
    return (time.process_time() - start) / study.replicates


def main():
    lines = [
        "# The cost of correcting for imbalance\n",
        "From `benchmarks/corrections.py`: logistic regression on 12 features, with AUC and Brier "
        f"score. Processor time over that of the plain study, as the median of {ROUNDS} rounds.\n",
        f"| Protocol | n | Prevalence | Plain, a replicate | {' | '.join(CORRECTIONS)} |",
        "|---" + "|--:" * (3 + len(CORRECTIONS)) + "|",
    ]
    for protocol, n, prior, size in DESIGNS:
        source = LogisticLabels(12, signal=1, prior=prior)
        plain = Study(source, "logistic", protocol, n, size, metrics=["auc", "brier"])
        studies = [plain, *map(plain.updated, CORRECTIONS.values())]
        for study in studies:  # imports and compiled code
            seconds(study.updated({"replicates": 2}))
        times = np.array([list(map(seconds, studies)) for _ in range(ROUNDS)])
        ratios = " | ".join(f"{ratio:.1f}" for ratio in np.median(times / times[:, :1], 0)[1:])
        each = f"{1e3 * np.median(times[:, 0]):.2f} ms"
        lines.append(f"| {protocol} | {n:,} | {prior} | {each} | {ratios} |")
        print(lines[-1], flush=True)
    (Path(__file__).parents[1] / "results/measurements/corrections.md").write_text(
        "\n".join(lines) + "\n"
    )


if __name__ == "__main__":
    main()
