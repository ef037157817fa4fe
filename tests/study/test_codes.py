"""Codes such as −999 give the result of the same table with empty cells."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import xysieve as xs

CODES = [-99, -999, 9999]


def study(gap, sides):
    """Age confounds all, x0 acts on y0, and the first 40 samples lack part of some sides."""
    rng = np.random.default_rng(0)
    age = rng.normal(50, 4, (200, 1))
    X, Y = (rng.normal(size=(200, k)) + 0.2 * age for k in (300, 5))
    Y[:, 0] += 0.7 * X[:, 0]
    for side, cells in {"X": X[:40, :50], "Y": Y[:40, :2], "Z": age[:40]}.items():
        if side in sides:
            cells[:] = gap
    return {"X": X, "Y": Y, "covariates": age}


@pytest.mark.parametrize("code", CODES)
@pytest.mark.parametrize(("sides", "count"), [("X", 50), ("Y", 2), ("XY", 52), ("Z", 1)])
def test_a_screen_takes_them_for_gaps(code, sides, count):
    clean, given = xs.screen(**study(np.nan, sides)), study(code, sides)
    found = xs.screen(**given)
    assert_allclose(found.pvalues, clean.pvalues)
    assert_array_equal(found.n_observed, clean.n_observed)
    assert found.signals["predictor"].tolist() == ["x0"]
    assert f"taken for missing in {count} variable" in " ".join(found.notes)
    assert not any(np.isnan(cells).any() for cells in given.values())


@pytest.mark.parametrize("sides", ["XY", "Z"])
def test_so_does_the_whole_analysis(sides):
    clean, found = (xs.analyze(**study(gap, sides)) for gap in (np.nan, -999))
    assert_array_equal(found.responses["role"], clean.responses["role"])
    assert_allclose(found.coefficients["estimate"], clean.coefficients["estimate"])


def test_a_code_among_like_values_is_a_value():
    X, Y, Z = (np.random.default_rng(k).uniform(0, 900, (50, k)) for k in (3, 2, 1))
    X[:5] = Y[:5] = Z[:5] = 999
    X[:, 2] = 999 * (np.arange(50) % 2)
    found = xs.screen(X, Y, covariates=Z)
    assert (found.n_observed == 50).all()
    assert "missing" not in " ".join(found.findings)


def test_an_empty_cell_is_refused_behind_a_code():
    given = study(-999, "X")
    given["X"][3, 60] = np.nan
    with pytest.raises(xs.InputError, match="'x60'"):
        xs.screen(**given, missing="error")
