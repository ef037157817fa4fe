"""Reading the predictors and covariates that a fitted model needs, for new samples."""

import warnings
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.errors import InputError, XysieveWarning, counted, listing
from xysieve.io.names import make_unique
from xysieve.io.stores import Dense
from xysieve.options import DEFAULTS, LayoutOptions
from xysieve.study.align.search import Axes, align_samples
from xysieve.study.covariates import NO_CODING, Coding, covariate_positions, read_covariates
from xysieve.study.gathering import find_column, genotyped_ids, tables_and_names
from xysieve.study.infer.axes import likeliest_first
from xysieve.study.new_samples.alleles import (
    Alleles,
    alleles_in_name,
    alleles_of,
    counts_the_other,
)
from xysieve.study.new_samples.finding import DISPENSABLE, find_predictors
from xysieve.study.new_samples.trained import Scale, Trained, scale_sample
from xysieve.study.opening import open_axes
from xysieve.study.table import Table
from xysieve.study.transforms import Labelled, refuse_negatives

# Among fewer samples than this, a predictor may well be missing in all by chance.
_ENOUGH_SAMPLES = 5


class NewSamples(NamedTuple):
    """A gap is NaN."""

    ids: pd.Index
    predictors: Floats
    covariates: Floats  # coded


def load_new_samples(
    X: Any,
    covariates: Any,
    trained: Trained,
    coding: Coding = NO_CODING,
    options: LayoutOptions = DEFAULTS,
    influence: Floats | None = None,
) -> NewSamples:
    """The model's inputs as they were in training, on whichever axis the tables have them.

    `influence` is each predictor's share in the model. Without it, none can be spared.
    """
    axes = likeliest_first(open_axes(X, "X", options.x_samples, options))
    likeliest = {axis.along: axis for axis in reversed(axes)}  # of each orientation
    tables = [Table(axis) for axis in axes if axis is likeliest[axis.along]]
    table = max(tables, key=lambda table: _known_names(table, trained))
    alike = [axis for axis in axes if axis.along == table.axis.along]
    values = np.empty((len(table.axis.positions), len(trained.names)))
    shares = np.ones(len(trained.names)) if influence is None else influence
    numeric = trained.is_numeric
    values[:, numeric] = _predictors(table, trained.numeric(), shares[numeric])
    values[:, ~numeric] = _levels(table, trained)
    sides = [
        _paired(data, table, alike, options)
        for data in tables_and_names(covariates)[0]
        if coding.names
    ]
    return NewSamples(table.samples, values, _covariates(sides, coding, table, trained))


def _known_names(table: Table, trained: Trained) -> tuple[bool, int]:
    """Whether it names any of the model's variables, and how many match, default names too."""
    known = [*trained.names, *trained.landmarks, *trained.coding.levels]
    count = int(np.count_nonzero(table.names.isin(known)))
    return count > 0 and table.given_names is not None, count


def _predictors(table: Table, trained: Trained, influence: Floats) -> Floats:
    samples, name = table.axis.positions, table.grid.name
    variables = find_predictors(table, trained, influence)
    if not len(variables):
        return np.empty((len(samples), 0))
    present = variables >= 0
    values = np.full((len(samples), len(variables)), np.nan)
    if present.any():
        values[:, present] = _as_trained(table, variables[present], trained.only(present))
    lost: Any = np.isnan(values).all(axis=0)
    if empty := [*compress(trained.names, lost)]:
        problem = f"{name} has no value of {counted(len(empty), 'predictor')} that the model uses"
        if len(samples) >= _ENOUGH_SAMPLES and influence[lost].sum() > DISPENSABLE:
            raise InputError(f"{problem}: {listing(empty, 10)}")
        message = f"{problem}, so those of training stand in: {listing(empty, 10)}"
        warnings.warn(message, XysieveWarning, stacklevel=5)
    if not trained.transform.is_relative:  # which makes counts and shares alike
        _require_like_scales(Scale.of(values[:, scale_sample(len(variables))]), trained.scale, name)
    if trained.transform.kind == "none":
        return values
    return _transformed(values, table, variables, trained)


def _as_trained(table: Table, variables: Indices, trained: Trained) -> Floats:
    """The values of these variables, counting the model's alleles."""
    values = table.finite_values(table.axis.positions, variables, "predictor")
    if (flipped := _flipped(table, variables, trained)).any():
        if np.nanmax(abs(values[:, flipped] - 1), initial=0) > 1:
            raise InputError(
                f"{table.grid.name} counts other alleles than the model, and not from 0 to 2"
            )
        values[:, flipped] = 2 - values[:, flipped]
    return values


