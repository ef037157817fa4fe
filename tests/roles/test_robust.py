"""The robust test and standard errors, against their peers and where the usual assumptions fail."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import signal, stats

import xysieve as xs
from xysieve.design.regression import Factor
from xysieve.roles.select import select_responses
from xysieve.roles.testing.unequal import Lean

pytestmark = pytest.mark.filterwarnings("error")


def groups(n, treated):
    return (np.arange(n) < treated).astype(float)[:, None]


def with_effects(x, noise, size, count=10):
    """Every so many responses get an effect of `size` standard errors. Returns Y, and which."""
    true = np.arange(noise.shape[1]) % (noise.shape[1] // count) == 3
    return noise + x / np.linalg.norm(x - x.mean()) * size * true, true


def fdr_and_power(draw, runs):
    """The median run's false share, since correlated noise errs in bursts; and the mean power."""
    studies = [draw(np.random.default_rng(seed)) for seed in range(runs)]
    found = np.array([select_responses(X, Y).roles == "dynamic" for X, Y, _ in studies])
    true = np.array([true for *_, true in studies])
    return np.median((found & ~true).sum(1) / np.maximum(found.sum(1), 1)), found[true].mean()


def test_two_equal_groups_get_students_test():
    x, y = groups(40, 20), np.random.default_rng(0).normal(size=(40, 1))
    fit, student = select_responses(x, y), stats.ttest_ind(y[:20, 0], y[20:, 0])
    assert fit.pvalues[0] == pytest.approx(student.pvalue)
    assert_allclose(fit.effects.conf_int()[0, 0], student.confidence_interval())


@given(st.integers(0, 10**6))
def test_standard_errors_are_hc2_unless_the_classical_are_larger(seed):
    rng = np.random.default_rng(seed)
    X, Z = np.column_stack([groups(60, 8), rng.normal(size=60)]), rng.normal(size=(60, 1))
    y = 20 * X[:, 1] + rng.normal(size=60) * (1 + 3 * X[:, 0])
    y[rng.integers(60, size=3)] = np.nan
    fit = select_responses(X, y[:, None], covariates=Z)
    peer = sm.OLS(y, sm.add_constant(np.hstack([X, Z])), missing="drop").fit()
    assert_allclose(fit.stderr[0], np.maximum(peer.HC2_se, peer.bse)[1:3])
    sandwich = peer.cov_HC2[1:3, 1:3]
    correlation = sandwich[0, 1] / np.sqrt(sandwich.diagonal().prod())
    assert fit.covariance()[0, 1] == pytest.approx(correlation * fit.stderr[0].prod())


def test_degrees_of_freedom_are_bell_and_mccaffreys_for_groups():
    fit = select_responses(groups(50, 6), np.random.default_rng(0).normal(size=(50, 1)))
    welch = (1 / 6 + 1 / 44) ** 2 / (1 / 6**2 / 5 + 1 / 44**2 / 43)  # at equal variances
    assert fit.effects.df[0, 0] == pytest.approx(welch)


@pytest.mark.parametrize(("n", "treated", "others"), [(60, 10, 0), (200, 6, 0), (200, 6, 5)])
def test_a_small_noisy_group_is_no_evidence(n, treated, others):
    def draw(rng):
        x = groups(n, treated)
        X = np.hstack([x, rng.normal(size=(n, others))])
        return X, *with_effects(x, rng.normal(size=(n, 100)) * (1 + 2 * x), 25)

    fdr, power = fdr_and_power(draw, 10)
    assert fdr <= 0.07
    assert power > 0.5


@pytest.mark.parametrize(("n", "treated"), [(7, 3), (12, 2), (12, 3), (40, 6)])
@pytest.mark.parametrize(("share", "sd"), [(0.05, 5), (0.2, 3), (1, 2), (-0.3, 3)])
def test_a_group_that_is_noisy_in_some_responses_is_no_evidence(n, treated, share, sd):
    def draw(rng):
        x = groups(n, treated)
        noisy = (x if share > 0 else 1 - x) * (rng.random(1000) < abs(share))
        return x, *with_effects(x, rng.normal(size=(n, 1000)) * np.where(noisy, sd, 1), 10, 100)

    fdr, power = fdr_and_power(draw, 3)
    assert fdr <= 0.07
    assert power > 0.8


@pytest.mark.parametrize(("n", "treated"), [(42, 2), (200, 6)])
def test_a_small_noisy_group_gets_no_response_ranked(n, treated):
    rng, x = np.random.default_rng(0), groups(n, treated)
    fit = select_responses(x, rng.normal(size=(n, 3000)) * (1 + 4 * x * (rng.random(3000) < 0.6)))
    assert fit.ranked.mean() < 0.03
    assert np.mean(fit.pvalues < 0.003) < 0.005


