"""Which predictor goes with which response: heat maps, and one pair's points."""

from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from xysieve.catalogue import STATISTICS
from xysieve.core.errors import InputError, counted
from xysieve.report.figures.canvas import (
    BLUE,
    LIGHT,
    MOST_COLUMNS,
    MOST_ROWS,
    name_ticks,
    prepared,
    say_nothing_to_show,
    short,
    stand_upright,
)
from xysieve.results.analysis import Analysis
from xysieve.results.screening import Screening


def lead_correlations(result: Analysis | Screening) -> pd.DataFrame:
    """The best signals' leads × the responses: the correlation, where the pair is a discovery."""
    if result.signals.empty:
        return pd.DataFrame()
    leads, pairs = result.signals["predictor"].head(MOST_ROWS), result.pairs
    pairs = pairs[pairs["predictor"].isin(leads)]
    table = pairs.set_index(["predictor", "response"])["correlation"].unstack()
    # Each lead's best response has a place before any lead's second.
    turns = pairs.groupby("predictor").cumcount().to_numpy()
    shown = pairs["response"].iloc[np.argsort(turns, kind="stable")].unique()[:MOST_COLUMNS]
    table = table.reindex(index=leads, columns=shown)
    return table.iloc[:, np.argsort(table.abs().fillna(0).to_numpy().argmax(axis=0), kind="stable")]


def signals(result: Analysis | Screening, ax: Axes | None = None) -> Axes:
    """A heat map of the signals' leads against the responses that they are paired with."""
    table, ax = lead_correlations(result), prepared(ax, 5.5)
    if table.empty:
        return say_nothing_to_show(ax, "No signal is paired with a response")
    return _heat_map(ax, table, STATISTICS["omnibus"].correlation)


def top_correlations(result: Analysis | Screening) -> pd.DataFrame:
    """The top predictors × the responses that they follow most closely."""
    table = result.correlations.head(MOST_ROWS).dropna(axis=1, how="all")
    strongest = np.argsort(-table.abs().max().to_numpy(), kind="stable")[:MOST_COLUMNS]
    return table.iloc[:, np.sort(strongest)]


def correlations(result: Analysis | Screening, ax: Axes | None = None) -> Axes:
    """A heat map of the top predictors against the responses that they follow most closely."""
    table, ax = top_correlations(result), prepared(ax, 5.5)
    if table.empty:
        return say_nothing_to_show(ax, "No predictor was selected")
    method = result.method if isinstance(result, Screening) else result.record.settings["method"]
    return _heat_map(ax, table, STATISTICS[method].correlation)


def _heat_map(ax: Axes, table: pd.DataFrame, kind: str) -> Axes:
    limit = max(table.abs().max().max(), 0.5)  # so that noise looks pale
    image = ax.imshow(
        table, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto", interpolation="none"
    )
    name_ticks(ax.yaxis, short(table.index, 26), fontsize=9)
    upright = stand_upright(names := short(table.columns))
    name_ticks(ax.xaxis, names, fontsize=7 if len(names) > 25 else 8.5, rotation=90 * upright)
    ax.hlines(np.arange(len(table) + 1) - 0.5, *ax.get_xlim(), color=LIGHT, lw=0.4, clip_on=False)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.figure.colorbar(image, ax=ax, label=f"Correlation\n({kind})", fraction=0.04, pad=0.02)
    return ax


def pairs_shown(analysis: Analysis) -> list[pd.DataFrame]:
    """The points of each pair that has some."""
    if analysis.points.empty:
        return []
    return [points for _, points in analysis.points.groupby(["predictor", "response"], sort=False)]


def pair(analysis: Analysis, ax: Axes | None = None, which: int = 0) -> Axes:
    """One of the best pairs, counted from 0: its samples or, for a genotype, the groups' means."""
    if not -len(shown := pairs_shown(analysis)) <= which < len(shown):
        raise InputError(f"this analysis keeps the points of {counted(len(shown), 'pair')} only")
    points, ax = shown[which], prepared(ax)
    x, y, first = points["x"].to_numpy(), points["y"].to_numpy(), points.iloc[0]
    _scale(ax.xaxis, first["predictor"], first["log_x"])
    _scale(ax.yaxis, first["response"], first["log_y"])
    if (points["samples"] > 1).any():
        ax.errorbar(x, y, 2 * points["y_std_error"].to_numpy(), fmt="o", color=BLUE, capsize=3)
        sizes = zip(x, points["samples"], strict=True)
        ax.set_xticks(x, [f"{count:z.0f}\nn = {size:,}" for count, size in sizes])
        ax.set_xlim(x.min() - 0.5, x.max() + 0.5)
        return ax
    if len(levels := np.unique(x)) <= 3:
        step = np.diff(levels).min() if len(levels) > 1 else 1
        x = x + np.random.default_rng(0).uniform(-0.15, 0.15, len(x)) * step
        ax.set(xticks=levels, xlim=(levels[0] - step / 2, levels[-1] + step / 2))
    ax.plot(x, y, "o", ms=3.5, mew=0, color=BLUE, alpha=0.6)
    return ax


def _scale(axis: Axis, name: object, logarithmic: bool) -> None:
    axis.set_label_text(fill(short([name], 52)[0], 28), fontsize=9, parse_math=False)
    axis.set_tick_params(labelsize=8)
    if logarithmic:
        axis.axes.set(**{f"{'x' if axis is axis.axes.xaxis else 'y'}scale": "log"})
        axis.get_major_locator().set_params(numticks=4)  # type: ignore[call-arg]
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axis.minorticks_off()
    else:
        axis.set_major_locator(MaxNLocator(4))
