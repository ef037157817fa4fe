"""The frame of a Manhattan plot: chromosomes end to end, and names above the peaks."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from xysieve.core.arrays import Floats, Mask
from xysieve.report.figures.canvas import DARK, GREY, inches, name_ticks, short

_LETTER, _LINE = 0.065, 0.125  # inches that small type takes, across and down
_PLOTTED = 0.9  # of the axes' width before the labels have taken theirs


def along_genome(ax: Axes, chromosomes: pd.Categorical, places: Floats) -> tuple[Floats, Mask]:
    """Label the chromosomes, and give each place's x, and whether it is on every other one."""
    codes = chromosomes.codes
    spans = pd.Series(places).groupby(codes).agg(["min", "max"])
    names = short(chromosomes.categories[spans.index], longest=16)
    if len(spans) == 1:
        ax.set_xlabel(f"Position on chromosome {names[0]}", parse_math=False)
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        return places, np.zeros(len(places), dtype=bool)
    width = _PLOTTED * inches(ax)
    lengths = np.maximum(spans["max"] - spans["min"], 1).to_numpy()
    labels = _LETTER * (np.array([*map(len, names)]) + 0.6)
    upright = bool(labels.sum() > 0.8 * width)
    needs = np.minimum(_LINE, 0.9 * width / len(names)) if upright else labels
    drawn, slots = _slots(lengths, np.broadcast_to(needs / width, lengths.shape))
    middles = np.cumsum(slots) - slots / 2
    every = int(np.ceil(len(names) * _LINE / width))  # 1, but for scaffolds by the hundred
    name_ticks(ax.xaxis, names[::every], middles[::every], fontsize=7.5, rotation=90 * upright)
    ax.set(xlabel="Chromosome", xlim=(0, slots.sum()))
    at = np.searchsorted(spans.index, codes)
    along = (places - spans["min"].to_numpy()[at]) / lengths[at]
    return middles[at] + (along - 0.5) * drawn[at], at % 2 == 1


def with_unplaced(
    chromosomes: pd.Categorical, places: Floats, unplaced: Mask
) -> tuple[pd.Categorical, Floats]:
    """These on a last chromosome of their own."""
    chromosomes = chromosomes.set_categories([*chromosomes.categories.drop("?", "ignore"), "?"])
    chromosomes[unplaced] = "?"
    return chromosomes, np.where(unplaced, np.cumsum(unplaced), places)


def _slots(lengths: Floats, needs: Floats) -> tuple[Floats, Floats]:
    """Each chromosome's drawn length, and its share of the axis, which has room for its label."""
    drawn, gap = lengths / lengths.sum(), min(0.005, 0.05 / len(lengths))
    while np.maximum(drawn + gap, needs).sum() > 1:
        drawn = 0.98 * drawn
    return drawn, np.maximum(drawn + gap, needs)


def name_peaks(ax: Axes, x: Floats, y: Floats, names: Iterable[object]) -> None:
    """In a row above the axes, each near its peak and tied to it by a line."""
    if not len(x):
        return
    (left, right), order, labels = ax.get_xlim(), np.argsort(x), short(names, longest=24)
    step = min(1.3 * _LINE / (_PLOTTED * inches(ax)), 1 / len(x))
    places = _spread((x[order] - left) / (right - left), step)
    ax.plot(x, y, "o", ms=6, mew=1, mec=DARK, mfc="none")
    for k, place in zip(order, places, strict=True):
        line = {"arrowstyle": "-", "color": GREY, "lw": 0.5, "relpos": (0.5, 0), "patchA": None}
        ax.annotate(
            labels[k],
            (x[k], y[k]),
            (place, 1.04),
            textcoords="axes fraction",
            arrowprops=line | {"shrinkA": 0, "shrinkB": 3},
            fontsize=8,
            rotation=90,
            ha="center",
            va="bottom",
            parse_math=False,
        )


def _spread(places: Floats, step: float) -> Floats:
    """Ascending places between 0 and 1, pushed a `step` apart."""
    offsets = step * np.arange(len(places))
    rightward = np.maximum.accumulate(places - offsets)
    leftward = np.minimum.accumulate((places - offsets)[::-1])[::-1]
    return np.clip((rightward + leftward) / 2, 0, 1 - offsets[-1]) + offsets
