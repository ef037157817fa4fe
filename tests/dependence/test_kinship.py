"""The mixed model, against dense linear algebra and known truths."""

import numpy as np
import pandas as pd
import pytest
from dependence.families import CAUSAL, CHROMOSOMES, NULL, N, P, kinship_of, traits
from distributed import LocalCluster
from scipy import linalg, stats

import xysieve as xs
from xysieve.core.linalg import normal_scores
from xysieve.design.dependence import kinship as kinships
from xysieve.screening.engine import sweep


def restricted_maximum(y, K):
    contrasts = linalg.null_space(np.ones((1, len(y))))
    values, vectors = np.linalg.eigh(contrasts.T @ K @ contrasts)
    h = np.arange(100)[:, None] / 100
    variances, squares = h * values + 1 - h, (y @ contrasts @ vectors) ** 2
    return (
        np.argmin(np.log((squares / variances).sum(axis=1)) + np.log(variances).mean(axis=1)) / 100
    )


def generalised_fit(X, y, K, h):
    """Each column's slope and its standard error, given an intercept."""
    root = np.linalg.cholesky(h * K + (1 - h) * np.eye(len(y)))
    white = linalg.solve_triangular(root, np.c_[np.ones(len(y)), y, X], lower=True)
    white -= np.outer(white[:, 0], white[:, 0] @ white) / (white[:, 0] @ white[:, 0])
    y, X, squares = white[:, 1], white[:, 2:], (white[:, 2:] ** 2).sum(axis=0)
    slopes = y @ X / squares
    return slopes, np.sqrt((y @ y - slopes**2 * squares) / (len(y) - 2) / squares)


def z_of(screening):
    return stats.t.isf(screening.pvalues / 2, len(screening.study.Y) - 2)


def test_relatives_are_noticed_and_allowed_for(study):
    path, _, Y = study
    plain, screening = xs.screen(path, Y, kinship="none"), xs.screen(path, Y)
    assert np.mean(plain.pvalues[NULL] < 0.01) > 0.1
    assert np.mean(screening.pvalues[NULL] < 0.01) < 0.025
    assert screening.signals["predictor"].tolist() == [f"v{CAUSAL}"]
    assert screening.pairs.iloc[0]["correlation"] == pytest.approx(
        screening.correlations.iloc[0, 0]
    )
    assert any("leaving out each chromosome" in note for note in screening.notes)


@pytest.mark.parametrize("trait", [0, 2])
def test_statistics_are_those_of_generalised_least_squares(study, trait):
    path, G, Y = study
    screening = xs.screen(path, Y[:, trait])
    seen = ~np.isnan(Y[:, trait])
    y, G = normal_scores(Y[seen, trait, None])[:, 0], G[seen]
    h = screening.variance_shares["heritability"].iloc[0]
    assert h == pytest.approx(restricted_maximum(y, kinship_of(G)), abs=0.04)
    own = CHROMOSOMES == 3
    z = np.abs(np.divide(*generalised_fit(G[:, own], y, kinship_of(G[:, ~own]), h)))
    assert np.abs(z_of(screening)[own] / z - 1)[z > 1].mean() < 0.04


def test_a_given_matrix_is_exact_for_any_predictors(study):
    _, G, Y = study
    X, K = normal_scores(traits(np.random.default_rng(1), G, [0, 0.5, 0.99])), kinship_of(G)
    screening = xs.screen(X, Y[:, 0], kinship=7 * K)
    y, h = normal_scores(Y[:, :1])[:, 0], screening.variance_shares["heritability"].iloc[0]
    assert z_of(screening) == pytest.approx(abs(np.divide(*generalised_fit(X, y, K, h))), abs=0.02)
    assert xs.Screener().fit(X, Y[:, 0], kinship=K).pvalues_ == pytest.approx(
        screening.pvalues, 1e-3
    )


def test_many_samples_need_no_matrix(study, monkeypatch):
    path, _, Y = study
    expected = xs.analyze(path, Y)
    monkeypatch.setattr(kinships, "MOST_FOR_A_MATRIX", 0)
    assert xs.screen(path, Y).selection.data.adjustment.kinship.matrix is None
    found = xs.analyze(path, Y, n_jobs=1)
    pd.testing.assert_frame_equal(found.coefficients, expected.coefficients, rtol=1e-2, atol=1e-4)
    scores = [x.predictors.sort_values("predictor")["score"].to_numpy() for x in (found, expected)]
    assert scores[0] == pytest.approx(scores[1], abs=0.02)


