"""Repeated samples of a subject, against the classical analyses and statsmodels."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.regression.linear_model import OLS
from statsmodels.regression.mixed_linear_model import MixedLM

import xysieve as xs
from xysieve.core.linalg import normal_scores
from xysieve.design.dependence.subjects import Subjects
from xysieve.design.resampling import Resampler


def repeated(sizes, p=300, q=4, x_share=0.6, seed=0):
    rng, subjects = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)

    def draw(columns, share):
        own = rng.normal(size=(len(sizes), columns))[subjects]
        return share**0.5 * own + (1 - share) ** 0.5 * rng.normal(size=own.shape)

    return draw(p, x_share), draw(q, 0.6), subjects


UNEVEN = np.arange(40) % 7 + 1


@pytest.mark.parametrize("x_share", [0.0, 0.6, 1.0])
@pytest.mark.parametrize("sizes", [UNEVEN, [6] * 10], ids=["uneven", "few"])
def test_p_values_are_uniform(sizes, x_share):
    X, Y, subjects = repeated(sizes, p=4000, x_share=x_share)
    screening = xs.screen(X, Y, subjects=subjects)
    assert np.mean(screening.pvalues < 0.02) == pytest.approx(0.02, abs=0.009)
    assert screening.inflation == pytest.approx(1, abs=0.15)


def test_gaps_on_both_sides_and_covariates_make_no_evidence():
    X, Y, subjects = repeated(UNEVEN, p=3000)
    covariate = repeated(UNEVEN, seed=1)[0][:, :1]
    X, Y, lost = X + covariate, Y + covariate, np.arange(len(Y)) % 3 == 0
    X[lost], Y[lost, :3] = np.nan, np.nan
    pvalues = xs.screen(X, Y, covariates=covariate, subjects=subjects).pvalues
    assert 0.005 < np.mean(pvalues < 0.02) < 0.03


@pytest.mark.parametrize("visits", [2, 4])
def test_shared_gaps_and_a_covariate_that_acts_only_within_subjects_make_no_evidence(visits):
    X, Y, subjects = repeated([visits] * 300, p=1000)
    covariate = repeated([visits] * 300, p=1, seed=1)[0]
    X, Y = X + covariate, Y + Subjects(subjects).deviations(covariate)
    lost = np.random.default_rng(0).random(len(Y)) < 0.3
    X[lost], Y[lost, :3] = np.nan, np.nan
    assert np.mean(xs.screen(X, Y, covariates=covariate, subjects=subjects).pvalues < 0.01) < 0.02


def lost_samples(subjects, whole):
    return subjects % 2 == 0 if whole else np.random.default_rng(1).random(len(subjects)) < 0.45


@pytest.mark.parametrize("x_share", [0.0, 0.5, 1.0])
@pytest.mark.parametrize("whole", [True, False], ids=["subjects", "scattered"])
@pytest.mark.parametrize("sizes", [[5] * 60, [2] * 120], ids=["series", "pairs"])
def test_a_response_with_gaps_is_as_strong_as_on_its_own_samples(sizes, whole, x_share):
    found = []
    for seed in range(5):
        X, Y, subjects = repeated(sizes, p=20, x_share=x_share, seed=seed)
        Y[:, 0] += 1.2 * X[:, 0]
        Y[lost := lost_samples(subjects, whole), 0] = np.nan
        both = (xs.screen(X[k], Y[k], subjects=subjects[k]) for k in (slice(None), ~lost))
        found.append(np.divide(*([x.scores[0], np.asarray(x.correlations)[0, 0]] for x in both)))
    score, correlation = np.median(found, axis=0)
    assert 0.9 < score < 1.2 and correlation == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("spread", [1, 4])
@pytest.mark.parametrize("whole", [True, False], ids=["subjects", "scattered"])
def test_predictors_that_spread_most_outside_the_gaps_make_no_evidence(whole, spread):
    X, Y, subjects = repeated([4] * 60, p=6000, q=6)
    lost = lost_samples(subjects, whole)
    X[~lost] *= spread
    Y[lost, 1:] = np.nan
    assert 0.004 < np.mean(xs.screen(X, Y, subjects=subjects).pvalues < 0.01) < 0.014


@pytest.mark.parametrize("seen", ["in few subjects", "once each", "unchanging"])
def test_a_response_that_says_nothing_of_a_predictor_does_not_hide_it(seen):
    X, Y, subjects = repeated([4] * 60, p=20, x_share=1)
    covariates, visits = None, np.arange(len(Y)) % 4
    if seen == "in few subjects":  # whose means the covariates explain
        Y[subjects > 2, 0], covariates = np.nan, repeated([4] * 60, p=3, seed=1)[0]
    else:
        X[:, 0] = visits % 2
        Y[:, 0] = np.where((visits == 0) | (seen == "unchanging"), Y[::4, 0][subjects], np.nan)
    Y[:, 1] += 1.5 * X[:, 0]
    found, without = (
        xs.screen(X, A, covariates=covariates, subjects=subjects).scores for A in (Y, Y[:, 1:])
    )
    assert np.isfinite(found).all() and found[0] == pytest.approx(without[0], rel=0.1)


@pytest.mark.parametrize("q", [2, 3, 4, 5])
def test_a_predictor_that_was_measured_at_one_of_two_visits_is_tested(q):
    X, Y, subjects = repeated([2] * 120, p=20, q=q, x_share=1)
    Y[:, 0] += X[:, 0]
    complete = xs.screen(X, Y, subjects=subjects).scores
    X[1::2, :5] = np.nan
    assert xs.screen(X, Y, subjects=subjects).scores == pytest.approx(complete, abs=0.3)


def with_slopes(columns, subjects, samples, following, among, seed):
    """Some columns, the first ones, have subjects' own slopes, which may follow their levels."""
    rng, labels = np.random.default_rng(seed), np.repeat(range(subjects), samples)
    time = stats.zscore(np.tile(range(samples), subjects))[:, None]
    levels, own = rng.normal(size=(2, subjects, columns))[:, labels]
    slopes = (levels if following else own) * (np.arange(columns) < among * columns)
    return levels + slopes * time + 0.7 * rng.normal(size=levels.shape), labels


