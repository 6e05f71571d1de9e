"""The report's charts. Each takes the results to compare and returns SVG, or None if empty."""

import io
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from spamnb.evaluation import estimates
from spamnb.evaluation.metrics import LOW_FALSE_POSITIVE_RATE, Measurements
from spamnb.evaluation.predictions import Predictions
from spamnb.evaluation.wording import shortened

Results = Sequence[Measurements]

BLUE, ORANGE, GREY, INK = "#2a6fb0", "#d9622b", "#9aa3ad", "#39424e"
COLOURS = (
    *(BLUE, ORANGE, "#2e9469", "#8a5fbf", "#c9a011", "#d2558f"),
    *("#3fb3c6", "#8a5a3c", "#1d2f5e", "#8fb339", "#a51d2d", "#6f7780"),
)
HALF_WIDTH, FULL_WIDTH, HEIGHT = 5.0, 10.4, 3.5
MAX_CURVE_POINTS = 1500
STYLE: dict[Any, Any] = {
    # The browser draws the text, so any script shows, and a $ in a label is not mathematics.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "svg.hashsalt": "spamnb",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "grid.color": "#e9ecef",
    "legend.frameon": False,
    "legend.fontsize": 9,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
}
AS_PERCENT = FuncFormatter(lambda share, _: f"{100 * share:.5g}%")
AS_COUNT = FuncFormatter(lambda count, _: f"{count:,.0f}")


