"""The report's figures, as functions that take and return matplotlib axes.

Examples
--------
>>> study = xs.datasets.simulate_roles("few_responses")
>>> xs.plot.roles(xs.analyze(study.X, study.Y)).get_ylabel()
'Evidence (−log10 p)'
"""

from xysieve.report.figures.links import correlations, pair, signals
from xysieve.report.figures.prediction import prediction_error, r_squared
from xysieve.report.figures.ranking import qq, scores
from xysieve.report.figures.responses import coefficients, groups, roles, volcano

__all__ = [
    "coefficients",
    "correlations",
    "groups",
    "pair",
    "prediction_error",
    "qq",
    "r_squared",
    "roles",
    "scores",
    "signals",
    "volcano",
]
