"""report.html: one page that needs no other file and no network."""

import base64
import io
import threading
import warnings
from collections.abc import Collection
from functools import cache
from typing import Any

import jinja2
import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from xysieve.core.discoveries import SMALLEST_P
from xysieve.core.errors import counted
from xysieve.datasets import DemoStudy
from xysieve.report import methods, tables
from xysieve.report.figures import canvas, links, prediction, ranking, responses
from xysieve.report.truth import compare_with_truth
from xysieve.results.analysis import Analysis
from xysieve.results.display import brief
from xysieve.results.findings import FEWEST_FOR_INFLATION, in_words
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
    groups, paragraph = methods.groups_of(analysis), methods.methods_paragraph(analysis)
    first, name = groups[0], "single.html" if isinstance(analysis, Analysis) else "grouped.html"
    template = _environment().get_template(name)
    return template.render(
        analysis=analysis,
        record=first.record,
        methods=paragraph,
        covariates=methods.covariates_of(first),
        dependence=methods.about_dependence(groups),
        robust=methods.has_robust_roles(first),
        references=methods.references(paragraph),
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
    environment.filters |= {
        "number": _number,
        "p_value": lambda value: ("<" if value <= SMALLEST_P else "") + _number(value),
        "share": lambda value: "–" if value != value else f"{value:z.2f}".replace("-", "−"),
        "in_words": in_words,
        "counted": counted,
        "brief": brief,
        "rows": lambda table, most: table.head(most).to_dict("records"),
        "label_height": _label_height,
        "has_repeats": _has_repeats,
    }
    modules = canvas, links, prediction, ranking, responses, tables
    environment.globals |= {module.__name__.rpartition(".")[2]: module for module in modules}
    environment.globals |= {"FEWEST_FOR_INFLATION": FEWEST_FOR_INFLATION, "SMALLEST_P": SMALLEST_P}
    environment.globals["drawn"] = _drawn
    return environment


def _label_height(names: Collection[object]) -> float:
    """The inches that these labels take under a figure."""
    if len(names) > canvas.MOST_COLUMNS:
        return 0.2
    labels = canvas.short(names)
    return 0.068 * max(map(len, labels)) if canvas.stand_upright(labels) else 0.2


def _has_repeats(names: pd.Series, most: int) -> bool:
    """Whether one of the first names is another's with a number added."""
    stems = names.head(most).astype(str).str.extract(r"(.+)\.\d+$")[0].dropna()
    return bool(len(stems) and names.isin(stems).any())


def _number(value: float) -> str:
    if value != value:
        return "–"
    return (f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}").replace("-", "−")


def _drawn(draw: Any, analysis: Any, width: float, height: float, **which: int) -> str:
    """A figure as a data address."""
    with _STYLE_LOCK, mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, svg = Figure(figsize=(width, height), layout="constrained"), io.BytesIO()
        draw(analysis, figure.subplots(), **which)
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)  # or saving would draw it all twice
        figure.savefig(svg, format="svg", dpi=150, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
