"""The figures. Each draws on the axes that it is given, or on new ones, and returns them."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter
from scipy.special import betaincinv

from xysieve.catalogue import STATISTICS
from xysieve.core.errors import InputError
from xysieve.report.canvas import (
    BLUE,
    DARK,
    GREY,
    LIGHT,
    ORANGE,
    ROLE_STYLES,
    VERMILION,
    dots,
    inches,
    legend,
    name_ticks,
    prepared,
    say_nothing_to_show,
    short,
)
from xysieve.results.analysis import Analysis
from xysieve.results.columns import ADMITTED
from xysieve.results.grouped import GroupedAnalysis
from xysieve.results.screening import Screening
from xysieve.screening.selection import FAMILY_WISE_LEVEL
from xysieve.study import genomic_positions

MOST_ROWS, MOST_COLUMNS = 20, 40  # that can be labelled legibly
_EVIDENCE = "Evidence (−log10 p)"


def _predictors(result: Analysis | Screening) -> pd.DataFrame:
    table = result.to_frame() if isinstance(result, Screening) else result.predictors
    if table.empty:
        raise InputError("this analysis screened no predictors")
    return table[table["note"].isin(["", ADMITTED])]


def _method(result: Analysis | Screening) -> str:
    return result.method if isinstance(result, Screening) else result.record.settings["method"]


def scores(result: Analysis | Screening, ax: Axes | None = None) -> Axes:
    """Each predictor's score by rank, or its evidence by genomic position where that is known."""
    table, ax = _predictors(result), prepared(ax)
    if table.empty:
        return say_nothing_to_show(ax, "No predictor could be scored")
    significant = table["significant"].fillna(False).to_numpy(dtype=bool)
    positions = genomic_positions(table) if table["p_value"].notna().all() else None
    if positions and (placed := (positions[0].codes >= 0) & ~np.isnan(positions[1])).any():
        x, odd = _along_genome(ax, positions[0][placed], positions[1][placed])
        y, significant = -table["log10_p"].to_numpy()[placed], significant[placed]
        dots(ax, x[odd & ~significant], y[odd & ~significant], LIGHT, size=3)
        dots(ax, x[~odd & ~significant], y[~odd & ~significant], GREY, size=3)
        total = len(result.scores if isinstance(result, Screening) else result.predictors)
        ax.axhline(np.log10(total / FAMILY_WISE_LEVEL), color=DARK, lw=1, ls="--", label="The cut")
        ax.set_ylabel(_EVIDENCE)
    else:
        x, y, selected = (table[name].to_numpy() for name in ("rank", "score", "selected"))
        kept = selected & ~significant
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        ax.tick_params(which="minor", bottom=False, labelbottom=False)
        dots(ax, x[~selected & ~significant], y[~selected & ~significant], GREY, "Not kept", 3)
        dots(ax, x[kept], y[kept], BLUE, "Kept, but may be chance")
        if significant.any():
            lowest = y[significant].min()
            cut = (lowest + y[y < lowest].max()) / 2 if (y < lowest).any() else lowest
            ax.axhline(cut, color=DARK, lw=1, ls="--", label="The cut")
        ax.set(xlabel="Rank of the predictor", ylabel=f"Score ({_method(result)})")
    dots(ax, x[significant], y[significant], VERMILION, "Beyond chance", 5.5)
    legend(ax)
    return ax


