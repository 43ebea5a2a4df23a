"""What the report says and draws is what the dataset holds, and users' text stays text."""

import csv
import inspect
import io
import itertools
import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from internals import style
from matplotlib.figure import Figure
from matplotlib.text import Text
from support import choices, main, summary_of

import simstudy
from simstudy import InputError, Study, report

ODD = ["_a $x^$ [/b]", "=1+1|<script>&%"]


def run(out=None, **settings):
    settings = {"replicates": 120, "protocols": ["resubstitution", "holdout", "kfold"]} | settings
    return simstudy.Study(**settings).run(out, n_jobs=1, report=False)


def configured(dataset, **changes):
    return dataset.assign_attrs(config=json.dumps(json.loads(dataset.attrs["config"]) | changes))


KINDS = [name[5:] for name in report.__all__ if name.startswith("plot_")]


def summary(dataset, capsys):
    return " ".join(summary_of(dataset).split())


def drawn(ax, label):
    return [line for line in ax.lines if line.get_label() == label]


@pytest.fixture(scope="module")
def grid():
    return run(factors={"n": [20, 40, 80], "learner.penalty": [0.0, 1.0]})


@pytest.fixture(scope="module")
def single(grid):
    return grid.sel({"n": 40, "learner.penalty": 0.0})


@pytest.fixture(scope="module")
def tuned():
    settings = {"distribution": "sine", "learner": "polynomial", "tune": {"degree": [1, 3, 5]}}
    return run(protocols=["kfold", "triple"], factors={"n": [30, 40]}, **settings)


@pytest.fixture(scope="module")
def odd(tuned):
    dataset = tuned.assign_coords(protocol=ODD, n=["$\\bad{$", "a rather long level " * 4])
    settings = json.loads(dataset.attrs["analysis"]) | {"claims": []}
    return dataset.assign_attrs(analysis=json.dumps(settings))


@pytest.fixture(scope="module")
def broken(tuned):
    """One series all undefined, some failures, and one wild estimate."""
    dataset = tuned.copy(deep=True)
    status, estimate = dataset["status"].values, dataset["estimate"].values
    status[0, 0], estimate[0, 0] = 2, np.nan
    status[1, 0, :, :7], estimate[1, 0, :, :7] = 1, np.nan
    estimate[0, 1, 0, 5] = 1e12
    dataset["failure"] = (dataset["status"] == 1).astype("uint32") * 9
    dataset.attrs["messages"] = json.dumps({"9": "ValueError: [bold]singular"})
    return simstudy.summarise(dataset)


def with_mcse(single, value, mcse):
    """As a table shows it."""
    one = single.isel(protocol=[0], metric=[0]).copy(deep=True)
    one["mean_estimate"][...], one["mean_estimate_mcse"][...] = value, mcse
    return report.table(one, ["mean_estimate"]).splitlines()[2].split("|")[-2].strip()


@pytest.mark.parametrize(
    ("value", "mcse", "text"),
    [
        (0.029812, 0.00123, "0.0298 (0.0012)"),
        (-0.00001, 0.05, "-0.00001 (0.050)"),
        (0.5, 0.0999, "0.50 (0.10)"),
        (12345.6, 432.0, "12,350 (430)"),
        (1.234e12, 5.6e10, "1.234e+12 (5.6e+10)"),
        (0.25, 1e-18, "0.25 (0)"),
        (0.123456, np.nan, "0.1235"),
        (np.nan, np.nan, "n/a"),
    ],
)
def test_numbers_are_rounded_to_their_mcse(single, value, mcse, text):
    assert with_mcse(single, value, mcse) == text


def colours(dataset):
    ax = np.ravel(report.plot_measure(dataset, "bias"))[0]
    return [line.get_color() for line in drawn(ax, "bias")]


@pytest.mark.slow
def test_measure_plot_draws_the_values_and_their_bands(grid):
    for ax, penalty in zip(report.plot_measure(grid, "bias"), [0.0, 1.0], strict=True):
        cell = grid.sel({"learner.penalty": penalty, "metric": "squared"})
        curves = zip(drawn(ax, "bias"), ax.collections[::2], grid.protocol.values, strict=True)
        for line, band, label in curves:
            own = cell.sel(protocol=label)
            assert list(line.get_xdata()) == [20, 40, 80]
            np.testing.assert_array_equal(line.get_ydata(), own.bias)
            assert line.get_color() == colours(grid.sel(protocol=[label]))[0]
            corners = band.get_paths()[0].vertices
            width = np.ptp(corners[corners[:, 0] == 80, 1])
            assert width == pytest.approx(2 * 1.96 * float(own.bias_mcse[-1]))


