"""What a figure shows."""

import numpy as np


def marks(ax):
    """By label, the x and y of each line or set of points."""
    found = {line.get_label(): np.array(line.get_data(), float) for line in ax.lines}
    return found | {one.get_label(): np.asarray(one.get_offsets()).T for one in ax.collections}
