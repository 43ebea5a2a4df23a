"""The look of every figure. Nothing here touches pyplot or the global backend."""

import io
import math
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import matplotlib as mpl
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from simstudy.core.arrays import Array
from simstudy.core.context import temporarily
from simstudy.plotting.pdf_process import DPI, begin_pdf
from simstudy.store.files import Files

INK, MUTED, FAINT = "#222222", "#777777", "#e6e6e6"
PALETTE = (
    *("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#332288", "#56B4E9"),
    *("#882255", "#999933", "#44AA99", "#AA4499", "#555555", "#117733"),
)
"""Okabe and Ito's colours and Paul Tol's muted ones, both made for colour-blind readers."""
MARKERS = "osD^vPX<>hp*d"
DASHES: tuple[Any, ...] = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.5, 1, 1.5)))
_USUAL = (
    *("kfold", "resubstitution", "loo", "holdout", "triple", "nested", "bootstrap632"),
    *("bootstrap632plus", "repeated_kfold", "stratified_kfold", "grouped_kfold", "bates", "bbc"),
)
"""The protocol that owns each colour of the palette."""
_ALIKE = ({4, 7, 10}, {2, 9, 12}, {0, 6})
"""Purples, greens and blues, whose faint bands are hard to tell apart."""
_LINE, _NARROWEST_PANEL = 7.2, 1.6  # inches; a journal's full width is about 7
_STYLED = ContextVar("styled", default=False)


def _slot(label: str) -> int:
    return _USUAL.index(label) if label in _USUAL else zlib.crc32(label.encode()) % len(PALETTE)


def slots(protocol_labels: Iterable[str]) -> dict[str, int]:
    """Each label's place in the palette: its own, unless another has that or one like it."""
    labels = sorted(set(protocol_labels), key=lambda label: (label not in _USUAL, label))
    owners: dict[int, str] = {}
    for label in labels:
        alike = next((group for group in _ALIKE if _slot(label) in group), {_slot(label)})
        if label in _USUAL or owners.keys().isdisjoint(alike):
            owners[_slot(label)] = label
    places = {label: slot for slot, label in owners.items()}
    free = (slot for slot in range(len(PALETTE) + len(labels)) if slot not in owners)
    return places | {label: next(free) for label in labels if label not in places}


@contextmanager
def styled(slides: bool = False) -> Iterator[None]:
    """Make and save figures inside this. Text is taken as typed, never as mathtext or TeX."""
    size = 15 if slides else 9
    settings: dict[Any, Any] = {
        "text.parse_math": False,
        "text.usetex": False,
        "axes.formatter.use_mathtext": False,
        "axes.formatter.useoffset": False,
        "axes.formatter.limits": (-5, 6),
        "font.size": size,
        **dict.fromkeys(("axes.titlesize", "axes.labelsize", "figure.labelsize"), "medium"),
        **dict.fromkeys(("xtick.labelsize", "ytick.labelsize", "legend.fontsize"), 0.9 * size),
        **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor"), INK),
        **dict.fromkeys(("axes.edgecolor", "xtick.color", "ytick.color"), MUTED),
        "ytick.labelcolor": INK,
        "legend.title_fontsize": 0.9 * size,
        "legend.frameon": False,
        "axes.prop_cycle": mpl.rcsetup.cycler(color=PALETTE),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.linewidth": 0.7,
        "grid.color": FAINT,
        "grid.linewidth": 0.6,
        "lines.linewidth": size / 6.5,
        "lines.markersize": size / 2,
        "figure.constrained_layout.h_pad": 0.06,
        "figure.constrained_layout.w_pad": 0.06,
        "pdf.fonttype": 42,  # journals refuse Type 3 fonts
        "svg.hashsalt": "simstudy",  # the same figure gives the same file
    }
    with temporarily(_STYLED, True), mpl.rc_context(settings):
        yield


def is_styled() -> bool:
    return _STYLED.get()


