"""Codes such as −999 give the result of the same table with empty cells."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import xysieve as xs
from xysieve.design.codes import WithGapsForCodes
from xysieve.io.stores import Dense
from xysieve.options import ResponsesOptions
from xysieve.pipeline.analyze import analyze_responses

CODES = [-99, -999, -888, -9997, 9999, np.tile([[-99], [-999], [999], [-999]], (10, 1))]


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


@pytest.mark.parametrize(
    "options",
    [{"max_missing": 0.1}, {"iterate": True}, {"kinship": np.eye(100).repeat(2, 0).repeat(2, 1)}],
)
def test_so_do_its_filters_and_later_passes(options):
    clean, found = (xs.screen(**study(gap, "X"), **options) for gap in (np.nan, -999))
    pd.testing.assert_frame_equal(found.to_frame(), clean.to_frame())
    assert "taken for missing in 50 variables" in " ".join(found.notes)


@pytest.mark.parametrize(("sides", "reduce"), [("XY", "auto"), ("Z", "auto"), ("X", "pca")])
def test_so_does_the_whole_analysis(sides, reduce):
    clean, found = (xs.analyze(**study(gap, sides), reduce=reduce) for gap in (np.nan, -999))
    pd.testing.assert_frame_equal(found.points, clean.points)
    assert_array_equal(found.responses["role"], clean.responses["role"])
    assert_allclose(found.coefficients["estimate"], clean.coefficients["estimate"])


@pytest.mark.parametrize(("code", "count"), [(-999, 3), (-888, 3), (-7777, 1), (9999, 1)])
def test_samples_that_hold_nothing_else_link_nothing(code, count):
    X, Y = (np.random.default_rng(k).normal(size=(60, k)) for k in (500, 10))
    clean = xs.screen(X[count:], Y[count:])
    X[:count] = Y[:count] = code
    assert_allclose(xs.screen(X, Y).pvalues, clean.pvalues)


@pytest.mark.parametrize("count", [1, 3])
def test_they_are_no_carriers_of_a_rare_allele(count):
    rng = np.random.default_rng(2)
    X, Y = rng.binomial(1, 0.02, (40, 500)) * 1.0, rng.normal(size=(40, 10))
    X[:count] = np.nan
    clean, found = (xs.screen(cells, Y) for cells in (X, np.nan_to_num(X, nan=-888)))
    assert_allclose(found.pvalues, clean.pvalues)


def test_a_code_among_like_values_is_a_value():
    X, Y, Z = (np.random.default_rng(k).uniform(0, 900, (50, k)) for k in (3, 2, 1))
    X[:5] = Y[:5] = Z[:5] = 999
    X[:, 2] = 999 * (np.arange(50) % 2)
    found = xs.screen(X, Y, covariates=Z)
    assert (found.n_observed == 50).all()
    assert "missing" not in " ".join(found.findings)


@pytest.mark.parametrize("levels", [[-1000, -999, -998, -997], [-100, -99], [-999, 1]])
def test_so_is_one_beside_a_single_other_value(levels):
    X, Y = np.resize(levels, (60, 1)), np.random.default_rng(0).normal(size=(60, 3))
    assert xs.screen(X, Y).n_observed.tolist() == [60]


def test_an_empty_cell_is_refused_behind_a_code():
    given = study(-999, "X")
    given["X"][3, 60] = np.nan
    with pytest.raises(xs.InputError, match="'x60'"):
        xs.screen(**given, missing="error")


@pytest.mark.parametrize("side", "XYZ")
def test_a_code_is_refused_where_gaps_are(side):
    with pytest.raises(xs.InputError, match="missing"):
        xs.screen(**study(-999, side), missing="error")


def test_the_roles_of_a_small_experiment_take_them_for_gaps():
    X, Y = (study(0, "")[side][:16, :2] for side in "XY")
    Y[:, 0] += 5 * X[:, 0]
    X[:2, 0] = Y[2:4, 0] = np.nan
    coded = [np.nan_to_num(cells, nan=-999) for cells in (X, Y)]
    clean, found = (analyze_responses(*x, ResponsesOptions()) for x in ((X, Y), coded))
    pd.testing.assert_frame_equal(found.coefficients, clean.coefficients)
    assert "taken for missing in 2 variables: 'y0', 'x0'" in " ".join(found.notes)
    with pytest.warns(xs.XysieveWarning, match="1 predictor: 'x0'.*1 response: 'y0'"):
        model = xs.ResponseSelector().fit(*coded)
    assert_allclose(model.ols_coef_[0], clean.coefficients["ols_estimate"][:2])


def test_the_screener_names_them():
    given = study(-999, "XY")
    X, Y = pd.DataFrame(given["X"][:, 49:]).add_prefix("g"), pd.DataFrame(given["Y"])
    with pytest.warns(xs.XysieveWarning, match="in 3 variables: 't0', 't1', 'g0'"):
        xs.Screener().fit(X, Y.add_prefix("t"))


def test_a_group_names_only_its_own():
    given = study(-999, "Y")
    X, Y = (pd.DataFrame(given[x][:, :5].T).rename(f"{x}{{}}".format) for x in "XY")
    X, Y = (x.add_prefix("s").assign(chromosome=[1, 1, 2, 2, 2]) for x in (X, Y))
    groups = xs.analyze(X, Y, by="chromosome").groups
    assert ["−999" in " ".join(groups[name].notes) for name in "12"] == [True, False]


@pytest.mark.parametrize("code", [-999, 9999])
def test_they_are_no_part_of_a_samples_total(code):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(30, 3)), rng.poisson(20, (30, 6)).astype(float)
    Y[:3, 0] = np.nan
    clean, found = (xs.screen(X, y, y_transform="cpm") for y in (Y, np.nan_to_num(Y, nan=code)))
    assert_allclose(found.pvalues, clean.pvalues)
    others = {"y_transform": "cpm", "responses": ["y1", "y2"]}
    clean, found = (xs.screen(X, y, **others) for y in (Y, np.nan_to_num(Y, nan=code)))
    assert_allclose(found.pvalues, clean.pvalues)


@pytest.mark.parametrize("kind", ["log", "cpm", "clr"])
@pytest.mark.parametrize("side", "XY")
def test_a_negative_one_among_abundances_is_a_gap_however_near_or_lone(side, kind):
    rng = np.random.default_rng(0)
    counts, other = np.round(rng.lognormal(7, 1, (30, 25))), rng.lognormal(size=(30, 2))
    counts[0, 0] = counts[1:4, 1] = np.nan
    counts[5, 2], other[:, 0] = 0, np.log(counts[:, 3])

    def run(cells, function=xs.analyze, **options):
        tables = (cells, other) if side == "X" else (other, cells)
        return function(*tables, **{f"{side.lower()}_transform": kind}, **options)

    coded = np.nan_to_num(counts, nan=-999)
    clean, found = run(counts), run(coded)
    pd.testing.assert_frame_equal(found.effects, clean.effects)
    assert "taken for missing in 2 variables" in " ".join(found.notes)
    if side == "X":
        assert_allclose(found.predict(coded), clean.predict(counts))
    with pytest.raises(xs.InputError, match="missing"):
        run(coded, xs.screen, missing="error")


@pytest.mark.parametrize("kind", [np.int8, float])
@pytest.mark.parametrize("share", [0.002, 0.15])
def test_minus_nine_among_dosages_is_a_gap(share, kind):
    rng = np.random.default_rng(0)
    G, Y = rng.binomial(2, 0.3, (200, 60)), rng.normal(size=(200, 3))
    Y[:, 0] += G[:, 0]
    gaps = rng.random(G.shape) < share
    calls, coded = np.where(gaps, np.nan, G), np.where(gaps, -9, G).astype(kind)
    clean, found = xs.analyze(calls, Y), xs.analyze(coded, Y)
    assert_allclose(xs.screen(coded, Y).pvalues, xs.screen(calls, Y).pvalues)
    pd.testing.assert_frame_equal(found.effects, clean.effects)
    with pytest.warns(xs.XysieveWarning, match="Took cells for missing"):
        assert_allclose(found.predict(coded), clean.predict(calls))


def test_minus_nine_among_other_numbers_is_a_value():
    X = np.resize([[-9, -9, -9], [-6, 0, -1], [-5, 1, 0], [-4, 3, 1]], (40, 3))
    assert_array_equal(xs.screen(X, np.sqrt(np.arange(40))).n_observed, 40)


def test_all_samples_decide_what_is_a_code_among_some():
    X = np.random.default_rng(0).normal(size=(10, 4))
    X[:2, 1:] = np.nan
    source = WithGapsForCodes(Dense(np.nan_to_num(X, nan=-99)).source())
    part = source.subset(np.array([5, 1, 7])).subset(np.array([1, 2]), np.array([0, 2, 3]))
    expected = X[np.ix_([1, 7], [0, 2, 3])]
    assert part.shape == expected.shape
    assert_array_equal(np.hstack([load() for load in part.blocks(2)]), expected)
    assert_array_equal(part.take(np.array([2, 0])), expected[:, [2, 0]])
