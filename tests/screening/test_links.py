"""Pairs and signals."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import xysieve as xs
from xysieve.screening import pairs, signals


@pytest.fixture
def loci():
    """200 tags of a strong locus, a second signal linked to it, and a weaker locus."""
    rng, n = np.random.default_rng(0), 400
    X, Y = rng.normal(size=(n, 1000)), rng.normal(size=(n, 4))
    X[:, 1:200] = X[:, :1] + 0.4 * X[:, 1:200]
    X[:, 200] += 0.6 * X[:, 0]
    Y[:, :3] += X[:, [0, 200, 500]] * [1.5, 0.6, 0.5]
    return X, Y


@pytest.mark.parametrize("method", ["omnibus", "dcs"])
def test_pairs_are_benjamini_and_hochbergs_discoveries(loci, method):
    x, y = (stats.norm.ppf(stats.rankdata(A, axis=0) / 401) for A in loci)
    r = np.corrcoef(x.T, y.T)[:1000, 1000:].ravel()
    p = 2 * stats.t.sf(np.abs(r) * np.sqrt(398 / (1 - r**2)), 398)
    q = stats.false_discovery_control(p)
    best = np.argsort(p)[: (q <= 0.05).sum()]
    found = xs.screen(*loci, method=method).pairs
    assert found["predictor"].tolist() == [f"x{k}" for k in best // 4]
    assert found["response"].tolist() == [f"y{j}" for j in best % 4]
    assert_allclose(found.iloc[:, 2:], np.column_stack([r, p, q])[best], rtol=1e-6)


def test_beyond_the_limit_the_best_pairs_are_listed_and_the_run_says_so(loci, monkeypatch):
    whole = xs.screen(*loci).pairs
    monkeypatch.setattr(pairs, "MOST_PAIRS", 50)
    found = xs.screen(*loci)
    pd.testing.assert_frame_equal(found.pairs.iloc[:, :4], whole.iloc[:50, :4])
    assert "more pairs than the best 50" in found.notes[0]


@pytest.mark.parametrize("cells", [2**22, 2**14])
def test_tags_join_their_lead(loci, cells, monkeypatch):
    monkeypatch.setattr(signals, "_CELLS_AT_ONCE", cells)
    found = xs.screen(*loci)
    assert found.signals["predictor"].tolist() == ["x0", "x200", "x500"]
    assert found.signals["members"].tolist() == [200, 1, 1]
    assert [x.split("; ")[0] for x in found.signals["responses"]] == ["y0", "y1", "y2"]
    table = found.to_frame().set_index("predictor")
    assert table.loc["x77", "signal"] == "x0"
    assert (table["significant"] == (table["responses"] != "")).all()


def test_the_roles_rest_on_the_leads(loci, tmp_path):
    analysis = xs.analyze(*loci)
    assert analysis.responses["role"].tolist()[:3] == ["dynamic"] * 3
    effect = analysis.coefficients.set_index(["predictor", "response"]).loc["x500", "y2"]
    assert effect["ci_low"] < 0.5 < effect["ci_high"] < 0.8
    analysis.save(tmp_path)
    for name in ("signals", "pairs"):
        stored = getattr(xs.Analysis.load(tmp_path), name)
        pd.testing.assert_frame_equal(stored, getattr(analysis, name))


def test_signals_may_outnumber_the_samples():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(100, 600))
    analysis = xs.analyze(X, 2 * X[:, :120] + rng.normal(size=(100, 120)))
    assert len(analysis.signals) >= 120
    assert (analysis.responses["role"] == "dynamic").all()


def test_a_hit_without_a_pair_names_the_response_under_the_shared_noise():
    rng = np.random.default_rng(2)
    X, Y = rng.normal(size=(200, 500)), rng.normal(size=(200, 20)) + 10 * rng.normal(size=(200, 1))
    Y[:, 3] += X[:, 9]
    found = xs.screen(X, Y)
    assert found.pairs.empty
    assert found.signals[["predictor", "responses"]].to_numpy().tolist() == [["x9", "y3"]]


def test_many_weak_correlations_with_the_leads_add_up():
    rng, n = np.random.default_rng(3), 500
    causes = rng.normal(size=(n, 10))
    proxies = 0.09 * causes.sum(axis=1, keepdims=True) + 0.96 * rng.normal(size=(n, 200))
    found = xs.screen(np.hstack([causes, proxies]), causes.sum(axis=1) + rng.normal(size=n))
    assert found.to_frame()["significant"].sum() > 100
    assert set(found.signals["predictor"]) >= {f"x{k}" for k in range(10)}
    assert len(found.signals) <= 11


def test_a_second_signal_shows_once_the_first_is_taken_from_the_response():
    rng = np.random.default_rng(4)
    X = rng.normal(size=(300, 1000))
    X[:, 1] = 0.6 * X[:, 0] + 0.8 * X[:, 1]
    found = xs.screen(X, 3 * X[:, 0] + 0.6 * X[:, 1] + rng.normal(size=300))
    assert found.signals["predictor"].tolist() == ["x0", "x1"]
