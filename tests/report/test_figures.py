"""What the figures draw, and the points that are kept for them."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pandas.testing import assert_frame_equal

import xysieve as xs

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")


def axes():
    return Figure((7.5, 4), layout="constrained").subplots()


def drawn(ax):
    """Each labelled line's x and y."""
    return {line.get_label(): np.array(line.get_data(), float) for line in ax.lines}


@pytest.mark.parametrize("name", sorted({*xs.plot.__all__} - {"groups"}))
def test_figures_take_and_return_axes(analyses, name, odd_names):
    ax = axes()
    assert getattr(xs.plot, name)(analyses["signal"], ax) is ax
    ax.figure.draw_without_rendering()
    if name in ("correlations", "roles", "signals", "r_squared"):
        assert {label.get_text() for label in ax.get_xticklabels()} == {*odd_names}


def test_a_screen_without_pvalues_shows_its_scores():
    screening = xs.screen(*xs.datasets.simulate_screening(1)[:2], method="mrcc2")
    heights = np.hstack([*drawn(xs.plot.scores(screening, axes())).values()])[1]
    assert sorted(heights) == sorted(screening.scores)


@pytest.mark.parametrize("method", ["omnibus", "mrcc2", "mcc"])
def test_on_sparse_counts_just_the_hits_lie_above_the_cut(method):
    rng = np.random.default_rng(0)
    X = rng.poisson(rng.lognormal(-2, 2, 300), (60, 300)).astype(float)
    X[:, 0], X[:, 1:20] = rng.normal(size=60), 0
    Y = rng.poisson(np.exp(rng.normal(-2, 1.5, (60, 5)))) + np.outer(X[:, 0], [1, 0, 0, 0, 0])
    screening = xs.screen(X, Y, method=method, pvalues=True, x_transform="none")
    lines, table = drawn(xs.plot.scores(screening, axes())), screening.to_frame()
    tested = table[table["note"] == ""]
    cut = lines.pop("The cut")[1, 0]
    ranks, heights = np.hstack([*lines.values()])
    assert cut == pytest.approx(np.log10(len(tested) / 0.05))
    assert sorted(ranks) == tested["rank"].tolist()
    assert sorted(ranks[heights > cut]) == table["rank"][table["significant"]].tolist() != []
    assert drawn(xs.plot.qq(screening, axes()))["Predictors"].shape[1] == len(tested) <= 281


@pytest.fixture(scope="module")
def genetic():
    """Each of two causal variants has copies beside it. One has a copy on another chromosome."""
    rng = np.random.default_rng(0)
    G = rng.binomial(2, 0.3, (300, 250)).astype(float)
    G[:, 12] = np.repeat([0, 1, 2], [240, 57, 3])
    for causal, copy in [(12, 11), (12, 15), (12, 200), (33, 34)]:
        G[:, copy] = np.where(rng.random(300) < 0.1, 0, G[:, causal])
    Y = pd.DataFrame(rng.normal(size=(300, 2)) + 2 * G[:, [12, 33]], columns=["ldl", "hdl"])
    X = pd.DataFrame(G.T, [f"rs{k}" for k in range(250)]).add_prefix("s")
    chromosomes = np.repeat([*map(str, range(1, 23)), "X", "Y", "MT"], 10)
    sizes = np.repeat([*np.linspace(25e6, 5e6, 24).round(), 1600], 10)
    X = X.assign(chromosome=chromosomes, position=sizes * (np.arange(250) % 10))
    return X, Y, xs.analyze(X, Y.set_axis(X.columns[:300]))


def test_a_locus_spans_its_members_on_the_leads_chromosome(genetic):
    X, _, analysis = genetic
    signals = analysis.signals.set_index("predictor")
    assert signals["members"].to_dict() == {"rs12": 4, "rs33": 2}
    for lead, ends in {"rs12": ["rs11", "rs15"], "rs33": ["rs33", "rs34"]}.items():
        assert signals.loc[lead, ["span_start", "span_end"]].tolist() == [*X["position"][ends]]


