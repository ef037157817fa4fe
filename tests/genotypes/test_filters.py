"""Filters set predictors aside, keep X's positions, and do not touch the others' tests."""

import numpy as np
import pandas as pd
import pytest
from distributed import Client
from numpy.testing import assert_allclose, assert_array_equal

import xysieve as xs
from xysieve.core.errors import InputError
from xysieve.io.genotypes.bed import Bed
from xysieve.options import ResponsesOptions
from xysieve.pipeline.analyze import analyze_responses
from xysieve.screening.engine import sweep

FILTERS = [
    ({"maf": 0.2}, lambda X: (X.mean() / 2).between(0.2, 0.8)),
    ({"max_missing": 4 / 34}, lambda X: X.isna().sum() <= 4),
    ({"chromosomes": ["chr2", "3-22", "X"]}, lambda X: np.arange(60) >= 30),
    ({"predictors": ["rs40", "RS7", "rs20"]}, lambda X: X.columns.isin(["rs7", "rs20", "rs40"])),
    ({"maf": 0.3, "chromosomes": 1}, lambda X: (np.arange(60) < 30) & (X.mean() / 2 >= 0.3)),
]


@pytest.mark.parametrize(("options", "rule"), FILTERS)
def test_a_filter_gives_the_results_of_a_filtered_x(options, rule, bed, genotypes, traits):
    passed = np.flatnonzero(rule(genotypes[3:]))
    found = xs.screen(bed, traits[3:], fdr=0.2, **options)
    alone = xs.screen(genotypes.iloc[:, passed], traits[3:], fdr=0.2)
    assert len(found.scores) == 60
    for name in ("scores", "pvalues", "qvalues", "n_observed"):
        assert_allclose(getattr(found, name)[passed], getattr(alone, name), rtol=1e-6)
    assert_array_equal(found.selected, passed[alone.selected])
    assert_array_equal(found.selection.significant[passed], alone.selection.significant)
    aside = {name for names in found.set_aside_predictors.values() for name in names}
    assert aside >= set(genotypes.columns.delete(passed))


@pytest.mark.parametrize("reduce", ["screen", "pca", "lasso", "none"])
def test_no_stage_uses_what_was_set_aside(reduce, genotypes, traits):
    X = genotypes.to_numpy()[:, 10:50:3].copy()
    X[:, 2], X[:, 8] = genotypes["rs20"], genotypes["rs40"]
    X[:, 0] = traits["height"] > 1.9  # rare, and far from noise
    passed = np.flatnonzero(abs(np.nanmean(X, axis=0) - 1) <= 0.6)
    options = {"reduce": reduce, "iterate": True, "subsamples": 2}
    analysis, alone = (
        xs.analyze(X, traits, maf=0.2, **options),
        xs.analyze(X[:, passed], traits, **options),
    )
    assert 0 not in passed
    assert_allclose(analysis.predict(X), alone.predict(X[:, passed]))
    assert_allclose(analysis.responses["p_value"], alone.responses["p_value"])
    assert_allclose(analysis.validation.model_error, alone.validation.model_error)


def test_the_roles_alone_are_filtered_too(genotypes, traits):
    X = genotypes[["rs0", "rs20", "rs1", "rs40", "rs41"]]
    options = ResponsesOptions(maf=0.2, predictors=X.columns[:4])
    analysis = analyze_responses(X, traits, options)
    assert analysis.record.regressors == ["rs20", "rs40"]
    assert analysis.record.set_aside_predictors["rarer than maf"] == ["rs0", "rs1"]


def test_x_is_read_once_and_only_where_it_is_wanted(bed, traits, monkeypatch):
    read, original = [], Bed._read
    monkeypatch.setattr(Bed, "_read", lambda self, at: read.extend(at) or original(self, at))
    found = xs.screen(bed, traits, method="mrcc2", keep=1, maf=0.1, chromosomes="2")
    assert found.to_frame()["allele_frequency"].count() == 30
    assert read == [*range(30, 60), *found.selected]  # the last for its correlations


def test_predictors_from_a_file(bed, traits, write):
    for lines in (["rs3", "rs9", "rs1000"], ["rs3 rs9"], ['"id"', '"rs3"', '"rs9"']):
        found = xs.screen(bed, traits, predictors=write("ids.txt", *lines))
        assert sorted(found.selected) == [3, 9]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"maf": 0.5, "predictors": "rs1"}, "59 not among the predictors asked for, 1 rarer"),
        ({"predictors": ["rs1", "rs600"]}, "no predictor 'rs600'"),
        ({"predictors": []}, "must name at least one"),
        ({"predictors": "ids.txt"}, "cannot read ids.txt"),
        ({"predictors": "set.1.fam"}, "lists none of the predictors"),
        ({"chromosomes": ["1", "chrr2"]}, "no chromosome 'chrr2'"),
        ({"chromosomes": "X"}, "it has '1', '2'"),
    ],
)
def test_filters_that_cannot_be_meant_are_refused(options, message, bed, traits):
    with pytest.raises(InputError, match=message):
        xs.screen(bed, traits, **options)


def test_filters_need_what_they_judge(genotypes, traits):
    with pytest.raises(InputError, match="allele counts"):
        xs.screen(genotypes + 1, traits, maf=0.1)
    with pytest.raises(InputError, match="does not give any"):
        xs.screen(genotypes, traits, chromosomes=1)


def test_every_format_is_filtered_alike_on_a_cluster(
    genotypes, traits, write_bed, plink2, monkeypatch
):
    wide = pd.concat([genotypes] * 80, axis=1, ignore_index=True).add_prefix("rs")
    wide.iloc[::2] = wide.iloc[::2].replace(1, 2)
    bed = write_bed(wide, chromosomes=np.repeat(["1", "X"], 2400), sexes=np.resize([1, 2], 37))
    plink2("--bfile set.1 --make-pgen --export bcf --out out")
    plink2("--bfile set.1 --export bgen-1.2 --out out")
    expected = xs.screen(bed, traits, maf=0.2).to_frame()
    monkeypatch.setattr(sweep, "CLUSTER_BLOCK_CELLS", 1)
    with Client(
        n_workers=1,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        set_as_default=False,
    ) as client:
        for name in ("out.pgen", "out.bcf", "out.bgen"):
            found = xs.screen(name, traits, maf=0.2, scheduler=client)
            pd.testing.assert_frame_equal(found.to_frame(), expected)