@pytest.mark.parametrize(
    ("subjects", "samples", "q", "following", "among"),
    [
        (30, 8, 4, False, 1),
        (30, 8, 4, True, 1),
        (30, 8, 1, True, 1),
        (60, 2, 4, True, 1),
        (30, 8, 4, True, 0.1),
        (10, 6, 4, False, 0.1),
        (20, 5, 200, False, 0.2),
    ],
)
def test_courses_in_time_make_no_evidence(subjects, samples, q, following, among):
    X, labels = with_slopes(8000, subjects, samples, following, among, seed=0)
    Y, _ = with_slopes(q, subjects, samples, following, 1, seed=1)
    screening = xs.screen(X, Y, subjects=labels)
    assert np.mean(screening.pvalues < 0.002) < 0.004
    assert np.mean(screening.pvalues < 0.05) < 0.08
    assert np.mean(screening.pvalues[: int(among * 8000)] < 0.05) < 0.1
    assert len(screening.pairs) == 0


def test_a_few_courses_on_each_side_make_no_evidence():
    X, labels = with_slopes(4000, 30, 8, False, 0.1, seed=0)
    Y, _ = with_slopes(50, 30, 8, False, 0.1, seed=1)
    pvalues = xs.screen(X, Y[:, ::-1], subjects=labels).pvalues[:400]
    assert np.mean(pvalues < 0.05) < 0.08 and pvalues.min() > 1e-4


@pytest.mark.parametrize("shared_noise", [0, 3])
def test_one_response_with_long_courses_makes_no_evidence(shared_noise):
    X, labels = with_slopes(4000, 20, 20, False, 0.3, seed=0)
    Y, _ = with_slopes(10, 20, 20, False, 0.1, seed=1)
    Y += shared_noise * np.random.default_rng(2).normal(size=(len(Y), 1))
    pvalues = xs.screen(X, Y, subjects=labels).pvalues
    assert np.mean(pvalues[:1200] < 0.002) < 0.004
    assert stats.false_discovery_control(pvalues).min() > 0.05


@pytest.mark.parametrize(("following", "among"), [(True, 0.3), (True, 0.05), (False, 0.05)])
def test_subjects_who_happen_to_agree_in_their_courses_make_no_evidence(following, among):
    pvalues = []
    for seed in range(0, 40, 2):
        X, labels = with_slopes(1000, 20, 15, following, among, seed)
        Y, _ = with_slopes(10, 20, 15, following, 0.1, seed + 1)
        pvalues += list(xs.screen(X, Y, subjects=labels).pvalues[: int(among * 1000)])
    assert np.mean(np.less(pvalues, 0.002)) < 0.004 and min(pvalues) > 0.02 / len(pvalues)