def _along_genome(
    ax: Axes, chromosomes: pd.Categorical, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Lay the chromosomes end to end and label them. Also says who is on every other one."""
    chromosomes = chromosomes.remove_unused_categories()
    codes = chromosomes.codes
    spans = pd.Series(places).groupby(codes).agg(["min", "max"])
    if len(spans) == 1:
        ax.set_xlabel(f"Position on chromosome {short(chromosomes[0])}", parse_math=False)
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        return places, codes > 0
    lengths = (spans["max"] - spans["min"]).to_numpy()
    padded = lengths + max(lengths.sum() / 200, 1)
    starts = np.cumsum(padded) - padded
    names, middles = [short(name) for name in chromosomes.categories], starts + lengths / 2
    room, shown = padded.sum() * (max(map(len, names)) + 0.6) / (15 * inches(ax)), [0]
    for at in range(1, len(names)):
        if middles[at] - middles[shown[-1]] >= room:
            shown.append(at)
    name_ticks(ax.xaxis, [names[at] for at in shown], middles[shown], fontsize=8)
    ax.set_xlabel("Chromosome")
    return places + (starts - spans["min"].to_numpy())[codes], codes % 2 == 1


def qq(result: Analysis | Screening, ax: Axes | None = None) -> Axes:
    """The p-values against what chance alone would give, with a pointwise 95% band."""
    table, ax = _predictors(result), prepared(ax)
    if table["log10_p"].isna().any():
        raise InputError("a QQ plot needs p-values: screen with pvalues=True")
    if not (p := len(table)):
        return say_nothing_to_show(ax, "No predictor could be scored")
    expected = -np.log10(np.arange(1, p + 1) / (p + 1))
    ranks = np.unique(np.geomspace(1, p, 100).round())
    low, high = (-np.log10(betaincinv(ranks, p + 1 - ranks, end)) for end in (0.975, 0.025))
    ax.fill_between(
        -np.log10(ranks / (p + 1)), low, high, color=LIGHT, alpha=0.6, lw=0, label="Range of chance"
    )
    ax.plot([0, expected[0]], [0, expected[0]], color=DARK, lw=1)
    dots(ax, expected, -np.sort(table["log10_p"].to_numpy()), BLUE, "Predictors")
    ax.set(xlabel="Evidence expected by chance (−log10 p)", ylabel="Evidence observed")
    legend(ax)
    return ax


def correlations(result: Analysis | Screening, ax: Axes | None = None) -> Axes:
    """A heat map of the top predictors against the responses that they follow most closely."""
    table, ax = result.correlations.head(MOST_ROWS).dropna(axis=1, how="all"), prepared(ax, 5.5)
    if table.empty:
        return say_nothing_to_show(ax, "No predictor was selected")
    strongest = np.sort(np.argsort(-table.abs().max().to_numpy(), kind="stable")[:MOST_COLUMNS])
    table = table.iloc[:, strongest]
    limit = max(table.abs().max().max(), 0.5)  # so that noise looks pale
    image = ax.imshow(
        table, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto", interpolation="none"
    )
    name_ticks(ax.yaxis, map(short, table.index), fontsize=9)
    upright = sum(len(short(name)) + 3 for name in table.columns) > 50
    name_ticks(
        ax.xaxis, map(short, table.columns), fontsize=8 if upright else 9, rotation=90 * upright
    )
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    kind = STATISTICS[_method(result)].correlation
    ax.figure.colorbar(image, ax=ax, label=f"Correlation ({kind})", fraction=0.04, pad=0.02)
    return ax


def roles(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """Each response's evidence of reacting, marked by its role."""
    table, ax = analysis.responses, prepared(ax)
    if not analysis.record.regressors:
        return say_nothing_to_show(ax, "No response could be tested")
    evidence = -np.log10(table["p_value"].fillna(1).clip(lower=1e-300).to_numpy())
    doubtful, size = table["inconclusive"].to_numpy(), 6 if len(table) <= 200 else 3
    kinds = {
        role.capitalize(): ((table["role"] == role).to_numpy() & ~doubtful, *style)
        for role, style in ROLE_STYLES.items()
    }
    kinds["Inconclusive"] = doubtful, ORANGE, "D"
    for label, (members, color, marker) in kinds.items():
        x = np.flatnonzero(members)
        dots(ax, x + 1, evidence[x], color, label, size, marker)
    if len(table) <= MOST_COLUMNS:
        names = map(short, table["response"])
        name_ticks(ax.xaxis, names, range(1, len(table) + 1), fontsize=8, rotation=90)
    else:
        ax.set_xlabel("Response, in the order of the input")
    ax.set(
        xlim=(0.5 - len(table) / 100, 0.5 + 1.01 * len(table)),
        ylim=np.array([-0.04, 1.06]) * max(evidence.max(), 3),
    )
    ax.set_ylabel(_EVIDENCE)
    legend(ax)
    return ax


def clearest(analysis: Analysis) -> pd.DataFrame:
    """The coefficients that stand out most from their errors."""
    table = analysis.coefficients
    strength = (table["estimate"] / table["std_error"]).abs()
    return table.iloc[np.argsort(-strength.to_numpy(), kind="stable")[:MOST_ROWS]]


def coefficients(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """The clearest coefficients with 95% intervals, beside those of ordinary least squares."""
    table, ax = clearest(analysis), prepared(ax, 6)
    if table.empty:
        return say_nothing_to_show(ax, "No response is dynamic, so there are no coefficients")
    rows = np.arange(len(table))
    ax.hlines(rows - 0.17, table["ci_low"], table["ci_high"], color=VERMILION)
    ax.plot(table["estimate"], rows - 0.17, "o", color=VERMILION, ms=4, label="Estimate")
    ax.plot(table["ols_estimate"], rows + 0.17, "s", color=GREY, ms=4, label="Least squares")
    ax.axvline(0, color=DARK, lw=0.8)
    pairs = zip(table["predictor"], table["response"], strict=True)
    name_ticks(ax.yaxis, (f"{short(x)} → {short(y)}" for x, y in pairs), fontsize=9)
    ax.set(ylim=(len(table) - 0.4, -0.6), xlabel="Change in the response per unit of the predictor")
    ax.xaxis.set_major_locator(MaxNLocator(6))
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, fontsize=9)
    return ax


def prediction_error(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """The model's held-out error beside that of the training mean."""
    validation, ax = analysis.validation, prepared(ax, 1.8)
    if validation is None:
        raise InputError("this analysis measured no held-out error")
    errors = {"Training mean": validation.mean_error}
    if validation.covariates_error is not None:
        errors["Covariates alone"] = validation.covariates_error
    errors["The model"] = validation.model_error
    bars = ax.barh([*errors], [*errors.values()], 0.6, color=[GREY] * (len(errors) - 1) + [BLUE])
    ax.bar_label(bars, fmt="%.3f", padding=4)
    ax.invert_yaxis()
    ax.margins(x=0.12)
    ax.set_xlabel("Error on held-out samples (smaller is better)")
    return ax


def groups(analysis: GroupedAnalysis, ax: Axes | None = None) -> Axes:
    """How many responses have each role, group by group."""
    table, ax = analysis.summary, prepared(ax)
    below = np.zeros(len(table))
    for role, (color, _) in ROLE_STYLES.items():
        color = LIGHT if role == "static" else color
        ax.bar(range(len(table)), table[role], bottom=below, color=color, label=role.capitalize())
        below = below + table[role].to_numpy()
    shown = np.arange(0, len(table), -(-len(table) // MOST_COLUMNS))
    names = [short(name) for name in table["group"].iloc[shown]]
    upright = (max(map(len, names)) + 1) * len(names) > 75
    name_ticks(ax.xaxis, names, shown, fontsize=9, rotation=90 * upright)
    ax.set_xlabel(short(analysis.by), parse_math=False)
    ax.set_ylabel("Responses")
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    legend(ax)
    return ax
