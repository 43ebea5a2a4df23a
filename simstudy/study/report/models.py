"""The columns and words of a report about the fitted models themselves."""

from collections.abc import Iterator

from simstudy.analysis.model_measures import AT_POINTS
from simstudy.assessment.points import SET_SIZE
from simstudy.plotting.prose import written
from simstudy.study.methods.parts import PartWriter
from simstudy.study.methods.sweeps import Sweeps
from simstudy.study.methods.values import choices
from simstudy.study.report.view import View

CHOOSER = "kfold"
AIM = "how well the fitted model truly performs, and how much that varies between samples"
TARGET = "the true performance of the fitted model"
NOTATION = "In replicate $i$ the fitted model has the true performance $t_i$."
KEY = (
    "Truth: the fitted model's performance on the population. 5% and 95% are its quantiles over "
    "samples. In brackets: Monte Carlo standard errors (MCSE)."
)


def truth_measures(view: View) -> list[str]:
    """The summary of a study that estimates nothing."""
    others = filter(view.has, ("mean_truth_versus", "best_truth"))
    return ["mean_truth", "sd_truth", "truth_q5", "median_truth", "truth_q95", *others]


def of_points(view: View) -> View:
    """Every metric has the same measures at the points, so one stands for all."""
    one = view.dataset.isel(metric=[0]).assign_coords(metric=["any"])
    return View(one, named=view.named)


def row_dims(view: View) -> list[str]:
    """What tells the rows of a table apart, where no protocol does."""
    return view.varying or ["metric"]


def fitting(view: View, writer: PartWriter) -> str:
    """In place of the protocols."""
    text = "The learner is fitted to all rows of each sample. Its performance is not estimated."
    for label, spec in view.config["protocol"].items() if view.settings_tuned else ():
        inner = writer.describe("protocol", f"protocol.{label}.inner", spec.get("inner") or CHOOSER)
        text += f" The protocol that chooses among the candidates is {inner}"
    return text


def estimands(view: View) -> Iterator[str]:
    """Sentences of the methods section."""
    if view.has("best_truth"):
        yield "The best achievable value of a metric is that of the true model."
    if not view.present(*AT_POINTS):
        return
    points = choices(Sweeps(view.config).values("points", view.config.get("points")))
    yield (
        f"Each model also predicts at {points} points, which are drawn once from the population. "
        "For classes it predicts probabilities, whose terms are summed if there are more than two. "
        f"Models are compared within sets of {SET_SIZE} consecutive replicates, which gives "
        "unbiased estimates of the variance and the squared bias, so the latter can fall below 0."
    )
    yield written(
        "With the noise, the two add up to the expected squared error or Brier score [@hastie2009]."
        if view.has("model_bias2")
        else "The bias is not given, since the true mean of $y$ is unknown."
    )