def test_a_predictor_does_not_pay_for_the_courses_of_others():
    X, labels = with_slopes(200, 30, 12, False, 0.3, seed=0)
    Y, _ = with_slopes(8, 30, 12, False, 1, seed=1)
    Y[:, 0] += 0.7 * X[:, -1]
    beside, alone = (xs.screen(A, Y, subjects=labels).scores[-1] for A in (X, X[:, 60:]))
    assert beside > 0.7 * alone > 5


def test_a_link_is_found_beside_courses_in_time():
    X, labels = with_slopes(500, 30, 8, True, 0.5, seed=0)
    Y, _ = with_slopes(4, 30, 8, True, 1, seed=1)
    Y[:, :2] += X[:, [0, -1]] * [2, 0.8]
    pairs = xs.screen(X, Y, subjects=labels).links.pairs
    best = zip(pairs.predictors[:2], pairs.responses[:2], strict=True)
    assert sorted(best) == [(0, 0), (499, 1)] and len(pairs.predictors) <= 3


@given(st.lists(st.integers(1, 6), min_size=1, max_size=8), st.integers(1, 7))
def test_blocks_are_those_of_the_outer_product(sizes, width):
    rng = np.random.default_rng(0)
    codes = rng.permutation(np.repeat(range(len(sizes)), sizes))
    D, A = rng.normal(size=(len(codes), width)), rng.normal(size=(len(codes), 3))
    expected = [((D[codes == s].T @ A[codes == s]) ** 2).sum(axis=0) for s in range(len(sizes))]
    assert Subjects(codes).blocks(D).forms(A) == pytest.approx(np.array(expected))


def test_the_screen_is_as_strong_as_a_random_intercept_model():
    X, Y, subjects = repeated(np.tile(UNEVEN, 2), p=6, q=6)
    ours, theirs = [], []
    for x, y in zip(X.T, (Y + 0.25 * X).T, strict=True):
        ours.append(stats.norm.isf(xs.screen(x[:, None], y, subjects=subjects).pvalues[0] / 2))
        theirs.append(MixedLM(y, np.c_[x, np.ones(len(x))], subjects).fit().tvalues[0])
    assert np.mean(ours) == pytest.approx(np.mean(theirs), rel=0.05)


def test_a_diagnosis_gets_the_t_test_of_the_subjects_means():
    _, Y, subjects = repeated([5] * 12)
    y, sick = Y[:, 0] + subjects % 2, subjects % 2.0

    def of_means(values):
        return stats.ttest_ind(*values.reshape(6, 2, 5).mean(axis=2).T).pvalue

    screened = xs.screen(sick[:, None], y, subjects=subjects).pvalues[0]
    assert screened == pytest.approx(of_means(normal_scores(y[:, None])), rel=0.03)
    model = xs.ResponseSelector().fit(sick[:, None], y, subjects=subjects)
    assert model.pvalues_[0] == pytest.approx(of_means(y))


def test_pairs_of_samples_get_the_paired_t_test():
    _, Y, subjects = repeated([2] * 10)
    treated = np.arange(20) % 2.0
    y = Y[:, 0] + 0.8 * treated
    model = xs.ResponseSelector().fit(treated[:, None], y, subjects=subjects)
    assert model.pvalues_[0] == pytest.approx(stats.ttest_rel(y[1::2], y[::2]).pvalue)
    assert model.predict(treated[:, None]).mean() == pytest.approx(y.mean())
    scores = normal_scores(y[:, None])[:, 0]
    screened = xs.screen(treated[:, None], y, subjects=subjects).pvalues[0]
    assert screened == pytest.approx(stats.ttest_rel(scores[1::2], scores[::2]).pvalue, rel=0.05)


def test_estimates_are_those_of_a_random_intercept_model():
    X, Y, subjects = repeated(np.tile(UNEVEN, 3), p=2, q=2)
    Y += X @ [[0.4, 0.3], [0, 0.3]]
    Y[::5, 1] = np.nan
    analysis = xs.analyze(X, Y, subjects=subjects, bootstrap=60)
    for y, (_, ours) in zip(Y.T, analysis.coefficients.groupby("response"), strict=True):
        seen = ~np.isnan(y)
        theirs = MixedLM(y[seen], np.c_[X, np.ones(len(X))][seen], subjects[seen]).fit()
        assert ours["estimate"].to_numpy() == pytest.approx(theirs.params[:2], abs=0.01)
        assert ours["ols_std_error"].to_numpy() == pytest.approx(theirs.bse[:2], rel=0.03)
        assert ours["bootstrap_std_error"].to_numpy() == pytest.approx(theirs.bse[:2], rel=0.35)
    assert analysis.responses["between_subjects"].to_numpy() == pytest.approx(0.6, abs=0.12)
    assert analysis.record.subjects == 120


