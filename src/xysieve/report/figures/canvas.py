"""What the figures share: colours, labels that stay text, and thinning of crowded points."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from xysieve.core.arrays import Array, Indices
from xysieve.core.errors import printable
from xysieve.results.display import brief

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, VERMILION = "#0072B2", "#E69F00", "#D55E00"
DARK, GREY, LIGHT = "#333333", "#8C8C8C", "#BDBDBD"
ROLE_STYLES = {"dynamic": (VERMILION, "o"), "ancillary": (BLUE, "s"), "static": (GREY, "^")}

MOST_ROWS, MOST_COLUMNS = 20, 40  # that can be labelled legibly
EVIDENCE = "Evidence (−log10 p)"
_GRID = 700, 250


def prepared(ax: Axes | None, height: float = 3.4) -> Axes:
    """The given axes, or those of a new pyplot figure, without the clutter of a frame."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(7.5, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def short(names: Iterable[object], longest: int = 36) -> list[str]:
    """Labels of one line each."""
    return brief((printable(str(name)).replace("\n", " ") for name in names), longest)


def stand_upright(labels: list[str]) -> bool:
    """Whether they are too long to lie side by side under a figure."""
    return (max(map(len, labels), default=0) + 1) * len(labels) > 70


def name_ticks(axis: Axis, labels: Iterable[str], at: Any = None, **style: Any) -> None:
    """Label the ticks with users' text, which is never read as mathematics."""
    labels = list(labels)
    axis.set_ticks(range(len(labels)) if at is None else at, labels, parse_math=False, **style)


def inches(ax: Axes) -> float:
    """The width that the axes have been given."""
    return ax.bbox.width / ax.figure.dpi


def legend(ax: Axes) -> None:
    """Above the axes, where it hides no data."""
    style: dict[str, Any] = {"frameon": False, "fontsize": 9, "borderaxespad": 0.2}
    letters = sum(len(label) + 8 for label in ax.get_legend_handles_labels()[1])
    columns = 5 if letters < 14 * inches(ax) else 2
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, **style)


def say_nothing_to_show(ax: Axes, message: str) -> Axes:
    ax.set_axis_off()
    ax.text(0.5, 0.5, message, ha="center", va="center", transform=ax.transAxes, color=DARK)
    return ax


def visible(x: Array, y: Array) -> Indices:
    """One point for each occupied cell of a fine grid: the picture is the same at any p."""
    if len(x) <= 2000:
        return np.arange(len(x))
    column, row = (
        ((v - v.min()) * ((size - 1) / (np.ptp(v) or 1))).astype(np.intp)
        for v, size in zip((x, y), _GRID, strict=True)
    )
    cells = np.full(_GRID, -1)
    cells[column, row] = np.arange(len(x))
    return cells[cells >= 0]


def dots(
    ax: Axes,
    x: Array,
    y: Array,
    color: str,
    label: str | None = None,
    size: float = 4,
    mark: str = "o",
) -> None:
    if len(x):
        shown = visible(np.log(x) if ax.get_xscale() == "log" else x, y)
        many = len(shown) > 300
        ax.plot(x[shown], y[shown], mark, ms=size, mew=0, color=color, label=label, rasterized=many)