def test_conditioned_bias_is_used_only_where_valid(single):
    ax = report.plot_measure(single, "bias_conditioned")
    expected = [single.bias[0, 0], *single.bias_conditioned[1:, 0]]
    assert [line.get_ydata()[0] for line in drawn(ax, "bias_conditioned")] == expected


def test_decomposition_stacks_up_to_the_mse(single):
    squared, rest = report.plot_decomposition(single).containers
    np.testing.assert_allclose([bar.get_width() for bar in squared], single.bias[:, 0] ** 2)
    np.testing.assert_allclose([b.get_x() + b.get_width() for b in rest], single.mse[:, 0])


def test_cost_errors_and_scatter_show_the_dataset(single):
    kfold = single.sel(protocol="kfold", metric="squared")
    (point,) = drawn(report.plot_cost(single), "kfold")
    assert point.get_xydata().tolist() == [[float(kfold.n_fits), float(kfold.rmse)]]
    medians = [line.get_xdata()[0] for line in drawn(report.plot_errors(single), "median")]
    np.testing.assert_allclose(medians, single.median_error[:, 0])
    dots = report.plot_estimate_vs_truth(kfold).lines[0].get_xydata()
    np.testing.assert_array_equal(dots.T, [kfold.truth, kfold.estimate])


def test_zipper_puts_the_misses_on_top(single):
    kfold = single.sel(protocol="kfold", metric="squared")
    covering, missing = (
        np.array(lines.get_segments()) for lines in report.plot_coverage(kfold).collections
    )
    assert len(covering) / 120 == pytest.approx(float(kfold.coverage))
    assert covering[..., 1].max() < missing[..., 1].min()
    assert (missing[:, 0, 0] * missing[:, 1, 0] > 0).all()


def test_grid_plots_keep_the_order_of_cells(grid):
    kfold = grid.sel(protocol="kfold", metric="squared")
    mesh = report.plot_heatmap(kfold, "mse", x="n", y="learner.penalty").collections[0]
    np.testing.assert_array_equal(mesh.get_array(), kfold.mse.T)
    steps = report.plot_nested_loop(kfold, "mse").patches[0].get_data().values
    np.testing.assert_array_equal(steps, kfold.mse.values.ravel())


def test_choices_are_shares_of_samples(tuned):
    own = tuned.sel(n=30, protocol="triple")
    heights = [bar.get_height() for bar in report.plot_choices(own).containers[0]]
    np.testing.assert_allclose(heights, [(own.chosen_degree == d).mean() for d in (1, 3, 5)])


def test_a_wild_value_flattens_nothing(broken):
    ax = report.plot_measure(broken, "bias")
    assert np.abs(ax.get_ylim()).max() < 1
    assert "off scale" in [text.get_text() for text in ax.figure.legends[0].get_texts()]
    assert np.abs(report.plot_errors(broken.sel(n=30)).get_xlim()).max() < 5


def test_a_given_ax_is_used_or_refused(grid, single):
    ax = Figure().subplots()
    assert report.plot_measure(single, ax=ax) is ax
    assert drawn(ax, "bias")
    with pytest.raises(InputError, match="2 panels"):
        report.plot_measure(grid, ax=ax)


def test_labels_of_one_study_never_share_a_colour(grid):
    labels = ["kfold", "holdout", *(f"mine{i}" for i in range(10))]
    found = colours(grid.isel(protocol=[0] * 12).assign_coords(protocol=labels))
    assert len(set(found)) == len(labels)
    assert found[:1] == colours(grid.sel(protocol=["kfold"]))


def visible_texts(figure):
    hidden = set()
    for axis in (axis for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)):
        low, high = sorted(axis.get_view_interval())
        used = axis.get_major_ticks()[: len(axis.get_majorticklocs())]
        shown = [tick for tick in used if low <= tick.get_loc() <= high]
        hidden |= {t for k in axis.majorTicks if k not in shown for t in (k.label1, k.label2)}
    return [t for t in figure.findobj(Text) if t.get_visible() and t.get_text() and t not in hidden]


