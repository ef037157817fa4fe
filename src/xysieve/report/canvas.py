"""What the figures share: colours, labels that stay text, and thinning of crowded points."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from xysieve.core.arrays import Array, Indices
from xysieve.core.errors import printable

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, VERMILION = "#0072B2", "#E69F00", "#D55E00"
DARK, GREY, LIGHT = "#333333", "#8C8C8C", "#BDBDBD"
ROLE_STYLES = {"dynamic": (VERMILION, "o"), "ancillary": (BLUE, "s"), "static": (GREY, "^")}

_LONGEST_LABEL = 28


def prepared(ax: Axes | None, height: float = 3.4) -> Axes:
    """The given axes, or those of a new pyplot figure, without the clutter of a frame."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(7.5, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def short(name: object) -> str:
    """A long name loses its middle, since names tend to differ at their ends."""
    text, half = printable(str(name)).replace("\n", " "), _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[1 - half :]}"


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
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4 if inches(ax) > 5.5 else 2, **style)


def say_nothing_to_show(ax: Axes, message: str) -> Axes:
    ax.set_axis_off()
    ax.text(0.5, 0.5, message, ha="center", va="center", transform=ax.transAxes, color=DARK)
    return ax


def visible(x: Array, y: Array) -> Indices:
    """One point for each occupied cell of a fine grid: the picture is the same at any p."""
    if len(x) <= 2000:
        return np.arange(len(x))
    column, row = (
        ((v - v.min()) / (np.ptp(v) or 1) * size).astype(int) for v, size in [(x, 700), (y, 250)]
    )
    return np.unique(column * 1000 + row, return_index=True)[1]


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
        shown = visible(x, y)
        many = len(shown) > 300
        ax.plot(x[shown], y[shown], mark, ms=size, mew=0, color=color, label=label, rasterized=many)
