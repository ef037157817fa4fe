"""`help()` teaches the interface: its examples run, and every option is shown."""

import doctest
import inspect
from dataclasses import fields

import matplotlib as mpl
import numpy as np
import pytest

import xysieve as xs
from xysieve.options import AnalyzeOptions, ScreenOptions

TAUGHT = [
    *(xs.screen, xs.analyze, xs.read_table, xs.render_report, xs.Penalties, xs.plot),
    *(xs.Screener, xs.ResponseSelector, xs.MultiResponseLasso, xs.Concord),
    *filter(inspect.isfunction, vars(xs.datasets).values()),
]


@pytest.mark.parametrize("public", TAUGHT, ids=lambda public: public.__name__)
def test_the_examples_run(public):
    mpl.use("agg")
    names = {"xs": xs, "np": np}
    test = doctest.DocTestParser().get_doctest(public.__doc__, names, public.__name__, None, 0)
    failed, tried = doctest.DocTestRunner().run(test)
    assert tried and not failed


@pytest.mark.parametrize(
    ("function", "options"), [(xs.screen, ScreenOptions), (xs.analyze, AnalyzeOptions)]
)
def test_every_option_is_shown(function, options):
    for option in fields(options):
        assert option.name in inspect.signature(function).parameters
        assert f"\n{option.name} : " in function.__doc__


def test_a_mistyped_option_is_named():
    with pytest.raises(xs.InputError, match=r"^analyze\(\) has no option 'metod'.*'method'"):
        xs.analyze([[1]], [1], metod="mcc")