@pytest.mark.slow
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in ("power", "p_values")])
@pytest.mark.parametrize(("name", "slides"), [("odd", False), ("broken", True)])
def test_labels_are_neither_clipped_nor_overlapping(request, name, slides, kind, tmp_path):
    with style.styled(slides):
        figure = getattr(report, f"plot_{kind}")(request.getfixturevalue(name)).figure
    figure.draw_without_rendering()
    boxes = [(text, text.get_window_extent()) for text in visible_texts(figure)]
    for text, box in boxes:
        assert all(figure.bbox.padded(1).contains(*corner) for corner in box.corners()), text
    upright = [(text, box.padded(-0.5)) for text, box in boxes if text.get_rotation() % 90 == 0]
    for (a, one), (b, other) in itertools.combinations(upright, 2):
        assert not one.overlaps(other), (a, b)


def test_legends_keep_labels_as_typed(odd):
    figure = report.plot_measure(odd).figure
    assert [text.get_text() for text in figure.legends[0].get_texts()][:2] == ODD
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_table_pivots_and_rounds(grid):
    text = report.table(grid, "mse", rows=["n"], columns=["protocol"], format="csv")
    frame = pd.read_csv(io.StringIO(text)).set_index(["n", "learner.penalty"])
    own = grid.sel({"n": 40, "learner.penalty": 1.0, "protocol": "kfold", "metric": "squared"})
    assert len(frame) == 6
    assert frame.loc[(40, 1), "kfold, mse"] == pytest.approx(
        float(own.mse), abs=float(own.mse_mcse) / 10
    )
    assert frame.loc[(40, 1), "kfold, mse_mcse"] == pytest.approx(float(own.mse_mcse), rel=0.05)


def test_a_table_may_have_everything_in_its_rows(single):
    text = report.table(single, "mse", rows="measure", format="latex")
    assert len(re.findall(r"^MSE & \w+ & \$", text, re.M)) == 3


def test_comparison_is_paired(single):
    squares = ((single.estimate - single.truth) ** 2).sel(metric="squared")
    gap = (squares.sel(protocol="holdout") - squares.sel(protocol="kfold")).values
    expected = with_mcse(single, gap.mean(), gap.std(ddof=1) / len(gap) ** 0.5)
    assert expected in report.table(single, reference="kfold").splitlines()[3]


def test_tables_escape_text(odd):
    assert r"\_a \$x\textasciicircum{}\$ {[}/b{]}" in report.table(odd, format="latex")
    assert r"=1+1\|\<script\>\&%" in report.table(odd)
    rows = list(csv.reader(io.StringIO(report.table(odd, format="csv"))))
    assert [row[1] for row in rows[1:3]] == [ODD[0], f"'{ODD[1]}"]


def test_latex_groups_its_columns(broken):
    text = report.table(broken, ["bias", "mse"], columns="protocol", format="latex")
    assert r" & \multicolumn{2}{c}{kfold} & \multicolumn{2}{c}{triple} \\" in text
    assert r"\cmidrule(lr){2-3}\cmidrule(lr){4-5}" in text


def test_replicates_frame_is_tidy(broken):
    frame = report.replicates_frame(broken).set_index(["n", "protocol", "replicate"])
    assert len(frame) == 2 * 2 * 120
    assert frame.loc[(30, "triple", 5), "estimate"] == 1e12
    failed = frame.loc[(40, "kfold", 0)]
    assert (failed.status, failed.failure) == ("failed", "ValueError: [bold]singular")


