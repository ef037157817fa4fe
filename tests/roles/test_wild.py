"""Wild cells are left out, and huge effects are not."""

import re
from math import comb

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats

import xysieve as xs
from xysieve.design.adjustment import Adjustment
from xysieve.options import ResponsesOptions
from xysieve.pipeline.analyze import analyze_responses
from xysieve.roles.select import select_responses

pytestmark = pytest.mark.filterwarnings("error")


def groups(*sizes):
    """A column with 1 for the first group and 0 for the second, or 2, 1 and 0."""
    return np.repeat(np.arange(len(sizes))[::-1], sizes).astype(float)[:, None]


@pytest.mark.parametrize("side", "XY")
@pytest.mark.parametrize("value", [-999, 50])
def test_one_wild_cell_is_taken_for_missing_and_named(side, value):
    rng = np.random.default_rng(0)
    cells = {"X": rng.normal(size=(100, 3)), "Y": rng.normal(size=(100, 20))}
    cells["Y"][:, 0] += cells["X"][:, 0]
    clean = select_responses(*cells.values())
    cells[side][7, 0] = value
    fit = select_responses(*cells.values())
    assert list(fit.dynamic) == [0]
    assert fit.pvalues[0] < 1e-5
    assert_allclose(fit.conf_int()[0], clean.conf_int()[0], atol=0.04)
    note = f"For the roles, cells .* for missing in 1 .*: '{side.lower()}0'"
    with pytest.warns(xs.XysieveWarning, match=note):
        xs.ResponseSelector().fit(*cells.values())
    analysis = analyze_responses(*cells.values(), ResponsesOptions(bootstrap=5))
    assert re.search(note, " ".join(analysis.record.notes))
    assert analysis.coefficients["bootstrap_std_error"].max() < 0.3
    literal = sm.OLS(cells["Y"][:, 0], sm.add_constant(cells["X"])).fit().params[1:]
    for paper in {"method": "lasso"}, {"roles": ["dynamic"] + ["static"] * 19}:
        assert_allclose(select_responses(*cells.values(), **paper).ols_coef[0], literal)


@pytest.mark.parametrize(("coded", "value"), [(1, 5000), (60, -999)])
def test_samples_with_a_wild_covariate_are_left_out(coded, value):
    rng = np.random.default_rng(0)
    age = rng.normal(50, 10, (200, 1))
    X, Y = (rng.normal(size=(200, k)) + 0.08 * age for k in (2, 10))
    Y[:, 0] += 0.5 * X[:, 0]
    literal = sm.OLS(Y[coded:, 0], sm.add_constant(np.hstack([X, age])[coded:])).fit().params[1:3]
    age[:coded] = value
    given, note = pd.DataFrame(age, columns=["age"]), "for missing in 1 covariate: 'age'"
    with pytest.warns(xs.XysieveWarning, match=note):
        model = xs.ResponseSelector().fit(X, Y, covariates=given)
    assert list(np.flatnonzero(model.roles_ == "dynamic")) == [0]
    assert_allclose(model.ols_coef_[0], literal)
    analysis = analyze_responses(X, Y, ResponsesOptions(covariates=given, bootstrap=5))
    if value == -999:
        assert len(analysis.record.samples_dropped["missing covariate"]) == coded
    else:
        assert note in " ".join(analysis.record.notes)
    assert_allclose(analysis.coefficients["ols_estimate"], literal)


def test_heavy_tails_and_rare_carriers_have_no_wild_cells():
    rng = np.random.default_rng(0)
    dosage = np.abs(groups(2, 198) - 0.01 * rng.random((200, 1)))
    X = np.hstack([dosage, groups(1, 199), rng.lognormal(size=(200, 5))])
    Y = np.hstack([100 * dosage + rng.normal(size=(200, 1)), rng.lognormal(0, 1.5, (200, 30))])
    fit = select_responses(X, Y)
    assert not len(fit.wild_predictors)
    assert not len(fit.wild_responses)


@pytest.mark.parametrize(("rare", "gaps"), [("a", 0), ("z", 0), ("a", 2), ("z", 2)])
def test_a_huge_effect_in_a_rare_level_is_not_wild_whatever_its_name_or_gaps(rare, gaps):
    levels = np.repeat([rare, "m", "n"], [3 + gaps, 97 - gaps, 100])
    Y = np.random.default_rng(0).normal(size=(200, 20))
    Y[:, 0] += 60 * (levels == rare)
    Y[:gaps, 0], Y[150, 1] = np.nan, -999
    with pytest.warns(xs.XysieveWarning, match="for missing in 1 response: 'y1'"):
        model = xs.ResponseSelector().fit(pd.DataFrame({"strain": levels}), Y)
    assert model.roles_[0] == "dynamic"
    assert np.abs(model.ols_coef_[0]).max() == pytest.approx(60, abs=2)


