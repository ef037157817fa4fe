"""How well the model does on held-out samples, in all and response by response."""

import numpy as np
from matplotlib.axes import Axes

from xysieve.core.errors import InputError
from xysieve.report.figures.canvas import BLUE, DARK, GREY, prepared
from xysieve.report.figures.responses import mark_responses
from xysieve.results.analysis import Analysis

WORST_SHOWN = -0.25  # so that one failure does not flatten the rest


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


def r_squared(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """The share of each response's variance that is predicted in held-out samples, best first."""
    if "held_out_r2" not in analysis.responses:
        raise InputError("this analysis measured no held-out R²")
    table = analysis.responses.dropna(subset="held_out_r2")
    table = table.sort_values("held_out_r2", ascending=False, kind="stable")
    ax = prepared(ax)
    ax.axhline(0, color=DARK, lw=0.8)
    heights = np.maximum(table["held_out_r2"].to_numpy(), WORST_SHOWN)
    mark_responses(ax, table, heights, "Response, the best predicted first")
    ax.set(ylabel="Held-out R²", ylim=(None, max(ax.get_ylim()[1], 0.2)))  # noise looks flat
    return ax