def test_an_outcome_that_was_measured_once_has_its_slope():
    X, _, subjects = repeated([4] * 60, p=1)
    means = X.reshape(60, 4).mean(axis=1)
    y = (means + np.random.default_rng(1).normal(size=60) / 2)[subjects]
    model = xs.ResponseSelector().fit(X, y, subjects=subjects)
    peer = OLS(y, np.c_[X, np.ones(240)]).fit(cov_type="cluster", cov_kwds={"groups": subjects})
    assert model.coef_[0, 0] == pytest.approx(peer.params[0])
    assert peer.bse[0] <= model.stderr_[0, 0] < 1.5 * peer.bse[0]


def test_slopes_and_spreads_of_subjects_make_no_dynamic_response():
    X, Y, subjects = repeated([6] * 40, p=4, q=400)
    time, sick = np.tile(np.arange(6) - 2.5, 40), subjects < 8
    slopes, extra = np.random.default_rng(1).normal(size=(2, 40, 400))[:, subjects]
    for x, noise in (time, 0.5 * slopes * time[:, None]), (sick, 2 * extra * sick[:, None]):
        model = xs.ResponseSelector().fit(np.c_[X, x], Y + noise, subjects=subjects)
        assert np.mean(model.pvalues_ < 0.02) < 0.04


def test_row_order_and_labels_do_not_matter():
    X, Y, subjects = repeated(UNEVEN)
    Y[:, 0] += X[:, 0]
    order = np.random.default_rng(1).permutation(len(Y))
    one = xs.analyze(X, Y, subjects=subjects, subsamples=3, n_jobs=1)
    other = xs.analyze(
        X[order], Y[order], subjects=[f"s{-x}" for x in subjects[order]], subsamples=3
    )
    for table in "predictors", "responses", "coefficients":
        pd.testing.assert_frame_equal(getattr(one, table), getattr(other, table), rtol=1e-6)


@given(st.lists(st.integers(1, 5), min_size=3, max_size=20), st.integers(0, 99))
def test_draws_keep_subjects_whole(sizes, seed):
    _, Y, subjects = repeated(sizes, p=1)
    draws = Resampler(Y, seed, groups=subjects)
    subsamples = [(x, np.setdiff1d(range(len(Y)), x)) for x in draws.subsamples(2, 0.6)]
    for one, other in [*draws.folds(3), draws.halves(), *subsamples]:
        assert sorted([*one, *other]) == [*range(len(Y))]
        assert not set(subjects[one]) & set(subjects[other])
    signs = next(draws.bootstrap(Y, 1)) / Y
    assert (pd.DataFrame(signs).groupby(subjects).nunique() == 1).all(axis=None)


@pytest.fixture
def tables():
    X, Y, subjects = repeated(UNEVEN, p=20)
    ids = pd.Index([f"s{i}" for i in range(len(Y))], name="sample")
    X, Y = pd.DataFrame(X, ids).add_prefix("g"), pd.DataFrame(Y, ids).add_prefix("y")
    return X, Y, pd.Series(subjects, ids), xs.screen(X, Y, subjects=subjects).pvalues


@pytest.mark.parametrize("name", ["Subject", "patient_id", "animal", "host_subject_id"])
@pytest.mark.parametrize("where", ["X", "Y", "covariates", "subjects"])
def test_a_column_of_subjects_is_found(tables, tmp_path, name, where):
    X, Y, subjects, expected = tables
    inputs = {"X": X, "Y": Y}
    inputs[where] = inputs.get(where, X[[]]).assign(**{name: subjects})[::-1]
    for role, table in inputs.items():
        table.to_csv(tmp_path / f"{role}.csv")
    screening = xs.screen(**{role: tmp_path / f"{role}.csv" for role in inputs})
    found = screening.to_frame().set_index("predictor")["p_value"][X.columns]
    assert found.to_numpy() == pytest.approx(expected)
    assert any(f"40 subjects (column {name!r})" in note for note in screening.notes)


@pytest.mark.parametrize("name", ["USUBJID", "PTID", "PATNO", "Patients", "indiv", "pt_id", "rat"])
@pytest.mark.parametrize("labels", ["whole", "fractions", "bytes"])
def test_subjects_are_found_under_any_name_anywhere(name, labels):
    X, Y, subjects = repeated(UNEVEN, p=600)
    X = pd.DataFrame(X).add_prefix("g")
    values = {"whole": subjects, "fractions": 101.01 + subjects / 50, "bytes": subjects.astype("S")}
    X.insert(300, name, values[labels])
    screening = xs.screen(X, pd.DataFrame(Y).assign(**{name: values[labels]}))
    assert np.array_equal(screening.study.grouping.subjects, subjects)
    assert screening.study.Y.shape == Y.shape and screening.selection.table.tested == 600
    assert not any("covariate" in note for note in screening.notes)