def _chart(draw: Callable[[Results], Figure | None]) -> Callable[[Results], str | None]:
    @wraps(draw)
    def as_svg(results: Results) -> str | None:
        with matplotlib.rc_context(STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
            if not results[0].confusion.any() or (figure := draw(results)) is None:
                return None
            figure.savefig(svg := io.StringIO(), format="svg", metadata={"Date": None})
        return svg.getvalue()

    return as_svg


@_chart
def roc_curves(results: Results) -> Figure | None:
    """The whole curve, and beside it the few false positives that matter, on a log scale."""
    curves = [
        (_series_name(results, result, label), curve)
        for result in results
        for source in [result.predictions]
        for label in ([source.positive] if source.positive else _largest_classes(source))
        if (curve := estimates.roc(source.members(label), source.ranking_for(label)))
    ]
    if not curves:
        return None
    figure = Figure((FULL_WIDTH, HEIGHT + 0.3), layout="constrained")
    whole, close = figure.subplots(1, 2)
    least = min(LOW_FALSE_POSITIVE_RATE, *(1 / curve.negatives[-1] for _, curve in curves)) / 2
    lines, lowest = [], 1.0
    for (_, curve), colour in zip(curves, cycle(COLOURS)):
        rates, recalls = _thinned(curve)
        lines += whole.plot(rates, recalls, color=colour, clip_on=False)
        close.plot(np.maximum(rates, least), recalls, color=colour)
        lowest = min(lowest, recalls[rates == 0].max())
    whole.plot([0, 1], [0, 1], color=GREY, linestyle=":")
    whole.set(xlim=(0, 1), ylim=(0, 1), xlabel="False-positive rate", ylabel="Recall")
    close.axvline(LOW_FALSE_POSITIVE_RATE, color=GREY, linestyle=":")
    close.set(xscale="log", xlim=(least, 1), xlabel="False-positive rate, log scale")
    close.set_ylim(max(0, lowest - 0.03), 1.005)
    for axes in (whole, close):
        _percent_ticks(axes)
    if len(lines) > 1:
        figure.legend(lines, [name for name, _ in curves], loc="outside right upper")
    return figure


def _thinned(curve: estimates.Roc) -> tuple[np.ndarray, np.ndarray]:
    """The curve's corners as rates; of very many, a selection that favours the start."""
    across, up = np.diff(curve.negatives), np.diff(curve.positives)
    turns = across[:-1] * up[1:] != across[1:] * up[:-1]
    kept = np.flatnonzero([True, *turns, True])
    if len(kept) > MAX_CURVE_POINTS:
        kept = kept[np.unique(np.geomspace(1, len(kept), MAX_CURVE_POINTS).round().astype(int)) - 1]
    return curve.negatives[kept] / curve.negatives[-1], curve.positives[kept] / curve.positives[-1]


@_chart
def histograms(results: Results) -> Figure:
    """The probability of a class, for those in it and those not."""
    source = results[0].predictions
    labels = [source.positive] if source.positive else _largest_classes(source)
    columns = min(len(labels), 4)
    rows = -(-len(labels) // columns)
    size = (HALF_WIDTH, HEIGHT) if len(labels) == 1 else (FULL_WIDTH, 2.1 * rows + 0.6)
    figure = Figure(size, layout="constrained")
    for index, label in enumerate(labels):
        axes = figure.add_subplot(rows, columns, index + 1)
        members, probabilities = source.members(label), source.probability_of(label)
        sides = [probabilities[~members], probabilities[members]]
        bins = 20 if len(labels) == 1 else 10
        axes.hist(sides, bins, range=(0, 1), color=[BLUE, ORANGE], rwidth=0.86)
        axes.set(yscale="log", ylim=(0.6, 2 * len(members)), xlim=(0, 1))
        axes.set_xlabel(f"Probability of {_label(label)}")
        axes.minorticks_off()
        axes.xaxis.set_major_formatter(AS_PERCENT)
        axes.yaxis.set_major_formatter(AS_COUNT)
    names = ["truly another class", "truly this class"]
    if source.positive and len(source.classes) == 2:
        names = [
            f"truly {_label(label)}" for label in sorted(source.classes, key=source.positive.__eq__)
        ]
    figure.legend(
        [Patch(color=BLUE), Patch(color=ORANGE)], names, loc="outside upper center", ncols=2
    )
    figure.supylabel(f"{source.items.capitalize()}, log scale", fontsize=10)
    return figure


@_chart
def calibration(results: Results) -> Figure:
    figure = Figure((HALF_WIDTH, HEIGHT), layout="constrained")
    axes, lines = figure.subplots(), []
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":")
    for result, colour in zip(results, cycle(COLOURS)):
        promised = [part.promised for part in result.calibration]
        observed = [part.observed.value or 0 for part in result.calibration]
        low, high = np.transpose([part.observed.interval for part in result.calibration])
        axes.vlines(promised, low, high, color=colour, alpha=0.3, linewidth=3)
        lines += axes.plot(promised, observed, "o-", color=colour, markersize=4, linewidth=1)
    positive = results[0].predictions.positive
    axes.set_xlabel(f"Probability of {_label(positive or 'the likeliest class')}")
    axes.set(ylabel="How often it was so", xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    _percent_ticks(axes)
    _name_models(figure, lines, results)
    return figure


@_chart
def learning_curves(results: Results) -> Figure | None:
    results = [result for result in results if result.predictions.learning_curve]
    if not results:
        return None
    figure = Figure((HALF_WIDTH, HEIGHT), layout="constrained")
    axes, lines = figure.subplots(), []
    for result, colour in zip(results, cycle(COLOURS)):
        examples, accuracy = np.transpose(result.predictions.learning_curve)
        lines += axes.plot(examples, accuracy, "o-", color=colour, markersize=4, clip_on=False)
    axes.set(xlabel=f"{results[0].predictions.items.capitalize()} learned", ylabel="Accuracy")
    axes.set(xlim=(0, None), ylim=np.clip(axes.get_ylim(), 0, 1))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.xaxis.set_major_formatter(AS_COUNT)
    axes.yaxis.set_major_formatter(AS_PERCENT)
    _name_models(figure, lines, results)
    return figure


def _largest_classes(source: Predictions) -> list[str]:
    """As many as there are colours, in their usual order."""
    sizes = np.bincount(source.true_classes, minlength=len(source.classes))
    largest = np.argsort(-sizes, kind="stable")[: len(COLOURS)]
    return [source.classes[place] for place in sorted(largest)]


def _series_name(results: Results, result: Measurements, label: str) -> str:
    return _label(result.predictions.model if len(results) > 1 else label)


def _name_models(figure: Figure, lines: list[Any], results: Results) -> None:
    if len(results) > 1:
        names = [_label(result.predictions.model) for result in results]
        figure.legend(lines, names, loc="outside upper center", ncols=3)


def _percent_ticks(axes: Axes) -> None:
    axes.minorticks_off()
    axes.xaxis.set_major_formatter(AS_PERCENT)
    axes.yaxis.set_major_formatter(AS_PERCENT)


def _label(text: str) -> str:
    return shortened(text, 22)