def test_many_samples_can_be_resampled_and_have_subjects(study, monkeypatch):
    path, _, Y = study
    monkeypatch.setattr(kinships, "MOST_FOR_A_MATRIX", 0)
    options = {"subjects": np.arange(N) // 2, "subsamples": 2, "bootstrap": 3, "iterate": True}
    analysis = xs.analyze(path, Y, kinship="estimate", **options)
    assert analysis.signals["predictor"].tolist() == [f"v{CAUSAL}"]
    assert analysis.responses["role"][0] == "dynamic"


@pytest.mark.parametrize("kinship", ["auto", "estimate", "given"])
def test_groups_allow_for_relatives(study, tmp_path, kinship):
    """A group's 600 variants are too few to show them."""
    path, G, Y = study
    table = pd.DataFrame(Y.T, pd.Index(list("abc"), name="gene"), [f"s{i}" for i in range(N)])
    table.insert(0, "chromosome", [3, 4, 4])
    table.to_csv(tmp_path / "y.csv")
    option = kinship_of(G) if kinship == "given" else kinship
    whole = xs.analyze(path, tmp_path / "y.csv", by="chromosome", kinship=option, maf=0.1)
    groups = whole.groups
    assert "allowed for by a mixed model" in " ".join(repr(whole).split())
    assert groups["3"].signals["predictor"].tolist() == [f"v{CAUSAL}"]
    assert np.mean(groups["4"].predictors["p_value"] < 0.01) < 0.025
    alone = xs.screen(path, Y[:, 0], kinship=option, maf=0.1).to_frame().set_index("predictor")
    found = groups["3"].predictors.set_index("predictor")["score"]
    assert found.to_numpy() == pytest.approx(alone["score"][found.index].to_numpy(), 0.1, 0.05)


def test_a_cluster_gives_the_same_scores(study, monkeypatch):
    path, _, Y = study
    monkeypatch.setattr(sweep, "CLUSTER_BLOCK_CELLS", 1)
    subjects = np.arange(N) // 2
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    with LocalCluster(n_workers=1, processes=False, **loopback) as cluster:
        for options in {}, {"subjects": subjects}, {"subjects": subjects, "kinship": "none"}:
            found = xs.screen(path, Y, scheduler=cluster, **options)
            assert found.scores == pytest.approx(xs.screen(path, Y, **options).scores, abs=1e-4)


def test_estimates_heritabilities_and_folds(study, tmp_path):
    path, G, Y = study
    xs.analyze(path, Y, subsamples=2, bootstrap=3).save(tmp_path / "run")
    analysis = xs.Analysis.load(tmp_path / "run")
    assert analysis.record.kinship == "estimated"
    assert analysis.responses["heritability"].to_numpy() == pytest.approx([0.7, 0.4, 0.7], abs=0.2)
    assert analysis.predictors["frequency"][0] == 1
    x, K = G[:, [CAUSAL]], kinship_of(G)
    h = restricted_maximum(Y[:, 0] - x[:, 0] * analysis.coefficients["estimate"][0], K)
    expected = np.ravel(generalised_fit(x, Y[:, 0], K, h))
    found = analysis.coefficients.loc[0, ["ols_estimate", "ols_std_error"]].to_numpy(float)
    assert found == pytest.approx(expected, rel=0.03)
    model = xs.ResponseSelector().fit(x, Y[:, 0], kinship=K)
    assert [model.coef_[0, 0], model.ols_stderr_[0, 0]] == pytest.approx(expected, rel=0.03)
    folds = xs.screen(path, Y).selection.data.in_families().resampler.folds(5)
    split = sum(len({*(one // 15)} & {*(other // 15)}) for one, other in folds)
    assert split <= 4


def test_errors_are_given_for_new_families_and_for_relatives(study):
    _, G, Y = study
    family, sibling = np.divmod(np.arange(N), 15)
    strangers = family % 4 == 0
    relatives = ~strangers & (sibling < 3)
    seen = ~strangers & ~relatives
    analysis = xs.analyze(G[seen], Y[seen])
    squares = ((analysis.predict(G).to_numpy() - Y) / np.nanstd(Y[seen], axis=0)) ** 2
    validation = analysis.validation
    assert validation.relatives_error < validation.model_error - 0.05
    # These few families happen to spread little, so the error is taken over that of the mean.
    of_mean = np.nanmean(((Y[strangers] - np.nanmean(Y[seen], 0)) / np.nanstd(Y[seen], 0)) ** 2)
    share = np.nanmean(squares[strangers]) / of_mean
    assert validation.model_error / validation.mean_error == pytest.approx(share, rel=0.15)
    assert validation.relatives_error == pytest.approx(np.nanmean(squares[relatives]), rel=0.15)
    assert "relatives may be among the training samples" in " ".join(analysis.findings)
    assert xs.analyze(G[seen], Y[seen], kinship="none").validation.relatives_error is None


def test_row_order_coding_and_filters_do_not_matter(study):
    path, G, Y = study
    order = np.random.default_rng(0).permutation(N)
    assert xs.screen(G[order] - 1, Y[order]).scores == pytest.approx(
        xs.screen(G, Y).scores, abs=1e-2
    )
    own, whole = CHROMOSOMES == 3, xs.screen(path, Y).scores
    assert xs.screen(path, Y, chromosomes="3").scores[own] == pytest.approx(whole[own], 0.1, 0.05)


@pytest.mark.parametrize("noise", [0.5, 0.0])
def test_relatives_with_repeated_samples(study, noise):
    _, G, Y = study
    rng, twice = np.random.default_rng(2), np.repeat(np.arange(N), 2)
    screening = xs.screen(G[twice], Y[twice] + rng.normal(size=(2 * N, 3)) * noise, subjects=twice)
    assert np.mean(screening.pvalues[NULL] < 0.01) < 0.025
    shares = screening.variance_shares["between_subjects"].to_numpy()
    assert shares == pytest.approx(1 / (1 + noise**2), abs=0.07)


@pytest.mark.parametrize("heritability", [0.0, 0.9])
def test_unrelated_samples_keep_the_plain_scan(heritability):
    rng = np.random.default_rng(0)
    G = rng.binomial(2, 0.3, (1500, 1000))
    y = stats.zscore(G @ rng.normal(size=1000)) * heritability**0.5 + rng.normal(size=1500) / 3
    screening = xs.screen(G, y)
    assert screening.inflation > 1 + heritability or not heritability
    assert np.array_equal(screening.scores, xs.screen(G, y, kinship="none").scores)


def test_the_papers_statistics_give_no_p_values_for_relatives(study):
    path, _, Y = study
    with pytest.raises(xs.InputError, match=r"are related.*use the default method"):
        xs.screen(path, Y, method="mcc", pvalues=True)
    assert len(xs.screen(path, Y, method="mcc").pairs) == len(xs.screen(path, Y).pairs)


def test_summary_statistics_are_the_mixed_models_in_the_traits_units(study, tmp_path, monkeypatch):
    path, G, Y = study
    Y = pd.DataFrame(Y * [1, 1, 50], columns=["full", "other", "gappy"]).assign(constant=1.0)
    Y.index = [f"s{i}" for i in range(N)]
    K, own = kinship_of(G), CHROMOSOMES == 3
    with pytest.warns(xs.XysieveWarning, match="constant"):
        xs.screen(path, Y, summary_stats=tmp_path / "auto")
    xs.screen(path, Y.iloc[:, :3], summary_stats=tmp_path / "given", kinship=K)
    xs.screen(path, Y["full"], summary_stats=tmp_path / "common", kinship=K, maf=0.301)
    common = pd.read_csv(tmp_path / "common/full.tsv", sep="\t")
    assert len(common) == np.sum(abs(G.mean(axis=0) / 2 - 0.5) < 0.199)
    monkeypatch.setattr(kinships, "MOST_FOR_A_MATRIX", 0)
    xs.screen(path, Y.iloc[:, :3], summary_stats=tmp_path / "large", kinship="estimate")
    assert pd.read_csv(tmp_path / "auto/constant.tsv", sep="\t").empty
    others = kinship_of(G[:, ~own])
    for folder, used, tolerance in [
        ("auto", others, 0.02),
        ("given", K, 0.02),
        ("large", others, 0.08),
    ]:
        for trait in ("full", "gappy"):
            table = pd.read_csv(tmp_path / folder / f"{trait}.tsv", sep="\t")
            assert table["predictor"].tolist() == [f"v{k}" for k in range(P)]
            assert np.mean(table["p_value"][NULL] < 0.01) < 0.025
            seen, y = Y[trait].notna().to_numpy(), Y[trait].dropna().to_numpy()
            h = restricted_maximum(y, K[seen][:, seen])
            beta, error = generalised_fit(G[seen][:, own], y, used[seen][:, seen], h)
            assert np.mean(abs(table["beta"][own] - beta) / error) < tolerance
            assert np.mean(abs(table["standard_error"][own] / error - 1)) < tolerance


@pytest.mark.parametrize("kinship", ["auto", "estimate"])
def test_relatives_get_no_summary_statistics_with_wrong_p_values(study, tmp_path, kinship):
    path, _, Y = study
    with pytest.raises(ValueError, match=r"related.* binary trait"):
        xs.screen(path, 1.0 * (Y[:, 0] > 0), summary_stats=tmp_path, kinship=kinship)
    with pytest.raises(ValueError, match="related, which msis cannot allow for"):
        xs.screen(path, Y[:, 0], summary_stats=tmp_path, kinship=kinship, method="msis")
    assert not [*tmp_path.iterdir()]


def test_the_heritabilities_of_mice_are_those_of_exact_reml(real_data):
    """Strong linkage gives their kinship many tiny eigenvalues."""
    mice = real_data / "related_mice/mice"
    screening = xs.screen(f"{mice}.bed", f"{mice}.fam", responses=["V1", "V6"])
    assert screening.variance_shares["heritability"].tolist() == pytest.approx(
        [0.6, 0.63], abs=0.03
    )