@pytest.mark.parametrize("n", [6, 8, 12])
def test_skewed_responses_do_not_follow_one_far_sample_among_few(n):
    found = 0
    for rng in map(np.random.default_rng, range(10)):
        x, Y = rng.lognormal(size=(n, 1)), rng.lognormal(0, 0.7, (n, 200))
        x[0] = 10 * x.max()
        found += len(select_responses(x, Y).dynamic) > 0
    assert found <= 1


def test_a_noisy_group_of_two_is_no_evidence_where_a_gap_leaves_one():
    rng, x = np.random.default_rng(0), groups(12, 2)
    Y = rng.normal(size=(12, 1000)) * (1 + 4 * x)
    Y[0, :200] = np.nan
    assert not len(select_responses(x, Y).dynamic)


def test_an_effect_spread_over_many_predictors_is_found_as_by_the_plain_f_test():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(90, 24)), rng.normal(size=(90, 60))
    Y += X @ rng.normal(0, 0.2, (24, 60))
    plain = [sm.OLS(y, sm.add_constant(X)).fit().f_pvalue for y in Y.T]
    assert np.median(select_responses(X, Y).pvalues / plain) < 5


def test_a_test_of_two_groups_leans_on_the_smaller():
    x = groups(12, 3) - 0.25
    factor = Factor.of(np.hstack([np.full((12, 1), 12**-0.5), x / 1.5]), 1)
    assert_allclose(Lean.of(factor, (x / 1.5) ** 2)[:2], [[2 / 10], [9 / 12]])


def test_a_ratio_of_variances_that_all_responses_show_is_as_good_as_known():
    x = groups(40, 4)
    Y = np.random.default_rng(0).normal(size=(40, 4000)) * (1 + 2 * x)
    known = [
        sm.WLS(y, sm.add_constant(x), 1 / (1 + 8 * x[:, 0])).fit().pvalues[1] for y in Y.T[:60]
    ]
    fit = select_responses(x, Y, roles=["static"] * 4000)  # so that no shared noise is taken out
    assert np.median(np.abs(fit.pvalues[:60] - known)) < 0.02


def test_mostly_zeros_on_both_sides_are_found_as_by_spearmans_test():
    rng, found = np.random.default_rng(0), np.zeros((2, 200))
    for _ in range(10):
        x = rng.normal(size=(100, 1))
        logs, true = with_effects(x, rng.normal(size=(100, 200)), 7, 20)
        x, Y = (np.exp(A) * (A > 0.52) for A in (x, logs * rng.choice([-1, 1], 200)))
        spearman = stats.false_discovery_control(stats.spearmanr(x, Y).pvalue[0, 1:])
        found += np.array([select_responses(x, Y).qvalues, spearman]) <= 0.05
    assert found[0, true].sum() >= 0.95 * found[1, true].sum()
    assert found[0, ~true].sum() <= 0.07 * found[0].sum()


def test_rare_values_that_share_a_batch_are_not_linked():
    rng, batch = np.random.default_rng(0), groups(200, 50)
    x, Y = (1.0 * (rng.random((200, k)) < 0.03 + 0.4 * batch) for k in (1, 2000))
    assert np.mean(select_responses(x, Y, covariates=batch).pvalues < 0.01) < 0.017


@pytest.mark.parametrize(("batch", "elsewhere"), [(40, 0.002), (150, 0.03)])
def test_rare_values_that_coincide_make_no_neighbours(batch, elsewhere):
    rng, level = np.random.default_rng(0), groups(300, batch)
    present = rng.random((300, 400)) < np.where(level, 2 / batch, elsewhere)
    fit = select_responses(
        groups(300, 4), present * rng.lognormal(size=(300, 400)), covariates=level
    )
    assert not len(fit.dynamic)


def test_noisy_samples_that_include_the_carriers_show_no_effect():
    draws = np.random.default_rng(0).normal(size=(40, 60, 300))
    draws[:, :10] *= 3
    assert sum(len(select_responses(groups(60, 5), Y).dynamic) > 0 for Y in draws) <= 2


@pytest.mark.parametrize("carriers", [4, 6])
def test_heavy_tailed_responses_that_are_noisier_in_the_carriers_are_not_dynamic(carriers):
    def draw(rng):
        x, noise = groups(200, carriers), rng.standard_t(4, (200, 200))
        noise[:carriers, -20:] *= 10
        return x, noise + 100 * x * (np.arange(200) < 5), np.arange(200) < 5

    fdr, power = fdr_and_power(draw, 20)
    assert fdr <= 0.05
    assert power >= 0.9