@pytest.mark.parametrize("sizes", [(3, 3), (6, 6), (6, 194)])
@pytest.mark.parametrize(
    ("side", "row", "value"),
    [("X", 0, -999), ("X", 0, -9), ("Y", 0, -999), ("Y", 0, -35), ("Y", -1, 50)],
)
def test_a_wild_cell_in_a_small_group_is_left_out(sizes, side, row, value):
    x = groups(*sizes)
    cells = {"X": x, "Y": np.random.default_rng(0).normal(size=(len(x), 200))}
    cells["Y"][:, :1] += 15 * x
    slope = np.polyfit(*(np.delete(A[:, 0], row) for A in cells.values()), 1)[0]
    cells[side][row, 0] = value
    fit = select_responses(*cells.values())
    assert 0 in fit.dynamic
    assert fit.ols_coef[0, 0] == pytest.approx(slope)
    assert list(fit.wild_predictors if side == "X" else fit.wild_responses) == [0]


@pytest.mark.parametrize("hours", [[0, 1, 2, 3, 4, 48], [0, 1, 2, 24], [0, 0, 1, 10]])
def test_a_late_time_among_few_is_not_wild(hours):
    x, Y = np.array(hours, float)[:, None], np.random.default_rng(0).normal(size=(len(hours), 500))
    Y[:, :50] += 10 * x / x.max()
    fit = select_responses(x, Y)
    assert not len(fit.wild_predictors)
    assert np.sum(fit.dynamic < 50) >= 45


@pytest.mark.parametrize("n", [8, 12, 19, 24])
def test_a_far_predictor_among_few_is_wild_if_the_others_show_the_effect(n):
    rng = np.random.default_rng(0)
    x, Y = rng.normal(size=(n, 1)), rng.normal(size=(n, 100))
    Y[:, :10] += 5 * x
    x[0] = 50
    fit = select_responses(x, Y)
    assert set(fit.dynamic) >= set(range(10))
    assert_allclose(fit.ols_coef[:, 0], np.polyfit(x[1:, 0], Y[1:], 1)[0])


@pytest.mark.parametrize("apart", [0.1, 0.5])
def test_a_typo_in_a_confounder_among_few_makes_no_findings(apart):
    rng = np.random.default_rng(0)
    age, Y = rng.normal(50, 10, (16, 1)), rng.normal(size=(16, 200))
    x = age / 10 + apart * rng.normal(size=(16, 1))
    Y[:, :50] += 0.5 * age
    age[0] *= 10
    fit = select_responses(x, Y, covariates=age)
    assert (list(fit.dynamic), list(fit.wild_covariates)) == ([], [0])


def test_a_sample_of_codes_does_not_hide_a_typo_in_a_predictor():
    for rng in map(np.random.default_rng, range(3)):
        x, Y = rng.normal(40, 5, (12, 1)), rng.normal(size=(12, 200))
        Y[:, :50] += x
        x[0], Y[5] = 10 * x[0], -999
        assert set(select_responses(x, Y).dynamic) >= set(range(50))


@pytest.mark.parametrize("seed", range(3))
def test_a_typo_is_wild_where_the_effect_shows_only_within_subjects(seed):
    rng, subjects = np.random.default_rng(seed), np.repeat(np.arange(12), 2)
    x, Y = rng.normal(40, 1, (24, 1)), rng.normal(size=(24, 100))
    Y += 40 * rng.normal(size=(12, 100))[subjects]
    Y[:, :20] += 4 * x
    x[0] = x[1:].max() + 5.5 * np.ptp(x[1:])
    fit = select_responses(x, Y, covariates=Adjustment.of(None, 24).among(subjects))
    assert list(fit.wild_predictors) == [0]
    assert set(fit.dynamic) >= set(range(20))


def test_a_far_library_size_without_effects_costs_three_against_three_no_sample():
    x, Y = groups(3, 3), np.random.default_rng(0).normal(size=(6, 500))
    Y[:, :50] += 8 * x
    fit = select_responses(x, Y, covariates=np.array([[20, 21, 20.5, 23, 24, 45]]).T)
    assert not len(fit.wild_covariates)
    assert np.sum(fit.dynamic < 50) >= 45