@pytest.mark.slow
@pytest.mark.parametrize("width", [80, 100])
def test_summary_fits_and_keeps_every_number(grid, single, capsys, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    text = summary_of(grid)
    assert max(map(len, text.splitlines())) <= width
    kfold = grid.sel(protocol="kfold")
    for name, mark in (("bias_conditioned", "c"), ("mse", "")):
        for pair in zip(kfold[name].values.flat, kfold[f"{name}_mcse"].values.flat, strict=True):
            assert with_mcse(single, *pair) + mark in text


@pytest.mark.slow
def test_summary_reports_each_cause_once(broken, capsys):
    text = summary(broken.assign_attrs(partial=1), capsys)
    assert text.count("Failed (kfold 7 of 240 replicates): ValueError: [bold]singular.") == 1
    assert "kfold: squared is undefined in 120 of 240" in text
    assert "conditional on a defined" in text
    assert "This run is partial" in text
    assert "median error" in text


@pytest.mark.slow
def test_summary_suggests_pooling(capsys):
    protocols = {"loo": simstudy.protocols.LeaveOneOut(aggregate="folds")}
    dataset = run(distribution="two_gaussians", protocols=protocols, metrics=["auc"], replicates=5)
    assert "protocol.loo.aggregate=pooled" in summary(dataset, capsys)


@pytest.mark.slow
def test_terminal_and_specs_leave_matplotlib_unloaded():
    modules = "simstudy.study.report.terminal, simstudy.study.figures.specs"
    code = f"import sys, {modules}; print(*sys.modules)"
    assert "matplotlib" not in subprocess.check_output([sys.executable, "-c", code], text=True)


@pytest.mark.parametrize("kind", KINDS)
def test_specs_know_each_plots_keywords(kind):
    parameters = inspect.signature(getattr(report, f"plot_{kind}")).parameters
    with pytest.raises(InputError) as refusal:
        Study(figures=[{"plot": kind, "zzzz": 1}]).run()
    general = {"plot", "name", "caption", "select", "rows", "columns", "sharex", "sharey"}
    assert set(parameters) == {"dataset", "ax", "layout", *choices(str(refusal.value))} - general


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"plot": "mesure"}, "Did you mean 'measure'"),
        ({"plot": "cost", "x": "n"}, "keyword of the cost plot"),
        ({"plot": "measure", "measure": ["bias", "msee"]}, "Did you mean 'mse'"),
        ({"plot": "measure", "logx": "yes"}, "true or false"),
        ({"caption": "none"}, "names no plot"),
    ],
)
def test_bad_specs_are_refused(spec, message):
    with pytest.raises(InputError, match=message):
        Study(figures=[spec]).run()


@pytest.mark.slow
def test_page_escapes_text_and_removes_only_its_own_files(odd, tmp_path):
    figures = [
        {"plot": "measure", "name": "../up", "caption": "<script>alert(1)</script>"},
        {"plot": "measure", "name": "absent", "select": {"n": 7}},
    ]
    page = report.write_report(configured(odd, figures=figures, title="<b>t"), tmp_path).read_text()
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page
    assert "<h1>&lt;b&gt;t</h1>" in page
    assert "The figure absent is not drawn" in page
    assert all(source.startswith("data:") for source in re.findall(r'src="([^"]*)', page))
    assert all((tmp_path / link).exists() for link in re.findall(r'<a href="([^#"]+)', page))
    assert f"'{ODD[1]}" in (tmp_path / "replicates.csv").read_text()
    (tmp_path / "figures" / "mine.png").touch()
    report.write_report(configured(odd, figures=[{"plot": "cost"}]), tmp_path, csv=False)
    assert {path.stem for path in tmp_path.glob("figures/*")} == {"cost", "mine"}
    assert not (tmp_path / "replicates.csv").exists()


@pytest.mark.slow
def test_a_disagreement_with_a_publication_is_shown(single, tmp_path):
    row = {"source": "A book", "quantity": "q", "published": 0.5, "tolerance": 0.01}
    dataset = configured(
        single, published=[row | {"ours": "plain_bias(kfold, squared)"}], figures=[{"plot": "cost"}]
    )
    page = report.write_report(dataset, tmp_path).read_text()
    assert ">disagrees<" in page
    own = single.sel(protocol="kfold", metric="squared")
    assert with_mcse(single, own.bias.item(), own.bias_mcse.item()) in page.partition("A book")[2]


@pytest.mark.slow
def test_one_replicate_and_an_excluded_cell_give_a_report(tmp_path):
    dataset = run(replicates=1, factors={"n": [20, 30]}, exclude={"n": 30})
    page = report.write_report(dataset, tmp_path).read_text()
    assert "fewer than 20 replicates" in page
    assert "excludes 1 cell" in page
    assert (tmp_path / "figures" / "variance.pdf").exists()


@pytest.mark.slow
def test_report_command_rebuilds_with_new_choices(tmp_path, capsys):
    dataset = run(tmp_path, figures=[{"plot": "cost"}])
    words = ["measures=[variance]", "against=average", 'claims=["kfold is optimistic"]']
    assert main(["report", str(tmp_path), "reference=holdout", *words]) == 0
    (verdict,) = json.loads((tmp_path / "claims.json").read_text())
    assert (verdict["statement"], verdict["verdict"]) == ("kfold is optimistic", "refuted")
    assert pd.read_csv(tmp_path / "tables/summary.csv").columns[1] == "variance"
    comparison = pd.read_csv(tmp_path / "tables/comparison.csv", index_col="protocol")
    assert comparison.mse_ratio["holdout"] == 1
    assert "averaged over samples" in " ".join(capsys.readouterr().out.split())
    assert simstudy.load(tmp_path).identical(dataset)
    assert main(["report", str(tmp_path), "rows=[nothing]"]) == 2