def test_an_index_or_a_dict_names_subjects(tables):
    X, Y, subjects, expected = tables
    index, mapping = pd.Index(subjects, name="subject"), subjects[::-1].to_dict()
    assert xs.screen(X.set_axis(index), Y.set_axis(index)).pvalues == pytest.approx(expected)
    assert xs.screen(X, Y, subjects=mapping).pvalues == pytest.approx(expected)
    assert xs.Screener().fit(X, Y, subjects=mapping).pvalues_ == pytest.approx(expected)


def test_labels_in_a_file_are_taken_as_written(tables, tmp_path):
    X, Y, subjects, expected = tables
    Y.assign(subject=[f"101.{x + 1}" for x in subjects]).to_csv(tmp_path / "Y.csv")
    assert xs.screen(X, tmp_path / "Y.csv").pvalues == pytest.approx(expected)


def test_measurements_and_counts_with_a_few_ties_are_no_subjects(tables):
    X, Y, _, _ = tables
    Y = Y.assign(donor=Y["y0"].round(2), Patients=(100 * Y["y1"]).round().abs() + 1000 * (X.g0 > 0))
    assert xs.screen(X, Y).study.grouping is None


@pytest.mark.parametrize("name", ["patients", "num_participants", "donor"])
def test_small_counts_and_rounded_measurements_are_no_subjects(tables, name):
    X, Y, _, _ = tables
    counts = np.random.default_rng(0).poisson(6, len(Y))
    Y = Y.assign(**{name: Y["y0"].round(1) if name == "donor" else counts})
    assert name in xs.screen(X, Y).study.response_names


def test_numbers_in_any_order_are_subjects_if_equally_frequent():
    X, Y, subjects = repeated([3] * 20, p=5)
    labels = np.random.default_rng(0).permutation(subjects)
    assert xs.screen(X, pd.DataFrame(Y).assign(patients=labels)).study.grouping is not None


def test_the_estimators_use_the_subjects_that_x_names(tables):
    X, Y, subjects, expected = tables
    with pytest.warns(xs.XysieveWarning, match="40 subjects"):
        found = xs.Screener().fit(X.assign(subject=subjects), Y).pvalues_
    assert found[:-1] == pytest.approx(expected, rel=0.2)
    X, Y = X.iloc[:, :2].set_index(subjects.rename("patient")), Y.to_numpy()
    with pytest.warns(xs.XysieveWarning, match="40 subjects"):
        found = xs.ResponseSelector().fit(X, Y).stderr_
    given, plain = (xs.ResponseSelector().fit(X, Y, subjects=x) for x in (X.index, "none"))
    np.testing.assert_array_equal(found, given.stderr_)
    assert not np.allclose(given.ols_stderr_, plain.ols_stderr_)


def test_other_columns_are_used_only_if_named(tables):
    X, Y, subjects, expected = tables
    plain, labels = xs.screen(X, Y).pvalues, "c" + subjects.astype(str)
    assert xs.screen(X, Y.assign(cage=labels), subjects="cage").pvalues == pytest.approx(expected)
    with pytest.warns(xs.XysieveWarning, match="set apart"):
        assert xs.screen(X, Y.assign(donor=labels), subjects="none").pvalues == pytest.approx(plain)
    assert xs.screen(X, Y.assign(patient=subjects % 2)).study.grouping is None
    assert xs.Screener().fit(X, Y, subjects=labels).pvalues_ == pytest.approx(expected)


def test_bad_subjects_are_refused(tables):
    X, Y, subjects, _ = tables
    for options, message in [
        ({"subjects": "cge"}, "no subject column 'cge'"),
        ({"subjects": 0 * subjects}, "all the same"),
        ({"subjects": X.iloc[:, :2]}, "one column of subjects"),
        ({"covariates": pd.DataFrame({"donor": subjects, "patient": subjects // 2})}, "different"),
        ({"subjects": subjects, "method": "mrcc2", "fdr": 0.1}, "use the default method"),
    ]:
        with pytest.raises(xs.InputError, match=message):
            xs.screen(X, Y, **options)
    assert xs.screen(X, Y, subjects=subjects, method="mrcc2").pvalues is None
