"""The report's figures, as functions that take and return matplotlib axes.

Examples
--------
>>> study = xs.datasets.simulate_roles("few_responses")
>>> xs.plot.roles(xs.analyze(study.X, study.Y)).get_ylabel()
'Evidence (−log10 p)'
"""

from xysieve.report.figures import (
    coefficients,
    correlations,
    groups,
    prediction_error,
    qq,
    roles,
    scores,
)

__all__ = ["coefficients", "correlations", "groups", "prediction_error", "qq", "roles", "scores"]
