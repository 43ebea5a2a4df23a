"""The sums that a linear discriminant needs."""

import numpy as np

from simstudy.core.arrays import Array, Floats
from simstudy.learners.kernels import kernel


@kernel
def class_scatter(
    x: Floats, y: Floats, counts: Array, classes: int
) -> tuple[Floats, Floats, Floats]:
    """Class sizes (R, S, K), class means (R, S, K, p) and within-class scatter (R, S, p, p)."""
    replicates, splits, n = counts.shape
    p = x.shape[2]
    sizes = np.zeros((replicates, splits, classes))
    means = np.zeros((replicates, splits, classes, p))
    scatter, centred = np.empty((replicates, splits, p, p)), np.empty((n, p))
    for r in range(replicates):
        for s in range(splits):
            for i in range(n):
                k, count = int(y[r, i]), counts[r, s, i]
                sizes[r, s, k] += count
                for j in range(p):
                    means[r, s, k, j] += count * x[r, i, j]
            for k in range(classes):
                for j in range(p):
                    means[r, s, k, j] /= sizes[r, s, k] if sizes[r, s, k] else 1.0
            for i in range(n):
                k, root = int(y[r, i]), np.sqrt(float(counts[r, s, i]))
                for j in range(p):
                    centred[i, j] = root * (x[r, i, j] - means[r, s, k, j])
            np.dot(centred.T, centred, scatter[r, s])
    return sizes, means, scatter