def scale() -> float:
    """How much larger than on paper the type is."""
    return mpl.rcParams["font.size"] / 9


def crowding() -> float:
    """How much more the type has grown than the figure, which a slide would shrink again."""
    return scale() ** 0.5


def page_width(wanted: float, columns: int) -> float:
    """On paper, panels narrow to fit the line, where a wider figure's type would shrink."""
    return wanted if scale() > 1 else min(wanted, max(_LINE, _NARROWEST_PANEL * columns))


def as_png(figure: Any) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110)
    return image.getvalue()


# Notebooks show pyplot's figures by themselves; these have to offer their picture.
class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        return as_png(self)


class _Axes(Axes):
    def _repr_png_(self) -> bytes:
        return as_png(self.figure)


def new_figure(
    rows: int = 1, columns: int = 1, *, size: tuple[float, float] | None = None, **subplots: Any
) -> tuple[Figure, Array]:
    """A figure and its axes [row, column].

    `size` is in inches at paper-sized type, and grows for slides; other keywords go to
    `Figure.subplots`.
    """
    width, height = size or (max(5.2, 0.6 + 2.5 * columns), max(3.4, 0.8 + 2.1 * rows))
    growth = scale() / crowding()
    figure = _Figure(figsize=(width * growth, height * growth), layout="constrained")
    FigureCanvasAgg(figure)
    options: dict[str, Any] = {"squeeze": False, "subplot_kw": {"axes_class": _Axes}} | subplots
    return figure, figure.subplots(rows, columns, **options)


def tick_text(value: float, _: object = None) -> str:
    if 0 < abs(value) < 1e-3 or 1e5 <= abs(value) < math.inf:
        mantissa, exponent = f"{value:.2e}".split("e")
        return f"{float(mantissa):g}e{int(exponent)}".replace("-", "−")
    return f"{value:.5g}".replace("-", "−")


def plain_log_ticks(axis: Axis) -> None:
    """Matplotlib labels a log axis in mathtext, which is switched off here."""
    low, high = sorted(axis.get_view_interval())
    if axis.get_scale() == "log" and low > 0 and (decades := math.log10(high / low)) < 2.5:
        few = ticker.LogLocator(subs=(1, 2, 5)) if decades > 0.9 else ticker.MaxNLocator(4)
        axis.set_major_locator(few)
    axis.set_major_formatter(ticker.FuncFormatter(tick_text))
    axis.set_minor_locator(ticker.NullLocator())  # minor ticks also double the time to draw


def _lay_out(figure: Figure) -> None:
    """Once, or each format would be laid out and drawn twice."""
    for axis in (axis for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)):
        if isinstance(axis.get_major_formatter(), ticker.LogFormatter):
            plain_log_ticks(axis)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)


def save_figures(figures: Iterable[tuple[str, Figure]], files: Files) -> None:
    """Write each under its stem as PNG, SVG and PDF. A PDF may be rendered meanwhile."""
    formats: dict[str, Any] = {"png": {}, "svg": {"Date": None}}
    begun: dict[str, Callable[[], bytes]] = {}

    def finish_pdf() -> None:
        while begun:
            name, pdf = begun.popitem()
            with files.replacing(name, durable=False) as temporary:
                temporary.write_bytes(pdf())

    for stem, figure in figures:
        with warnings.catch_warnings(record=True, action="always") as caught:
            _lay_out(figure)
            finish_pdf()
            begun[f"{stem}.pdf"] = begin_pdf(figure)
            for suffix, metadata in formats.items():
                # A browser has the scripts that Matplotlib's font lacks.
                lacking = any("missing from" in str(warning.message) for warning in caught)
                fonts: dict[Any, Any] = {"svg.fonttype": "none" if lacking else "path"}
                name = f"{stem}.{suffix}"
                with mpl.rc_context(fonts), files.replacing(name, durable=False) as temporary:
                    figure.savefig(temporary, format=suffix, dpi=DPI, metadata=metadata)
    finish_pdf()