def test_neighbours_in_a_tight_chain_add_power_and_no_false_findings():
    def draw(rng):
        noise = signal.lfilter([0.19**0.5], [1, -0.9], rng.normal(size=(80, 130)))[:, 30:]
        return groups(80, 40), *with_effects(groups(80, 40), noise, 2, 5)

    fdr, power = fdr_and_power(draw, 15)
    assert fdr <= 0.07
    assert power >= 0.7


@pytest.mark.parametrize(("count", "least_power"), [(50, 0.5), (250, 0.0)])
def test_common_factors_add_power_and_fade_where_many_responses_react(count, least_power):
    def draw(rng):
        noise = rng.normal(size=(40, 2)) @ rng.normal(0.6, 0.2, (2, 500))
        noise += 0.5 * rng.normal(size=(40, 500))
        true = np.arange(500) < count
        return groups(40, 20), noise + groups(40, 20) * 0.76 * true, true  # 2.4 standard errors

    fdr, power = fdr_and_power(draw, 8)
    assert fdr <= 0.07
    assert power > least_power


@pytest.mark.parametrize("method", ["stepwise", "lasso"])
def test_no_contrast_is_given_with_a_level_in_which_the_response_is_missing(method):
    levels = np.repeat(np.eye(3), 8, axis=0)
    Y = np.random.default_rng(0).normal(0, 0.3, (24, 30))
    Y[:, :2] += levels @ [[0], [5], [8]]
    Y[:8, 0] = Y[16:, 1] = np.nan
    fit = select_responses(levels[:, 1:], Y, terms=np.array([0, 0]), method=method)
    assert {0, 1} <= set(fit.dynamic)
    assert np.isnan([*fit.ols_coef[0], *fit.adjusted_coef[0], *fit.conf_int()[0].flat]).all()
    assert np.isnan([fit.ols_coef[1, 1], fit.adjusted_coef[1, 1]]).all()
    assert fit.ols_coef[1, 0] == pytest.approx(Y[8:16, 1].mean() - Y[:8, 1].mean())
    assert_allclose(fit.predict(levels[[8, 16], 1:])[:, 0], [5, 8], atol=0.4)


def test_a_dynamic_response_without_any_contrast_is_reported(tmp_path):
    Y = np.random.default_rng(0).normal(0, 0.3, (24, 30))
    Y[:, 0] += np.repeat([np.nan, 5, 8], 8)
    analysis = xs.analyze(pd.DataFrame({"diet": np.repeat(["a", "b", "c"], 8)}), Y)
    analysis.save(tmp_path)
    assert analysis.responses["role"][0] == "dynamic"
    assert "y0" not in {*analysis.effects["response"], *analysis.coefficients["response"]}
    assert "a whole level is missing" in " ".join(analysis.record.notes)


def test_log_normal_responses_are_found_as_their_logs_are():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 1))
    logs, true = with_effects(x, rng.normal(size=(100, 400)), 4, 50)
    plain, skewed = (select_responses(x, Y) for Y in (logs, np.exp(2 * logs)))
    assert skewed.ranked.all()
    assert np.mean(skewed.qvalues[true] < 0.05) > np.mean(plain.qvalues[true] < 0.05) - 0.1 > 0.6


def test_a_skewed_covariate_does_not_link_ranked_variables():
    rng = np.random.default_rng(0)
    z = rng.lognormal(size=(400, 1))
    x, Y = (3 * z + rng.lognormal(size=(400, k)) for k in (1, 100))
    assert len(select_responses(x, Y, covariates=z).dynamic) <= 1


@pytest.mark.parametrize("binary", [False, True])
def test_two_covariates_that_add_up_do_not_link_ranked_variables(binary):
    rng = np.random.default_rng(0)
    if binary:
        Z = rng.integers(2, size=(1000, 2)).astype(float)
        x = (rng.random(1000) < 0.1 + 0.8 * Z.prod(axis=1)).astype(float)
    else:
        Z = rng.lognormal(size=(1000, 2)) * 2 / 3
        x = 3 * Z.sum(axis=1) + rng.lognormal(size=1000)
    Y = 3 * Z.sum(axis=1)[:, None] + rng.lognormal(size=(1000, 60))
    Y[:, 0] += x
    fit = select_responses(x[:, None], Y, covariates=Z)
    assert fit.ranked.all()
    assert list(fit.dynamic) == [0]


@pytest.mark.parametrize(("share", "size"), [(0.7, 3), (0.5, 2)])
def test_the_rest_of_a_module_that_reacts_in_part_is_not_found(share, size):
    rng, x, false = np.random.default_rng(0), groups(60, 30), 0
    true = (np.arange(400) < 80) & (np.arange(400) % 40 < 40 * share)
    for _ in range(20):
        common = np.repeat(rng.normal(size=(60, 10)), 40, axis=1)
        Y = 0.7**0.5 * common + 0.3**0.5 * rng.normal(size=(60, 400)) + x * true * size / 15**0.5
        false += np.sum(select_responses(x, Y).qvalues[:80][~true[:80]] <= 0.05)
    assert false <= 20