def _transformed(values: Floats, table: Table, variables: Indices, trained: Trained) -> Floats:
    """Each sample is transformed by itself, with the constants of training."""
    transform, name = trained.transform, table.grid.name
    data = Labelled(Dense(values).source(), name, table.samples, table.names[variables])
    refuse_negatives(data, transform.kind)
    if trained.sizing is not None:
        sizing = find_predictors(table, trained.sizing)
        source = Dense(table.values(table.axis.positions, sizing)).source()
        data = Labelled(source, name, table.samples, table.names[sizing])
    return transform.applied(transform.sizes(data), values)


def _levels(table: Table, trained: Trained) -> Floats:
    """The columns that the model uses of the text predictors."""
    used = [x for x in trained.names if x in trained.coding.names]
    sources = trained.coding.sources
    if not used:
        return np.empty((len(table.axis.positions), 0))
    coding = Coding({sources[x]: trained.coding.levels[sources[x]] for x in used}, ())
    coding, columns = coding.with_all_columns(), {}
    for name in coding.levels:
        _, holder, at = find_column(name, [table], "predictor")
        columns[name] = read_covariates(holder, table.axis.positions, {name: at}, coding)[name]
    return coding.encode(columns)[:, [*map(coding.names.index, used)]]


def _flipped(table: Table, variables: Indices, trained: Trained) -> Mask:
    """Which predictors count the other allele than in training. Other alleles are refused."""
    names = table.names[variables]
    new: list[Alleles] = alleles_of(table.annotations_of(variables))
    if new and trained.alleles is None:
        raise InputError("the model's alleles are in its predictors.tsv, which is lost or damaged")
    new = new or [*map(alleles_in_name, names, trained.names)]
    known = trained.alleles or [*map(alleles_in_name, trained.names, names)]
    flips = [*map(counts_the_other, new, known)]
    if odd := [k for k, flip in enumerate(flips) if flip is None]:
        here, there = ("/".join(x or "?" for x in side[odd[0]]) for side in (new, known))
        raise InputError(
            f"{table.grid.name} has other alleles than the model for {listing(names[odd])}: "
            f"{here} instead of {there}. Bring both to the same strand and alleles"
        )
    return np.array(flips)


def _require_like_scales(new: Scale | None, known: Scale | None, name: str) -> None:
    """Refuse counts for a model of shares, and the reverse. Allele counts and dosages are alike."""
    if new is None or known is None:
        return
    counts = new.whole and not known.whole and new.largest > 2 * max(known.largest, 1)
    percents = not known.whole and known.largest <= 1 and new.largest > 10
    shares = known.whole and not new.whole and new.largest <= 1 and known.largest > 10
    if counts or percents or shares:
        here, there = (
            f"{'whole numbers' if x.whole else 'fractions'} up to {x.largest:.3g}"
            for x in (new, known)
        )
        raise InputError(
            f"{name} holds {here}, and the model was trained on {there}: bring it to that scale, "
            "as by turning counts into shares"
        )


def _covariates(
    sides: list[tuple[Table, Indices]], coding: Coding, x: Table, trained: Trained
) -> Floats:
    """Each covariate comes from the tables that are given or, failing those, from X itself."""
    if not coding.names:
        return np.empty((len(x.samples), 0))
    held = [(table, rows, at) for table, rows in sides for at in covariate_positions(table)]
    names = make_unique(pd.Index([table.names[at] for table, _, at in held], dtype=object))
    if len(held) == len(coding.covariates) and all(t.given_names is None for t, _ in sides):
        names = pd.Index(coding.covariates)
    places = dict(zip(names, held, strict=True))
    columns: dict[str, Array] = {}
    sides = [*sides, (x, x.axis.positions)]
    needs = f"the model needs the covariates {listing(coding.covariates, 10)}"
    for name in coding.covariates:
        if name not in places:
            try:
                side, table, at = find_column(name, [table for table, _ in sides], "covariate")
            except InputError as error:
                raise InputError(f"{needs}, and {error}" if held else needs) from None
            if table is x and (name in trained.shadowed or x.names[at] != name):
                raise InputError(f"{needs}, and {x.names[at]!r} in {x.grid.name} is none of them")
            places[name] = table, sides[side][1], at
        table, rows, at = places[name]
        columns |= read_covariates(table, rows, {name: at}, coding)
    return coding.encode(columns)


def _paired(data: Any, x: Table, x_axes: Axes, options: LayoutOptions) -> tuple[Table, Indices]:
    """A table of covariates, and its row or column for each sample of X."""
    axes = open_axes(data, "covariates", None, options, genotyped=genotyped_ids(x_axes))
    pairing = align_samples(x_axes, axes, options.match_ids)
    places = pd.Index(pairing.first.positions[pairing.in_first]).get_indexer(x.axis.positions)
    if len(absent := x.samples[places < 0]):
        raise InputError(f"{axes[0].grid.name} lacks the samples {listing(absent)}")
    return Table(pairing.second, "c"), pairing.second.positions[pairing.in_second[places]]
