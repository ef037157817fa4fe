"""All predictors at a glance: their evidence, in order or along the genome, and against chance."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import StrMethodFormatter
from scipy.special import betaincinv

from xysieve.core.arrays import Floats, Mask
from xysieve.core.errors import InputError
from xysieve.report.figures.canvas import (
    BLUE,
    DARK,
    EVIDENCE,
    GREY,
    LIGHT,
    MOST_ROWS,
    ORANGE,
    VERMILION,
    dots,
    legend,
    prepared,
    say_nothing_to_show,
)
from xysieve.report.figures.genome import along_genome, name_peaks, with_unplaced
from xysieve.results.analysis import Analysis
from xysieve.results.columns import were_tested
from xysieve.results.screening import Screening
from xysieve.screening.selection import family_wise_cut
from xysieve.study import genomic_positions


def _predictors(result: Analysis | Screening) -> tuple[pd.DataFrame, Mask]:
    """The table, and its rows that were not set aside."""
    table = result.to_frame() if isinstance(result, Screening) else result.predictors
    if table.empty:
        raise InputError("this analysis screened no predictors")
    return table, were_tested(table)


def scores(result: Analysis | Screening, ax: Axes | None = None) -> Axes:
    """Each predictor's evidence by rank or, where positions are known, along the genome.

    The cut is one of p-values, which a score need not follow. So scores are drawn only for a
    screen that has no p-values.
    """
    (table, tested), ax = _predictors(result), prepared(ax)
    if not tested.any():
        return say_nothing_to_show(ax, "No predictor could be scored")
    if isinstance(result, Screening) and result.pvalues is None:
        _by_rank(ax, table, table["score"].to_numpy(), tested)
        ax.set_ylabel(f"Score ({result.method})")
        legend(ax)
        return ax
    evidence = -table["log10_p"].to_numpy()
    hits = table["significant"].to_numpy(dtype=bool)
    # Version 1 also counted the predictors that were set aside, so its cut may lie higher.
    cut = evidence[~hits].max(initial=-family_wise_cut(tested.sum()) / np.log(10))
    ax.axhline(cut, color=DARK, lw=1, ls="--", label="The cut")
    ax.set_ylabel(EVIDENCE)
    if has_positions(table):
        _manhattan(ax, table, evidence, tested, hits)
        return ax
    _by_rank(ax, table, evidence, tested & ~hits)
    x, above = table["rank"].to_numpy(), evidence >= cut
    dots(ax, x[hits & above], evidence[hits & above], VERMILION, "Beyond chance", 5.5)
    dots(ax, x[hits & ~above], evidence[hits & ~above], ORANGE, "Given better ones", 5.5, "D")
    legend(ax)
    return ax


def has_positions(predictors: pd.DataFrame) -> bool:
    """Whether `scores` draws a Manhattan plot: if any of the best that were tested has a place."""
    top = predictors.head(1000)
    positions = genomic_positions(top)
    return positions is not None and bool((were_tested(top) & _are_placed(*positions)).any())


def _are_placed(chromosomes: pd.Categorical, places: Floats) -> Mask:
    return (chromosomes.codes >= 0) & (places >= 0)


def _manhattan(ax: Axes, table: pd.DataFrame, evidence: Floats, tested: Mask, hits: Mask) -> None:
    """Predictors without a place are left out, unless one of them is a hit."""
    positions = genomic_positions(table)
    assert positions is not None
    if (hits & (unplaced := ~_are_placed(*positions))).any():
        positions = with_unplaced(*positions, unplaced)
    shown = tested & _are_placed(*positions)
    x, odd = np.full(len(table), np.nan), np.zeros(len(table), dtype=bool)
    x[shown], odd[shown] = along_genome(ax, positions[0][shown], positions[1][shown])
    for stripe, colors in [(odd, (LIGHT, ORANGE)), (shown & ~odd, (GREY, VERMILION))]:
        for members, color in zip((stripe & ~hits, stripe & hits), colors, strict=True):
            dots(ax, x[members], evidence[members], color, size=3)
    if "signal" in table:
        is_lead = (table["signal"][hits] == table["predictor"][hits]).to_numpy(dtype=bool)
        leads = np.flatnonzero(hits)[is_lead][:MOST_ROWS]
        name_peaks(ax, x[leads], evidence[leads], table["predictor"].iloc[leads])


def _by_rank(ax: Axes, table: pd.DataFrame, heights: Floats, shown: Mask) -> None:
    ranks, selected = table["rank"].to_numpy(), table["selected"].to_numpy()
    ax.set(xscale="log", xlabel="Rank of the predictor")
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.minorticks_off()
    dots(ax, ranks[shown & ~selected], heights[shown & ~selected], GREY, "Not kept", 3)
    dots(ax, ranks[shown & selected], heights[shown & selected], BLUE, "Kept, but may be chance")


def qq(result: Analysis | Screening, ax: Axes | None = None) -> Axes:
    """The p-values against what chance alone would give, with a pointwise 95% band."""
    (table, tested), ax = _predictors(result), prepared(ax)
    if np.isnan(log10_p := table["log10_p"].to_numpy()[tested]).any():
        raise InputError("a QQ plot needs p-values: screen with pvalues=True")
    if not (p := len(log10_p)):
        return say_nothing_to_show(ax, "No predictor could be scored")
    expected = -np.log10(np.arange(1, p + 1) / (p + 1))
    ranks = np.unique(np.geomspace(1, p, 100).round())
    low, high = (-np.log10(betaincinv(ranks, p + 1 - ranks, end)) for end in (0.975, 0.025))
    ax.fill_between(
        -np.log10(ranks / (p + 1)), low, high, color=LIGHT, alpha=0.6, lw=0, label="Range of chance"
    )
    ax.plot([0, expected[0]], [0, expected[0]], color=DARK, lw=1)
    dots(ax, expected, -np.sort(log10_p), BLUE, "Predictors")
    ax.set(xlabel="Evidence expected by chance (−log10 p)", ylabel="Evidence observed")
    legend(ax)
    return ax