def test_a_failed_last_sample_is_wild_in_each_response_that_it_spoils():
    x, Y = np.arange(12.0)[:, None], np.random.default_rng(0).normal(size=(12, 200))
    Y[:, :3] += x
    Y[-1, :3] = -50
    fit = select_responses(x, Y)
    assert_allclose(fit.ols_coef[:3, 0], np.polyfit(x[:-1, 0], Y[:-1, :3], 1)[0])


def test_the_baseline_before_a_step_is_not_wild():
    x, Y = np.arange(8.0)[:, None], np.random.default_rng(0).normal(size=(8, 500))
    Y[1:, :50] += 40
    assert_allclose(select_responses(x, Y).ols_coef[:, 0], np.polyfit(x[:, 0], Y, 1)[0])


def test_one_far_cell_at_the_end_of_a_predictor_is_wild():
    x, Y = np.arange(12.0)[:, None], np.random.default_rng(0).normal(size=(12, 100))
    Y[-1, 0] = 500
    assert select_responses(x, Y).ols_coef[0, 0] == pytest.approx(
        np.polyfit(x[:-1, 0], Y[:-1, 0], 1)[0]
    )


@pytest.mark.parametrize("code", [-9, -999])
def test_many_codes_among_dosages_are_gaps(code):
    x, Y = groups(10, 70, 120), np.random.default_rng(0).normal(size=(200, 20))
    Y[:, :1] += x
    x[::10] = code
    fit = select_responses(x, Y)
    assert 0 in fit.dynamic
    filled = np.where(x == code, np.median(x[x != code]), x)
    assert fit.ols_coef[0, 0] == pytest.approx(np.polyfit(filled[:, 0], Y[:, 0], 1)[0])


@pytest.mark.parametrize("homozygotes", [3, 5])
def test_a_huge_effect_in_a_few_homozygotes_is_found_and_one_such_cell_is_wild(homozygotes):
    x = groups(homozygotes, 45, 155 - homozygotes)
    Y = np.random.default_rng(0).normal(size=(200, 100))
    Y[:homozygotes, 0] += 60
    Y[0, 1] += 60
    fit = select_responses(x, Y)
    assert list(fit.dynamic) == [0]
    assert list(fit.wild_responses) == [1]
    assert fit.ols_coef[0, 0] == pytest.approx(np.polyfit(x[:, 0], Y[:, 0], 1)[0])
    exact = stats.hypergeom.pmf(homozygotes, 200, homozygotes, homozygotes)
    assert fit.pvalues[0] == pytest.approx(4 * exact, rel=0.5)


@pytest.mark.parametrize("homozygotes", [2, 4])
def test_unrelated_covariates_cost_the_homozygotes_nothing(homozygotes):
    x, exact = groups(homozygotes, 45, 155 - homozygotes), 4 / comb(200, homozygotes)
    for rng in map(np.random.default_rng, range(5)):
        Y = rng.normal(size=(200, 20))
        Y[:homozygotes, 0] += 60
        fit = select_responses(x, Y, covariates=rng.normal(size=(200, 20)))
        assert fit.pvalues[0] == pytest.approx(exact, rel=0.5)


@pytest.mark.parametrize(("affected", "homozygotes"), [(3, 4), (4, 6), (7, 10)])
def test_a_huge_effect_in_most_homozygotes_is_found(affected, homozygotes):
    Y = np.random.default_rng(0).normal(size=(300, 100))
    Y[:affected, 0] += 100
    assert 0 in select_responses(groups(homozygotes, 60, 240 - homozygotes), Y).dynamic


def test_the_effect_of_a_level_that_only_the_homozygotes_have_is_not_theirs():
    level = groups(4, 196)
    Y = np.random.default_rng(0).lognormal(size=(200, 100)) + 60 * level
    assert not len(select_responses(groups(4, 45, 151), Y, covariates=level).dynamic)


def test_a_huge_effect_in_homozygotes_is_found_among_imputed_dosages():
    rng = np.random.default_rng(0)
    x, Y = np.abs(groups(4, 45, 151) - 0.05 * rng.random((200, 1))), rng.normal(size=(200, 100))
    Y[:4, 0] += 60
    assert list(select_responses(x, Y).dynamic) == [0]


@pytest.mark.parametrize(("coded", "blur"), [(0, 0), (1, 0), (0, 0.01)])
def test_far_values_of_a_batch_are_not_put_down_to_its_homozygotes(coded, blur):
    rng, batch = np.random.default_rng(0), groups(12, 288)
    Y = rng.normal(size=(300, 300)) + 100 * batch * (rng.random((300, 300)) < 0.2)
    covariates = abs(batch - coded) + blur * rng.normal(size=(300, 1))
    assert not len(select_responses(groups(4, 56, 240), Y, covariates=covariates).dynamic)