def test_a_manhattan_plot_labels_every_chromosome_and_lead(genetic):
    X, _, analysis = genetic
    ax = xs.plot.scores(analysis, axes())
    ax.figure.draw_without_rendering()
    labels = ax.get_xticklabels()
    assert [label.get_text() for label in labels] == [*X["chromosome"].unique()]
    assert not any(a.overlaps(b) for a, b in pairwise(x.get_window_extent() for x in labels))
    nearest = {x.get_text(): np.abs(ax.get_xticks() - x.xy[0]).argmin() + 1 for x in ax.texts}
    assert nearest == {"rs12": 2, "rs33": 4}


def test_scaffolds_by_the_hundred_still_fit(genetic):
    analysis = genetic[2]
    predictors = analysis.predictors.assign(chromosome=[f"scaffold{k}" for k in range(250)])
    ax = xs.plot.scores(replace(analysis, predictors=predictors), axes())
    assert 30 < len(ax.get_xticks()) < 60


def test_long_scaffold_names_leave_room_for_the_plot(genetic):
    analysis = genetic[2]
    names = [f"Super-Scaffold_{k % 12:06}_arrow_ctg1_pilon" for k in range(250)]
    ax = xs.plot.scores(
        replace(analysis, predictors=analysis.predictors.assign(chromosome=names)), axes()
    )
    ax.figure.draw_without_rendering()
    assert len({label.get_text() for label in ax.get_xticklabels()}) == 12
    assert ax.get_position().height > 0.45


def test_a_hit_without_a_position_is_drawn_and_named(genetic):
    analysis = genetic[2]
    table = analysis.predictors
    table = table.assign(position=table["position"].mask(table["predictor"] == "rs33"))
    ax = xs.plot.scores(replace(analysis, predictors=table), axes())
    labels = [label.get_text() for label in ax.get_xticklabels()]
    under = {x.get_text(): labels[np.abs(ax.get_xticks() - x.xy[0]).argmin()] for x in ax.texts}
    assert under == {"rs12": "2", "rs33": "?"}


def test_genotypes_are_kept_only_as_means_of_five_or_more(genetic):
    X, Y, analysis = genetic
    points = analysis.points.query("predictor == 'rs12' and response == 'ldl'")
    groups = Y["ldl"].groupby(X.loc["rs12"].iloc[:300].to_numpy(float))
    assert points["samples"].tolist() == [240, 57, 3]
    np.testing.assert_allclose(points["y"], [*groups.mean().iloc[:2], np.nan])
    np.testing.assert_allclose(points["y_std_error"], [*groups.sem().iloc[:2], np.nan])
    assert len(analysis.points) <= 18


def test_dosages_in_a_plain_table_are_summarised_and_shares_are_not():
    rng = np.random.default_rng(0)
    dosages = np.clip(rng.binomial(2, 0.4, 100) + rng.normal(0, 0.1, 100), 0, 2)
    X = pd.DataFrame({"dosage": dosages, "share": rng.beta(0.2, 0.2, 100)})
    points = xs.analyze(X, X + 0.3 * rng.normal(size=X.shape)).points
    sizes = points.groupby(["predictor", "response"]).size()
    assert (sizes["dosage", "dosage"], sizes["share", "share"]) == (3, 100)


def test_points_are_few_and_tell_nothing_of_the_samples_order():
    rng = np.random.default_rng(0)
    X, Z, order = rng.normal(size=(900, 8)), rng.normal(size=(900, 1)), rng.permutation(900)
    Y = X + 5 * Z + 0.1 * rng.normal(size=X.shape)
    X[:50, 0] = Y[40:90, 0] = np.nan
    points = xs.analyze(X, Y, covariates=Z).points
    assert_frame_equal(xs.analyze(X[order], Y[order], covariates=Z[order]).points, points)
    pairs = points.groupby(["predictor", "response"])
    assert pairs.size().tolist() == [400] * 6
    assert all(pair["x"].corr(pair["y"]) > 0.95 for _, pair in pairs)  # 0.2 but for the covariate


def test_skewed_values_get_a_logarithmic_axis():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 1))
    y = np.exp(2 * x + rng.normal(size=x.shape)) * (x > -1)
    ax = xs.plot.pair(analysis := xs.analyze(x, y), axes())
    assert (ax.get_xscale(), ax.get_yscale()) == ("linear", "log")
    np.testing.assert_allclose(
        sorted(analysis.points["y"]), sorted(np.maximum(y, y[y > 0].min() / 2)[:, 0])
    )
    with pytest.raises(xs.InputError, match="1 pair"):
        xs.plot.pair(analysis, axes(), which=1)


