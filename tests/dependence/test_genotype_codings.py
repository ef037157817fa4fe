"""Which tables are genotypes that give a kinship, however their calls are coded."""

import numpy as np
import pytest
from dependence.families import NULL
from scipy import stats

import xysieve as xs


@pytest.mark.parametrize("coding", ["-9", "-1", "9", "255", "centred, -9", "mean", "standardised"])
def test_missing_calls_in_any_coding_give_the_same_kinship(study, coding):
    _, G, Y = study
    gaps = np.random.default_rng(0).random(G.shape) < 0.05
    calls = np.where(gaps, np.nan, G)
    values, fill = {
        "centred, -9": (G - 1, -9),
        "mean": (G, np.nanmean(calls, axis=0)),
        "standardised": (stats.zscore(calls, nan_policy="omit").round(2), 0),
    }.get(coding) or (G, int(coding))
    screening = xs.screen(np.where(gaps, fill, values), Y)
    expected = xs.screen(calls, Y).variance_shares.to_numpy()
    assert screening.variance_shares.to_numpy() == pytest.approx(expected, abs=0.021)
    assert np.mean(screening.pvalues[NULL] < 0.01) < 0.025


@pytest.mark.parametrize("n", [60, 300])
@pytest.mark.parametrize(("kind", "far"), [("normal", -999), ("normal", 5000), ("poisson", 5000)])
def test_a_far_off_sample_turns_no_measurements_into_genotypes(n, kind, far):
    draw = getattr(np.random.default_rng(0), kind)
    X, Y = draw(2, size=(n, 2000)), draw(2, size=(n, 10))
    X[0] = Y[0] = far
    screening = xs.screen(X, Y, fdr=0.05)
    assert np.array_equal(screening.scores, xs.screen(X, Y, kinship="none").scores)
    assert len(screening.selected) <= 1


@pytest.mark.parametrize("seed", range(8))
def test_a_kinship_that_one_deep_sample_rules_finds_nothing(seed):
    rng, depth = np.random.default_rng(seed), np.r_[2000, np.ones(39)][:, None]
    X, Y = rng.poisson(depth * rng.uniform(0.02, 0.15, 2000)), rng.normal(size=(40, 10))
    assert len(xs.screen(X, Y, fdr=0.05).selected) <= 1
    assert len(xs.screen(X, Y, fdr=0.05, kinship=np.cov(X)).selected) <= 1


def test_isolates_that_are_mostly_one_clone_are_genotypes():
    rng, X = np.random.default_rng(0), np.zeros((200, 2400))
    X[160:] = np.repeat(rng.random((8, 2400)) < 0.3, 5, axis=0)
    Y = rng.normal(size=(200, 3))
    Y[160:] += np.repeat(rng.normal(1, 1, (8, 3)), 5, axis=0)
    assert not len(xs.screen(X, Y, fdr=0.05).selected)


def test_doubled_calls_give_the_same_scores(study):
    _, G, Y = study
    assert xs.screen(2 * G, Y).scores == pytest.approx(xs.screen(G, Y).scores)


def test_centred_dosages_near_their_calls_give_the_same_kinship(study):
    _, G, Y = study
    screening = xs.screen(
        np.abs(G - np.random.default_rng(0).integers(4, size=G.shape) / 1e3) - 1, Y
    )
    expected = xs.screen(G, Y).variance_shares.to_numpy()
    assert screening.variance_shares.to_numpy() == pytest.approx(expected, abs=0.021)
    assert np.mean(screening.pvalues[NULL] < 0.01) < 0.025


@pytest.mark.parametrize("code", [-999, 999])
def test_a_sample_of_codes_is_one_without_calls(study, code):
    _, G, Y = study
    clean, found = (xs.screen(np.vstack([G[0] * 0.0 + x, G[1:]]), Y) for x in (np.nan, code))
    assert found.scores == pytest.approx(clean.scores)
    assert np.mean(found.pvalues[NULL] < 0.01) < 0.025


def test_rare_variants_whose_gaps_hold_the_mean_are_genotypes(study):
    _, G, Y = study
    rng = np.random.default_rng(0)
    calls = np.column_stack([G, rng.binomial(1, 0.006, G.shape)]).astype(float)
    calls[rng.random(calls.shape) < 0.05] = np.nan
    filled = np.where(np.isnan(calls), np.nanmean(calls, axis=0), calls) - 1
    expected = xs.screen(calls, Y).variance_shares.to_numpy()
    assert xs.screen(filled, Y).variance_shares.to_numpy() == pytest.approx(expected, abs=0.021)
