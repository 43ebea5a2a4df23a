"""Figures of single samples, drawn from what the run stored in samples.nc."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simstudy.config.factors import as_list
from simstudy.core.errors import InputError, unknown
from simstudy.store.files import SAMPLES
from simstudy.study.samples.panels import read_panels

if TYPE_CHECKING:
    from matplotlib.figure import Figure


CURVES = ("roc", "precision_recall", "calibration")
_OWN_KEYS = {
    "fitted_curves": ("samples",),
    "lucky_models": (),
    "score_curves": ("samples", "of"),
    "binomial": (),
}
SAMPLE_PLOTS = tuple(_OWN_KEYS)
_MOST_SAMPLES = 100


def check_sample_spec(spec: Mapping[str, Any]) -> None:
    """Refuse, before any work, a figure of single samples that cannot be read."""
    if (plot := spec.get("plot")) not in SAMPLE_PLOTS:
        raise unknown("plot", plot, SAMPLE_PLOTS)
    keys = ("plot", "caption", "name", "select", *_OWN_KEYS[str(plot)])
    for key in spec:
        if key not in keys:
            raise unknown(f"key of the plot {plot}", key, keys)
    if not isinstance(spec.get("select", {}), Mapping):
        raise InputError("select must map factors to levels, as in {n: [20, 50]}.")
    samples = spec.get("samples", 1)
    if type(samples) is not int or not 1 <= samples <= _MOST_SAMPLES:
        raise InputError(
            f"samples must be a whole number from 1 to {_MOST_SAMPLES}, not {samples!r}."
        )
    for curve in as_list(spec.get("of", CURVES)) or [""]:
        if curve not in CURVES:
            raise unknown("curve", curve, CURVES)


def sample_figure(folder: Path, index: int, spec: Mapping[str, Any]) -> "Figure | None":
    """The study's figure number `index`, or None if the folder holds no samples for it."""
    panels = read_panels(Path(folder) / SAMPLES, index, spec["plot"])
    if not panels:
        return None
    from simstudy.study.samples.drawing import draw_panels

    return draw_panels(panels)
