"""report.html: one page that needs no other file and no network."""

import base64
import io
import threading
import warnings
from functools import cache
from typing import Any

import jinja2
import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from xysieve.core.errors import counted
from xysieve.datasets import DemoStudy
from xysieve.report import figures
from xysieve.report.canvas import short
from xysieve.report.methods import REFERENCES, methods_paragraph
from xysieve.report.truth import compare_with_truth
from xysieve.results.analysis import Analysis
from xysieve.results.findings import in_words
from xysieve.results.grouped import GroupedAnalysis

# Text stays text, which the browser draws in any script, and the same run gives the same bytes.
_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "xysieve", "text.usetex": False}
_STYLE_LOCK = threading.Lock()  # matplotlib's settings belong to the whole process


def render_report(analysis: Analysis | GroupedAnalysis, truth: DemoStudy | None = None) -> str:
    """The report as HTML. A simulated study's `truth` is shown beside the findings.

    Examples
    --------
    >>> study = xs.datasets.simulate_roles("few_responses")
    >>> xs.render_report(xs.analyze(study.X, study.Y)).startswith("<!doctype html>")
    True
    """
    grouped = isinstance(analysis, GroupedAnalysis)
    first = analysis if isinstance(analysis, Analysis) else next(iter(analysis.groups.values()))
    template = _environment().get_template("grouped.html" if grouped else "single.html")
    return template.render(
        analysis=analysis,
        record=first.record,
        methods=methods_paragraph(first, getattr(analysis, "by", None)),
        truth=None if truth is None else compare_with_truth(first, truth),
    )


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("xysieve.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": _number, "in_words": in_words, "counted": counted}
    environment.filters["rows"] = lambda table, most: table.head(most).to_dict("records")
    environment.filters["label_height"] = lambda names: (
        0.07 * max(map(len, map(short, names)), default=0)
    )
    environment.filters["has_repeats"] = _has_repeats
    environment.globals |= {"figures": figures, "drawn": _drawn, "references": REFERENCES}
    return environment


def _has_repeats(names: pd.Series, most: int) -> bool:
    """Whether one of the first names is another's with a number added."""
    stems = names.head(most).astype(str).str.extract(r"(.+)\.\d+$")[0].dropna()
    return bool(len(stems) and names.isin(stems).any())


def _number(value: float) -> str:
    if value != value:
        return "–"
    return (f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}").replace("-", "−")


def _drawn(draw: Any, analysis: Any, width: float, height: float) -> str:
    """A figure as a data address."""
    with _STYLE_LOCK, mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, svg = Figure(figsize=(width, height), layout="constrained"), io.BytesIO()
        draw(analysis, figure.subplots())
        figure.savefig(svg, format="svg", dpi=150, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
