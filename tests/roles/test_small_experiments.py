"""Experiments with two or three samples a group, and many responses."""

import shutil
import subprocess
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import xysieve as xs
from xysieve.roles.select import select_responses

pytestmark = pytest.mark.filterwarnings("error")


def treated(each):
    return np.repeat([[1.0], [0.0]], each, axis=0)


def small_experiment(each):
    rng = np.random.default_rng(each)
    means = rng.uniform(2, 12, 1000)
    Y = means + rng.normal(size=(2 * each, 1000)) * np.sqrt(5 / rng.chisquare(5, 1000)) / means
    Y[:each, :100] += 8 / means[:100]
    return treated(each), Y


@pytest.mark.parametrize(("each", "count", "sd"), [(2, 3, 20), (3, 10, 6), (3, 10, 3), (5, 50, 3)])
def test_a_few_far_noisier_responses_are_not_given_the_variance_of_the_rest(each, count, sd):
    sd = np.where(np.arange(5000) < count, sd, 1)
    studies = (np.random.default_rng(seed).normal(0, sd, (2 * each, 5000)) for seed in range(20))
    assert sum(len(select_responses(treated(each), Y).dynamic) > 0 for Y in studies) <= 3


@pytest.mark.parametrize(("each", "fold", "sd"), [(2, 100, 0.15), (3, 100, 0.15), (6, 20, 0.6)])
def test_counts_that_an_effect_makes_huge_are_not_taken_for_noisy(each, fold, sd):
    induced = treated(each) * (np.arange(2000) < 10)

    def found(rng):
        means = rng.normal(6, 1, 2000) + np.log(fold) * induced
        Y = rng.poisson(rng.lognormal(means, np.where(induced, sd, 0.15))) * 1.0
        return np.sum(select_responses(treated(each), Y).dynamic < 10)

    assert sum(found(np.random.default_rng(seed)) for seed in range(5)) >= 40


def test_a_small_experiment_has_no_wild_cells():
    assert not len(select_responses(*small_experiment(3)).wild_responses)


def test_a_gap_that_unbalances_three_against_three_costs_no_strong_finding():
    Y = np.random.default_rng(0).normal(size=(6, 500))
    Y[:3, 0] += 15
    Y[0, 0] = np.nan
    assert 0 in select_responses(treated(3), Y).dynamic


def test_two_against_two_from_end_to_end(tmp_path):
    x, Y = small_experiment(2)
    analysis = xs.analyze(pd.DataFrame({"diet": ["fat", "fat", "chow", "chow"]}), Y)
    found = analysis.responses["q_value"].to_numpy() <= 0.05
    assert list(found) == list(analysis.responses["role"] == "dynamic")
    assert found[:100].sum() > 60
    assert found[100:].sum() <= 0.1 * found.sum()
    analysis.save(tmp_path)
    effects = xs.Analysis.load(tmp_path).effects
    assert effects["response_q_value"].is_monotonic_increasing
    assert f"{effects['response'][0]}, {effects['response'][1]}, " in " ".join(analysis.findings)
    in_order = effects.set_index("response").loc[analysis.responses["response"], "estimate"]
    assert_allclose(in_order, np.polyfit(x[:, 0], Y, 1)[0], atol=1e-12)


def test_moderated_tests_agree_with_limma(tmp_path):
    x, Y = small_experiment(3)
    np.savetxt(tmp_path / "y.txt", Y.T)
    script = (
        "fit <- limma::lmFit(as.matrix(read.table('y.txt')), cbind(1, rep(1:0, each = 3)));"
        "cat(limma::eBayes(fit, trend = TRUE)$p.value[, 2])"
    )
    if not shutil.which("Rscript"):
        pytest.skip("R is not installed")
    peer = subprocess.run(["Rscript", "-e", script], cwd=tmp_path, capture_output=True, text=True)
    if "no package called" in peer.stderr:
        pytest.skip("limma is not installed")
    theirs, fit = np.log(np.array(peer.stdout.split(), float)), select_responses(x, Y)
    # The two smooth the trend in different ways.
    gaps = np.abs(np.log(fit.effects.pvalues[:, 0]) / theirs - 1)
    assert np.median(gaps) < 0.03
    assert np.mean(gaps < 0.12) > 0.98
    assert len(fit.dynamic) >= 0.95 * np.sum(stats.false_discovery_control(np.exp(theirs)) <= 0.05)


def levels(*sizes):
    return pd.DataFrame({"diet": np.repeat([f"diet {k}" for k in range(len(sizes))], sizes)})


def dynamic(X, Y):
    return xs.ResponseSelector().fit(X, Y).roles_ == "dynamic"


