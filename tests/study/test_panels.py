"""Rows and columns of panels, shared axes, reference lines, dots, and legible tables."""

import re
from functools import cache

import numpy as np
import pytest

from simstudy import InputError, Study, report

FACTORS = {"n": [60, 120], "distribution.dim": [2, 4, 8], "learner": ["logistic", "lda"]}
MANY = {f"{k}-fold": {"use": "kfold", "k": k} for k in range(2, 9)}


@cache
def models():
    metrics = ["auc", "calibration_slope"]
    study = Study("logistic_labels", None, [], replicates=30, metrics=metrics, factors=FACTORS)
    return study.run(n_jobs=1, progress=False)


def places(panels):
    return [(ax.get_subplotspec().rowspan[0], ax.get_subplotspec().colspan[0]) for ax in panels]


@pytest.mark.slow
@pytest.mark.parametrize("plot", [report.plot_measure, report.plot_truth])
def test_rows_and_columns_are_those_asked_for(plot):
    panels = plot(models().sel(metric=["auc"]), rows="distribution.dim", columns="learner")
    assert places(panels) == [(row, column) for row in range(3) for column in range(2)]
    assert [ax.get_title() for ax in panels] == ["logistic", "lda", "", "", "", ""]
    assert panels[5].texts[0].get_text().replace("\n", " ") == "distribution.dim = 8"


@pytest.mark.slow_but_first
@pytest.mark.parametrize(("sharey", "scales"), [(True, 1), ("row", 2), ("col", 3), (False, 6)])
def test_axes_are_shared_as_asked(sharey, scales):
    one = models().sel(metric=["auc"])
    panels = report.plot_measure(one, rows="learner", columns="distribution.dim", sharey=sharey)
    assert len({ax.get_ylim() for ax in panels}) == scales


def test_boxes_are_the_quantiles_of_the_truth_beside_its_ideal():
    one = models().sel({"metric": "calibration_slope", "distribution.dim": 8, "learner": "lda"})
    ax = report.plot_truth(one)
    heights = {round(y, 9) for line in ax.lines for y in line.get_ydata()}
    quantiles = one["truth"].quantile([0.05, 0.25, 0.5, 0.75, 0.95], "replicate")
    assert heights == {1.0, *quantiles.values.ravel().round(9)}
    assert ax.get_ylim()[1] > 1


def test_an_estimate_is_drawn_beside_the_ideal_too():
    study = Study("logistic_labels", None, "holdout", 200, 20, metrics="calibration_intercept")
    ax = report.plot_measure(study.run(n_jobs=1, progress=False), "median_estimate")
    assert [0, 0] in [list(line.get_ydata()) for line in ax.lines]


def test_many_methods_get_dots_with_intervals(tmp_path):
    result = Study(protocols=MANY, replicates=20, factors={"n": [20, 40]}).run(
        n_jobs=1, progress=False
    )
    ax = report.plot_dots(result.sel(n=20), "mse")
    assert [label.get_text() for label in ax.get_yticklabels()] == list(MANY)
    np.testing.assert_allclose(ax.lines[0].get_xdata(), result["mse"].sel(n=20).squeeze())
    bands = [c for c in report.plot_measure(result).collections if "Poly" in type(c).__name__]
    assert not bands


def test_rounding_noise_is_drawn_as_zero():
    exact = {"use": "linear", "noise": 0}
    study = Study(
        exact, {"use": "ridge", "penalty": 0}, "kfold", replicates=20, factors={"n": [20, 40]}
    )
    result = study.run(n_jobs=1, progress=False)
    assert 0 < result["mean_estimate"].max() < 1e-20
    for measure in ("bias", "variance", "mse", "mean_estimate"):
        ax = report.plot_measure(result, measure)
        assert not np.any([y for line in ax.lines for y in line.get_ydata()])
        assert np.ptp(ax.get_ylim()) > 1e-3
    assert np.ptp(report.plot_errors(result.sel(n=20)).get_xlim()) > 1e-3


def test_a_wide_table_is_split_for_the_page():
    text = report.table(models(), columns=["distribution.dim", "learner"], format="latex")
    columns = re.findall(r"\\begin\{tabular\}\{(l+)(r+)\}", text)
    assert sum(len(numbers) for _, numbers in columns) == 6 * 6
    assert all(labels == "ll" and len(numbers) <= 10 for labels, numbers in columns)


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({"rows": "size"}, "dimension"),
        ({"rows": "n", "x": "n"}, "twice"),
        ({"rows": "n", "columns": "n"}, "twice"),
        ({"sharey": "all"}, "row or col"),
        ({"rows": 3}, "name a dimension"),
        ({"colums": "n"}, "columns"),
    ],
)
def test_a_bad_layout_is_refused(layout, message):
    with pytest.raises(InputError, match=message):
        report.plot_truth(models(), **layout)


def test_a_study_refuses_unknown_panels_before_any_work():
    with pytest.raises(InputError, match="Did you mean 'learner'"):
        Study(
            "logistic_labels", factors=FACTORS, figures=[{"plot": "truth", "rows": "lerner"}]
        ).run()
