"""The responses' roles, and the size of their effects."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from xysieve.core.arrays import Floats
from xysieve.core.discoveries import SMALLEST_P
from xysieve.core.errors import InputError
from xysieve.report.figures.canvas import (
    DARK,
    EVIDENCE,
    GREY,
    LIGHT,
    MOST_COLUMNS,
    MOST_ROWS,
    ORANGE,
    ROLE_STYLES,
    VERMILION,
    dots,
    legend,
    name_ticks,
    prepared,
    say_nothing_to_show,
    short,
    stand_upright,
)
from xysieve.results.analysis import Analysis
from xysieve.results.grouped import GroupedAnalysis

_UNLIKE_UNITS = 30  # standard errors that differ so much cannot share an axis


def roles(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """Each response's evidence of reacting, marked by its role."""
    table, ax = analysis.responses.dropna(subset="p_value"), prepared(ax)
    if table.empty or not analysis.record.regressors:
        return say_nothing_to_show(ax, "No response could be tested")
    evidence = _evidence(table)
    mark_responses(ax, table, evidence, "Response, in the order of the input")
    ax.set(ylim=np.array([-0.04, 1.06]) * max(evidence.max(), 3), ylabel=EVIDENCE)
    return ax


def volcano(analysis: Analysis, ax: Axes | None = None, predictor: str | None = None) -> Axes:
    """One predictor's effect on each response, against the evidence. By default, the clearest's."""
    effects, ax = analysis.effects, prepared(ax)
    if effects.empty:
        return say_nothing_to_show(ax, "No effect was estimated")
    if predictor is None:
        predictor = effects["predictor"].iloc[effects["p_value"].argmin()]
    if (table := effects[effects["predictor"] == predictor]).empty:
        raise InputError(f"the responses were not regressed on {predictor!r}")
    x, y = table["estimate"].to_numpy(), _evidence(table)
    roles = analysis.responses.set_index("response")["role"]
    dynamic = (table["response"].map(roles) == "dynamic").to_numpy()
    ax.axvline(0, color=DARK, lw=0.8)
    dots(ax, x[~dynamic], y[~dynamic], GREY, "Other responses", 3)
    dots(ax, x[dynamic], y[dynamic], VERMILION, "Dynamic", 3)
    ax.set_xlabel(f"Effect of {short([predictor])[0]}", parse_math=False)
    ax.set_ylabel(EVIDENCE)
    legend(ax)
    return ax


def _evidence(table: pd.DataFrame) -> Floats:
    return -np.log10(table["p_value"].clip(lower=SMALLEST_P).to_numpy())


def mark_responses(ax: Axes, table: pd.DataFrame, heights: Floats, order: str) -> None:
    """One mark for each row, in its role's style. They are named if they are few."""
    doubtful, size = table["inconclusive"].to_numpy(), 6 if len(table) <= 200 else 3
    kinds = {
        role.capitalize(): ((table["role"] == role).to_numpy() & ~doubtful, *style)
        for role, style in ROLE_STYLES.items()
    }
    kinds["Inconclusive"] = doubtful, ORANGE, "D"
    for label, (members, color, marker) in kinds.items():
        x = np.flatnonzero(members)
        dots(ax, x + 1, heights[x], color, label, size, marker)
    for above, line in enumerate(reversed(ax.lines)):  # so that the dynamic ones are not hidden
        line.set_zorder(2 + above / 10)
    if len(table) <= MOST_COLUMNS:
        upright = stand_upright(names := short(table["response"]))
        name_ticks(ax.xaxis, names, range(1, len(table) + 1), fontsize=8, rotation=90 * upright)
    else:
        ax.set_xlabel(order)
    ax.set_xlim(0.5 - len(table) / 100, 0.6 + 1.01 * len(table))
    legend(ax)


def clearest(analysis: Analysis) -> pd.DataFrame:
    """The coefficients with the least p-values. One that rests on an outlier has a large one."""
    table = analysis.coefficients
    strength = (table["estimate"] / table["std_error"]).abs()  # which parts those at the floor
    return table.iloc[np.lexsort((-strength, table["p_value"]))[:MOST_ROWS]]


def coefficients(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """The clearest coefficients with 95% intervals, beside those of ordinary least squares."""
    table, ax = clearest(analysis), prepared(ax, 6)
    if table.empty:
        return say_nothing_to_show(ax, "No response is dynamic, so there are no coefficients")
    rows = np.arange(len(table))
    shown = table[["ci_low", "ci_high", "estimate", "ols_estimate"]]
    ax.set_xlabel("Change per unit of the predictor")
    if (errors := table["std_error"]).max() > _UNLIKE_UNITS * errors.min() > 0:
        shown = shown.div(errors, axis=0)
        ax.set_xlabel("In standard errors (estimates at right)")
        right = ax.secondary_yaxis("right")
        right.set_ticks(rows, [f"{x:.3g}".replace("-", "−") for x in table["estimate"]], fontsize=8)
        right.tick_params(length=0)
        right.spines[:].set_visible(False)
    low, high, estimate, least_squares = shown.to_numpy().T
    ax.hlines(rows - 0.17, low, high, color=VERMILION)
    ax.plot(estimate, rows - 0.17, "o", color=VERMILION, ms=4, label="Estimate")
    ax.plot(least_squares, rows + 0.17, "s", color=GREY, ms=4, label="Least squares")
    ax.axvline(0, color=DARK, lw=0.8)
    pairs = zip(short(table["predictor"], 28), short(table["response"], 28), strict=True)
    name_ticks(ax.yaxis, (f"{x} → {y}" for x, y in pairs), fontsize=9)
    ax.set_ylim(len(table) - 0.4, -0.6)
    ax.xaxis.set_major_locator(MaxNLocator(6))
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, fontsize=9)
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
    upright = stand_upright(names := short(table["group"].iloc[shown]))
    name_ticks(ax.xaxis, names, shown, fontsize=9, rotation=90 * upright)
    ax.set_xlabel(short([analysis.by])[0], parse_math=False)
    ax.set_ylabel("Responses")
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    legend(ax)
    return ax