@pytest.mark.parametrize("sizes", [(3, 3), (3, 12), (4, 4, 4)])
def test_amounts_in_small_groups_are_tested_as_their_logs_would_be(sizes):
    rng = np.random.default_rng(0)
    logs = rng.normal(size=(sum(sizes), 300)) + rng.uniform(0, 8, 300)
    logs[: sizes[0], :20] += 6 * rng.choice([-1, 1], 20)
    on_logs, fit = (xs.ResponseSelector().fit(levels(*sizes), Y) for Y in (logs, np.exp(logs)))
    assert np.sum(fit.roles_[:20] == "dynamic") >= 18
    assert_allclose(fit.pvalues_, on_logs.pvalues_, rtol=1e-6)


def test_the_effects_of_amounts_stay_in_their_units():
    x, Y = treated(3), np.random.default_rng(0).lognormal(size=(6, 100))
    fit = xs.ResponseSelector().fit(x, Y)
    assert set(fit.summary().responses["tested_on"]) == {"logs"}
    assert_allclose(fit.ols_coef_[:, 0], np.polyfit(x[:, 0], Y, 1)[0])


def test_positive_values_with_normal_errors_are_not_logged():
    x, Y = small_experiment(3)
    assert not select_responses(x, Y + 10).logged.any()


def test_amounts_in_proportion_to_a_covariate_do_not_follow_its_correlate():
    rng = np.random.default_rng(0)
    weight = rng.lognormal(size=(24, 1))
    Y, x = weight * rng.lognormal(0, 0.2, (24, 200)), np.log(weight) + rng.normal(0, 0.5, (24, 1))
    assert not len(select_responses(x, Y, covariates=weight).dynamic)


def test_a_negative_cell_or_an_idle_covariate_does_not_rule_out_logs():
    rng = np.random.default_rng(0)
    Y = np.exp(rng.normal(size=(12, 300)) + 5 * treated(6) * (np.arange(300) < 10))
    Y[0, -1] = -0.01
    fit = select_responses(treated(6), Y, covariates=rng.normal(size=(12, 1)))
    assert np.sum(fit.dynamic < 10) >= 9


def test_a_response_with_negative_cells_leaves_the_others_their_logs():
    Y = np.exp(
        np.random.default_rng(0).normal(size=(6, 2000)) + 5 * treated(3) * (np.arange(2000) < 50)
    )
    Y[[0, -1], -1] = -1
    fit = select_responses(treated(3), Y)
    assert np.sum(fit.dynamic < 50) >= 45
    assert np.flatnonzero(~fit.logged).tolist() == [1999]


def test_wide_negative_responses_among_amounts_borrow_no_variance_from_the_logs():
    rng = np.random.default_rng(0)
    Y = rng.lognormal(size=(6, 2000))
    Y[:, :30] = rng.normal(500, 100, (6, 30))
    Y[0, :30] -= 1000
    Y[:, :15] -= 1500
    fit = select_responses(treated(3), Y)
    assert fit.logged[30:].all()
    assert fit.pvalues[:30].min() > 1e-3


def test_an_idle_covariate_that_follows_a_batch_does_not_rule_out_logs():
    rng, batch = np.random.default_rng(0), np.tile([-1.0, 1], 6)
    Y = np.exp(rng.normal(size=(12, 300)) + 4 * treated(6) * (np.arange(300) < 10))
    covariates = np.column_stack([batch, batch + 0.3 * rng.normal(size=12)])
    assert np.sum(select_responses(treated(6), Y, covariates=covariates).dynamic < 10) >= 8


def test_among_many_samples_copies_of_the_responses_change_no_p_value():
    x = (np.arange(60) < 3)[:, None] * 1.0
    Y = np.random.default_rng(1).standard_t(2, (60, 200)) * np.where(x, 6, 1)
    once, thrice = (select_responses(x, np.tile(Y, k)).pvalues for k in (1, 3))
    np.testing.assert_allclose(thrice, np.tile(once, 3), rtol=1e-6)


def test_one_negative_response_leaves_a_small_table_its_logs():
    Y = np.random.default_rng(0).lognormal(0, 2, (6, 30))
    Y[:, 0] *= -1
    assert select_responses(treated(3), Y).logged.tolist() == [False] + [True] * 29


@pytest.mark.parametrize("seed", range(3))
def test_a_negated_copy_is_no_ancillary_of_its_original(seed):
    rng = np.random.default_rng(seed)
    Y = np.exp(rng.normal(size=(12, 200)) + 4 * treated(6)[::-1] * (np.arange(200) < 8))
    fit = select_responses(treated(6), np.column_stack([Y, -Y[:, 0]]))
    assert 0 in fit.dynamic
    assert 200 not in fit.ancillaries[0]