def test_a_large_effect_in_a_small_group_is_not_ranked_away():
    Y = np.random.default_rng(0).normal(size=(33, 500))
    Y[:3, :20] += 10
    assert np.sum(select_responses(groups(33, 3), Y).pvalues[:20] < 1e-8) >= 18


@pytest.mark.parametrize(("carriers", "effect"), [(2, 6), (3, 4)])
def test_a_lone_effect_in_a_few_carriers_is_found_where_no_response_is_noisy(carriers, effect):
    x, found = groups(200, carriers), 0
    for rng in map(np.random.default_rng, range(10)):
        Y = rng.normal(size=(200, 500)) + effect * x * (np.arange(500) == 0)
        found += 0 in select_responses(x, Y).dynamic
    assert found >= 9


def test_a_few_responses_that_are_noisier_in_a_few_carriers_are_not_dynamic():
    rng, found = np.random.default_rng(0), []
    for carriers, sd in [(2, 3), (2, 5), (3, 3)] * 100:
        Y = rng.normal(size=(100, 200))
        Y[:carriers, :4] *= sd
        found.append(len(select_responses(groups(100, carriers), Y).dynamic) > 0)
    assert np.mean(found) <= 0.07


@pytest.mark.parametrize(("carriers", "sd", "q"), [(2, 10, 1), (3, 5, 1), (6, 3, 1), (2, 10, 2)])
def test_a_noisy_response_with_few_others_is_found_no_more_often_than_by_welch(carriers, sd, q):
    x, draws = groups(100, carriers), np.random.default_rng(0).normal(size=(200, 100, q))
    draws[:, :carriers, 0] *= sd
    ours = np.mean([len(select_responses(x, Y).dynamic) > 0 for Y in draws])
    welch = stats.ttest_ind(*np.split(draws[..., 0], [carriers], 1), axis=1, equal_var=False)
    assert ours <= np.mean(welch.pvalue < 0.05) + 0.01


@pytest.mark.parametrize(("carriers", "size"), [(2, 16), (3, 7), (6, 4.5)])
def test_a_lone_response_shows_a_strong_effect_in_a_few_carriers(carriers, size):
    x, draws = groups(100, carriers), np.random.default_rng(0).normal(size=(50, 100, 1))
    found = [len(select_responses(x, Y + x * size / carriers**0.5).dynamic) for Y in draws]
    assert np.mean(found) >= 0.8


@pytest.mark.parametrize("q", [1, 20])
def test_few_responses_do_not_rule_out_a_noisy_one(q):
    draws = np.random.default_rng(0).normal(size=(150, 100, q))
    draws[:, :3, 0] *= 5
    pvalues = np.array([select_responses(groups(100, 3), Y).pvalues[0] for Y in draws])
    assert np.mean(pvalues < 0.001) < 0.01 and pvalues.min() > 1e-4


def test_meetings_of_rare_values_get_about_fishers_p_value():
    x, y = groups(200, 8), np.roll(groups(200, 8), 4)
    assert select_responses(x, y).pvalues[0] > stats.fisher_exact([[4, 4], [4, 188]])[1] / 2


def test_the_lasso_takes_no_skewed_noise_for_signal():
    draws = np.random.default_rng(0).lognormal(size=(20, 50, 48))
    found = [len(select_responses(A[:, :8], A[:, 8:], method="lasso").dynamic) > 0 for A in draws]
    assert np.mean(found) <= 0.1


def test_the_levels_of_a_predictor_are_tested_together_whichever_is_the_reference():
    rng = np.random.default_rng(0)
    levels = np.eye(4)[np.repeat(range(4), [20, 15, 10, 5])]
    age, Y = rng.normal(size=(50, 1)), rng.normal(size=(50, 30)) + levels[:, 2:3]
    first, last = (
        select_responses(np.hstack([X, age]), Y, terms=np.array([0, 0, 0, 1]))
        for X in (levels[:, 1:], levels[:, :3])
    )
    assert_allclose(first.pvalues, last.pvalues, rtol=1e-6)


def test_skewed_metabolites_react_and_shuffled_genera_do_not(real_data):
    X, Y = (pd.read_csv(real_data / f"gut_metabolites/{x}.csv.gz", index_col=0) for x in "XY")
    assert np.sum(xs.analyze(X, Y).responses["role"] == "dynamic") >= 36
    decoys = select_responses(np.random.default_rng(0).permutation(X)[:, :10], Y.to_numpy())
    assert not len(decoys.dynamic)
    assert np.nanmin(decoys.effects.pvalues) > 1e-6
