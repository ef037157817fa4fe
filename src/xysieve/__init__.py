"""Predictor screening and response selection for regressions with many responses.

Names load on first use, so that importing the package costs nothing.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from xysieve.core.errors import InputError, XysieveWarning
from xysieve.core.version import __version__

if TYPE_CHECKING:
    from xysieve import datasets as datasets
    from xysieve import plot as plot
    from xysieve.api import analyze as analyze
    from xysieve.api import screen as screen
    from xysieve.estimators.concord import Concord as Concord
    from xysieve.estimators.lasso import MultiResponseLasso as MultiResponseLasso
    from xysieve.estimators.screener import Screener as Screener
    from xysieve.estimators.selector import ResponseSelector as ResponseSelector
    from xysieve.options import Penalties as Penalties
    from xysieve.report.page import render_report as render_report
    from xysieve.results.analysis import Analysis as Analysis
    from xysieve.results.grouped import GroupedAnalysis as GroupedAnalysis
    from xysieve.results.screening import Screening as Screening
    from xysieve.study import read_table as read_table

_HOMES = {
    "datasets": "datasets:",
    "plot": "plot:",
    "analyze": "api:analyze",
    "screen": "api:screen",
    "Concord": "estimators.concord:Concord",
    "MultiResponseLasso": "estimators.lasso:MultiResponseLasso",
    "Screener": "estimators.screener:Screener",
    "ResponseSelector": "estimators.selector:ResponseSelector",
    "Penalties": "options:Penalties",
    "render_report": "report.page:render_report",
    "Analysis": "results.analysis:Analysis",
    "GroupedAnalysis": "results.grouped:GroupedAnalysis",
    "Screening": "results.screening:Screening",
    "read_table": "study:read_table",
}
__all__ = ["InputError", "XysieveWarning", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'xysieve' has no attribute {name!r}")
    return globals().setdefault(name, resolve_name(f"xysieve.{_HOMES[name]}"))


def __dir__() -> list[str]:
    return __all__
