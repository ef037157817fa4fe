"""Predictor screening and response selection for regressions with many responses.

Names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from xysieve.core.errors import InputError, XysieveWarning
from xysieve.core.version import __version__

if TYPE_CHECKING:
    from xysieve import datasets, plot
    from xysieve.api import analyze, screen
    from xysieve.estimators import Concord, MultiResponseLasso, ResponseSelector, Screener
    from xysieve.options import Penalties
    from xysieve.report import render_report
    from xysieve.results.analysis import Analysis
    from xysieve.results.grouped import GroupedAnalysis
    from xysieve.results.screening import Screening
    from xysieve.study import read_table

__all__ = [
    "Analysis",
    "Concord",
    "GroupedAnalysis",
    "InputError",
    "MultiResponseLasso",
    "Penalties",
    "ResponseSelector",
    "Screener",
    "Screening",
    "XysieveWarning",
    "__version__",
    "analyze",
    "datasets",
    "plot",
    "read_table",
    "render_report",
    "screen",
]

_MODULES = {
    "api": ("analyze", "screen"),
    "estimators": ("Concord", "MultiResponseLasso", "ResponseSelector", "Screener"),
    "options": ("Penalties",),
    "report": ("render_report",),
    "results.analysis": ("Analysis",),
    "results.grouped": ("GroupedAnalysis",),
    "results.screening": ("Screening",),
    "study": ("read_table",),
}


def __getattr__(name: str) -> Any:
    if name in ("datasets", "plot"):
        return import_module(f"xysieve.{name}")
    for module, names in _MODULES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"xysieve.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'xysieve' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