def test_an_experiments_best_pairs_are_its_largest_changes():
    """The groups overlap in none of the genes, so ranks cannot tell one from another."""
    strain = pd.DataFrame({"strain": ["wild", "mutant"] * 20})
    changes = np.outer([0, 1] * 20, np.arange(10, 70, 5) ** 2)
    Y = pd.DataFrame(changes + np.random.default_rng(0).normal(size=(40, 1))).add_prefix("gene")
    Y += 0.1 * np.random.default_rng(1).normal(size=Y.shape)
    analysis = xs.analyze(strain, Y)
    assert analysis.pairs["correlation"].round(4).nunique() == 1
    assert [*analysis.points["response"].unique()] == [f"gene{k}" for k in range(11, 5, -1)]


@pytest.mark.parametrize(("n", "least"), [(100, -1), (100, 1), (28, 0)])
def test_calls_are_summarised_in_any_coding_and_in_few_people(n, least):
    rng = np.random.default_rng(0)
    G = rng.binomial(2, 0.5, (n, 40)) + least
    points = xs.analyze(G, 5 * G[:, :1] + rng.normal(size=(n, 1))).points.query("predictor == 'x0'")
    assert points["x"].tolist() == [least, least + 1, least + 2]
    assert points["samples"].sum() == n


def test_ratios_near_one_are_no_dosages():
    rng = np.random.default_rng(0)
    x = rng.normal(1, 0.1, (100, 1))
    points = xs.analyze(x, 20 * x + rng.normal(size=x.shape)).points
    np.testing.assert_allclose(points["x"], np.sort(x[:, 0]))


def test_responses_that_are_genotypes_leave_no_points(genetic):
    X, Y, _ = genetic
    variants = X.loc[["rs12", "rs33"]].assign(counted_allele="A", other_allele="G")
    analysis = xs.analyze(Y.set_axis(X.columns[:300]), variants)
    assert len(analysis.pairs) >= 2 and analysis.points.empty
    calls = variants.iloc[:, :300].to_numpy(float).T
    calls[:5] = -9
    with_binary = np.column_stack([calls[:, 0] > 0, calls])
    among_variants, beside_one = (xs.analyze(Y.to_numpy(), with_binary[:, :q]) for q in (3, 2))
    assert {*among_variants.pairs["response"]} == {"y0", "y1", "y2"}
    assert among_variants.points.empty and {*beside_one.points["response"]} == {"y0"}


def test_rare_variants_leave_no_points_and_a_trait_beside_them_does():
    rng = np.random.default_rng(0)
    X, trait = rng.normal(size=(200, 5)), rng.normal(size=200)
    carriers = rng.random((200, 30)) < 0.05
    X[:, :2] += 4 * np.column_stack([carriers[:, 0], trait])
    analysis = xs.analyze(X, np.column_stack([trait, carriers]))
    assert {*analysis.pairs["response"]} >= {"y0", "y1"}
    assert {*analysis.points["response"]} == {"y0"}


def test_shares_keep_their_points_beside_taxa_that_are_absent():
    rng = np.random.default_rng(0)
    shares = np.hstack([rng.dirichlet(np.ones(30), 100), np.zeros((100, 12))])
    X = shares[:, :2] + 0.01 * rng.normal(size=(100, 2))
    assert {*xs.analyze(X, shares).points["response"]} >= {"y0", "y1"}


def test_the_clearest_coefficients_have_the_least_p_values(analyses):
    """With few degrees of freedom, many standard errors can be little evidence."""
    table = analyses["signal"].coefficients.head(3)
    table = table.assign(predictor=[*"abc"], estimate=[6, 4, 5], std_error=1.0)
    table = table.assign(p_value=[0.1, 1e-4, 1e-4])
    ax = xs.plot.coefficients(replace(analyses["signal"], coefficients=table), axes())
    assert [label.get_text()[0] for label in ax.get_yticklabels()] == [*"cba"]
