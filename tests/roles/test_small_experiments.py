"""Experiments with two or three samples a group, and many responses."""

import shutil
import subprocess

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