def test_a_repeat_is_said_to_be_tested_as_its_original_is():
    Y = np.random.default_rng(0).lognormal(size=(30, 200))
    fit = select_responses((np.arange(30) < 3)[:, None] * 1.0, np.tile(Y, 2))
    assert fit.logged.all()
    np.testing.assert_array_equal(*np.split(fit.ranked, 2))


@pytest.mark.parametrize(("each", "paired"), [(3, False), (4, False), (6, True)])
def test_ranks_that_match_by_chance_make_no_ancillaries(each, paired):
    x = treated(each)
    Y = np.random.default_rng(0).normal(size=(2 * each, 2000)) + 16 * x * (np.arange(2000) < 100)
    pairs = np.tile(np.eye(each)[:, 1:], (2, 1)) if paired else None
    fit = select_responses(x, Y, covariates=pairs)
    assert np.sum(fit.dynamic < 100) == 100
    assert np.sum(fit.roles == "ancillary") <= 3  # a search has a level of 1%


def groups(*sizes):
    return np.repeat([[0.0], [1.0]], sizes, axis=0)


def share_with_ancillaries(x, Y):
    """Of the first 100 responses, which react."""
    fit = select_responses(x, Y)
    found = fit.dynamic[fit.dynamic < 100]
    assert len(found) >= 50
    return np.mean([len(fit.ancillaries[j]) > 0 for j in found])


@pytest.mark.parametrize("sizes", [(12, 3), (20, 4), (30, 10)])
def test_the_ties_of_sparse_counts_make_few_ancillaries(sizes):
    x = groups(*sizes)
    Y = np.random.default_rng(0).poisson(0.2 + 8 * x * (np.arange(1000) < 100)) * 1.0
    assert share_with_ancillaries(x, Y) <= 0.1


def test_a_noisier_group_makes_no_ancillaries():
    x = groups(20, 20)
    Y = np.random.default_rng(0).normal(20 * x * (np.arange(1000) < 100), 1 + 2 * x)
    assert share_with_ancillaries(x, Y) <= 0.04


def test_the_smallest_study_that_has_ancillaries_shows_their_gain():
    x, Y = groups(6, 6), np.random.default_rng(0).normal(size=(12, 2000))
    Y[:, :50] = 0.1 * Y[:, :50] + Y[:, 50:100] + 12 * x
    gains = xs.ResponseSelector().fit(x, Y).efficiency_[:50]
    assert 20 < np.median(gains) < 200  # in truth 101


def linked(n):
    """Normal errors. Those of the first 100 responses correlate at 0.85 with the next 100."""
    errors = np.random.default_rng(0).normal(size=(n, 600))
    errors[:, 100:200] = 0.85 * errors[:, :100] + 0.53 * errors[:, 100:200]
    return groups(n // 2, n // 2), errors, np.arange(600) < 100


def share_with_their_link(x, Y):
    ancillaries = select_responses(x, Y).ancillaries
    return np.mean([j + 100 in ancillaries[j] for j in range(100)])


def test_samples_that_most_responses_lack_hide_no_ancillary():
    x, errors, reacts = linked(60)
    errors[::4, 100:] = np.nan
    assert share_with_their_link(x, errors + 5 * x * reacts) >= 0.9


def test_skewed_counts_with_many_zeros_find_their_ancillaries():
    x, errors, reacts = linked(100)
    Y = np.random.default_rng(1).poisson(np.exp(2 * errors + 4 * x * reacts)) * 1.0
    assert share_with_their_link(x, Y) >= 0.9


@pytest.mark.parametrize("unit", [1, 0.3])
@pytest.mark.parametrize("each", [6, 10])
def test_intervals_cover_effects_that_raise_the_variance_of_counts(each, unit):
    x = groups(each, each)
    Y = np.random.default_rng(0).poisson(0.5 + 8 * x * (np.arange(10_000) < 500)) * unit
    low, high = select_responses(x, Y).effects.conf_int()[:500, 0].T / unit
    assert np.mean((low < 8) & (high > 8)) >= 0.92


def test_cells_just_below_zero_count_as_zeros():
    x = treated(4)
    Y = np.random.default_rng(0).lognormal(3 + 4 * x * (np.arange(1000) < 50))
    Y[-1, :150] = -0.01
    below, at_zero = (select_responses(x, A) for A in (Y, np.maximum(Y, 0)))
    assert below.logged.all()
    assert below.dynamic.tolist() == at_zero.dynamic.tolist()


@pytest.mark.parametrize("stray", [0, 0.3])
@pytest.mark.parametrize("count", [60, 150])
def test_many_genes_that_are_switched_off_are_found_beside_the_others(count, stray):
    rng, x = np.random.default_rng(0), groups(3, 3)
    Y = rng.poisson(rng.lognormal(6 + 4 * x * (np.arange(1000) < 50), 0.8)) * 1.0
    Y[3:, -count:] = rng.poisson(stray, (3, count))
    found = select_responses(x, Y).roles == "dynamic"
    assert found[:50].mean() >= 0.9
    assert found[-count:].mean() >= 0.9


@pytest.mark.parametrize(("cells", "value"), [(np.s_[:3], -0.3), (np.s_[::2], 0)])
def test_zeros_in_a_few_responses_leave_the_others_their_logs(cells, value):
    x = groups(3, 3)
    Y = np.random.default_rng(0).lognormal(5 + 4 * x * (np.arange(1000) < 50))
    Y[cells, -80:] = value
    fit = select_responses(x, Y)
    assert np.sum(fit.dynamic < 50) >= 42
    assert np.flatnonzero(~fit.logged).tolist() == list(range(920, 1000))


def test_standard_errors_of_small_groups_follow_the_unit():
    x, Y = small_experiment(3)
    plain, huge = (select_responses(x, Y * unit).effects.stderr / unit for unit in (1, 1e18))
    np.testing.assert_allclose(huge, plain)


def test_a_negative_response_among_amounts_keeps_its_effect():
    Y = np.random.default_rng(0).lognormal(size=(12, 300))
    Y[:, 0] = np.log(Y[:, 0]) * 0.3 - 0.2 - 10 * treated(6)[:, 0]
    assert 0 in select_responses(treated(6), Y).dynamic


def test_levels_that_differ_beside_one_of_zeros_are_found_among_dropouts():
    rng = np.random.default_rng(0)
    Y = rng.lognormal(0, 0.05, (9, 300)) * rng.lognormal(5, 1, 300) * (rng.random((9, 300)) > 0.3)
    Y[:, :10] = np.repeat([0, 50, 5000], 3)[:, None] * rng.lognormal(0, 0.05, (9, 10))
    with warnings.catch_warnings(action="ignore"):
        assert dynamic(levels(3, 3, 3), Y)[:10].all()


def test_stray_zeros_do_not_hide_amounts_that_are_switched_off():
    rng = np.random.default_rng(0)
    Y = rng.lognormal(0, 0.1, (8, 500)) * rng.lognormal(5, 1, 500) * (rng.random((8, 500)) > 0.015)
    Y[:4, :10] = 0
    assert np.sum(select_responses(treated(4), Y).dynamic < 10) >= 9


@pytest.mark.parametrize(
    ("sizes", "responses", "share", "stray"),
    [((1, 3), 2000, 0.018, 0), ((1, 3), 2000, 0.023, 0), ((3, 3), 170, 0.45, 0.3)],
)
def test_a_dropout_is_no_gene_that_is_switched_off(sizes, responses, share, stray):
    def found(rng):
        Y = rng.poisson(rng.lognormal(rng.normal(6, 1, 2000), 0.7, (sum(sizes), 2000))) * 1.0
        dropped = (rng.random(Y.shape) < share) & (np.arange(2000) < responses)
        Y[dropped] = rng.poisson(stray, dropped.sum())
        return len(select_responses(groups(*sizes), Y).dynamic)

    assert sum(found(np.random.default_rng(seed)) for seed in range(10)) <= 3


@pytest.mark.parametrize("absent", [12, 300])
def test_amounts_that_are_often_absent_do_not_part_two_groups_by_chance(absent):
    def finds(rng):
        Y = rng.lognormal(size=(6, 300)) * rng.lognormal(5, 2, 300)
        Y[:, :absent] *= rng.random((6, absent)) < 0.5
        return len(select_responses(treated(3), Y).dynamic) > 0

    assert np.mean([finds(np.random.default_rng(seed)) for seed in range(100)]) <= 0.08


@pytest.mark.parametrize(("count", "each"), [(6, 5), (8, 4), (10, 3)])
def test_a_gene_that_is_on_in_one_of_many_levels_is_found(count, each):
    rng, X = np.random.default_rng(0), levels(*[each] * count)
    Y = rng.poisson(rng.lognormal(4, 1, 500), (count * each, 500)).astype(float)
    Y[:, :20] = rng.poisson(
        np.where(np.arange(len(Y))[:, None] // each == np.arange(20) % count, 300, 0.1)
    )
    found = dynamic(X, Y)
    assert found[:20].sum() >= 18
    assert found[20:].sum() <= 3


def test_genes_that_are_on_in_a_few_random_samples_are_not_found():
    def finds(rng):
        Y = rng.poisson(50, (24, 200)).astype(float)
        Y[:, :40] = rng.poisson(np.where(rng.random((24, 40)) < 0.1, 300, 0.1))
        with warnings.catch_warnings(action="ignore"):  # a lone such cell is wild
            return dynamic(levels(*[3] * 8), Y).any()

    assert np.mean([finds(np.random.default_rng(seed)) for seed in range(60)]) <= 0.08
