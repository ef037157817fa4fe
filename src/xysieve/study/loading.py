"""Loading a study: opening the inputs, matching their samples and dropping the unusable ones."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.arrays import Floats, Indices
from xysieve.core.errors import InputError, check_choice, listing
from xysieve.design.filters import Filters, Verdict
from xysieve.io.registry import is_file_name
from xysieve.io.stores import Dense, Selection, View, Widened, as_indices, compact, indexer, without
from xysieve.io.wanted import Wanted
from xysieve.options import DEFAULTS, KINSHIP_WORDS, ReadOptions, is_word
from xysieve.study.align.search import align_samples
from xysieve.study.cohort import Cohort, Input
from xysieve.study.covariates import Coding, Covariates
from xysieve.study.dependence.kinship import read_kinship
from xysieve.study.dependence.subjects import (
    as_table,
    find_subjects,
    grouping_of,
    pick_subjects,
    subject_column,
)
from xysieve.study.filtering import filters_of
from xysieve.study.gathering import added_up, genotyped_ids, tables_and_names
from xysieve.study.opening import open_axes
from xysieve.study.scaling import responses_of, with_scaled_predictors, with_scaled_responses
from xysieve.study.study import Study, Variables
from xysieve.study.table import Table
from xysieve.study.text_predictors import (
    Places,
    declared_orders,
    find_text_predictors,
    predictor_coding,
    read_text_predictors,
    warn_of_text,
    with_group_codes,
)
from xysieve.study.transforms import Transform


def load_study(
    X: Any,
    Y: Any,
    covariates: Any = None,
    *,
    missing: str = "allow",
    by: str | None = None,
    subjects: Any = "none",
    kinship: Any = None,
    options: ReadOptions = DEFAULTS,
) -> Study:
    """Read predictors, responses and covariates, and keep the samples that all of them have.

    The arguments are those of `analyze`. The annotation `by` is never taken for a sample. The cells
    of X are not looked at, unless they are text.
    """
    check_choice("missing", missing, ("allow", "error"))
    x_axes = open_axes(X, "X", options.x_samples, options, by=by)
    genotyped = genotyped_ids(x_axes)
    y_axes = open_axes(Y, "Y", options.y_samples, options, by, genotyped)
    if options.id_column and not any(a[0].grid.label(options.id_column) for a in (x_axes, y_axes)):
        raise InputError(f"neither X nor Y has the id column {options.id_column!r}")
    cohort = Cohort.of(align_samples(x_axes, y_axes, options.match_ids))
    only = options.only_samples
    cohort.check_samples(None if only is None else Wanted.of(only, options.encoding))
    tables, names = tables_and_names(covariates)
    for table in tables:
        axes = open_axes(table, "covariates", None, options, genotyped=genotyped)
        cohort.join(axes, x_axes, y_axes, options.match_ids)
    for name in names:
        cohort.pick(name)
    if is_word(subjects, "auto"):
        in_use = [*names, *(options.responses or ()), *(options.predictors or ())]
        cohort.group_by(find_subjects(cohort.tables, in_use))
    elif subjects is None or is_word(subjects, "none"):
        pass
    elif isinstance(subjects, str) and not is_file_name(subjects):
        cohort.group_by([pick_subjects(cohort.tables, subjects)])
    else:
        axes = open_axes(as_table(subjects), "subjects", None, options, genotyped=genotyped)
        cohort.group_by([cohort.matched(axes, x_axes, y_axes, options.match_ids, subject_column)])
    x, y = cohort.x, cohort.y
    y.variables = _response_positions(y.table, options.responses, cohort.covariates_in(y))
    text = _text_predictors(cohort, options)
    if text:
        levels = read_text_predictors(text, x.samples).values()
        cohort.keep(~np.any([*map(pd.isna, levels)], axis=0), "missing text predictor")
    columns = added_up([given.covariates() for given in cohort.covariates])
    responses = responses_of(y, options)
    kept = indexer(compact(np.flatnonzero(cohort.drop_incomplete(responses, columns, missing))))
    columns = {name: column[kept] for name, column in columns.items()}
    study = _assemble(cohort, responses[kept], columns, len(tables), text, options)
    if cohort.subjects:
        grouping = grouping_of(cohort.subjects[0], found=is_word(subjects, "auto"))
        study = replace(study, grouping=grouping)
    if kinship is not None and not is_word(kinship, *KINSHIP_WORDS):
        study = replace(study, kinship=read_kinship(kinship, cohort, options.encoding))
    study = with_scaled_predictors(study, cohort.covariates_in(x), options)
    study = with_scaled_responses(study, y, cohort.covariates_in(y), options)
    return _with_text_predictors(study, text, x.samples, options)


def _response_positions(
    table: Table, wanted: Sequence[str] | None, covariates: Indices
) -> Selection:
    if wanted is None:
        return without(table.feature_positions, covariates)
    variables = table.find(wanted, "response")
    if len(both := np.intersect1d(variables, covariates)):
        raise InputError(f"{listing(table.names[both])} cannot be both response and covariate")
    return variables


def _text_predictors(cohort: Cohort, options: ReadOptions) -> Places:
    x = cohort.x
    text = find_text_predictors(x.table, options.predictors, cohort.covariates_in(x))
    if not options.reference:
        return text
    numeric = Variables(x.table, without(x.variables, _places_in(x, text)))
    filters = _filters(cohort, numeric, text, options)
    return with_group_codes(text, x.table, _passing(numeric, filters), options.reference)


def _filters(cohort: Cohort, predictors: Variables, text: Places, options: ReadOptions) -> Filters:
    x = cohort.x
    other_uses = {
        Verdict.COVARIATE: x.among(cohort.covariates),
        Verdict.SUBJECTS: x.among(cohort.subjects),
    }
    return filters_of(predictors, x.samples, other_uses, options, coded=[*text])


def _places_in(x: Input, text: Places) -> Indices:
    return np.array([at.variable for at in text.values() if at.table is x.table], dtype=np.intp)


def _passing(predictors: Variables, filters: Filters) -> Indices:
    variables = as_indices(predictors.positions)
    return variables if filters.verdicts is None else variables[filters.verdicts == Verdict.PASSES]


def _numbers(x: Input, filters: Filters, options: ReadOptions) -> View:
    """Text is refused only in the columns that are used, as all are for the samples' sizes."""
    table = x.table
    is_relative = Transform(options.x_transform or "none").is_relative
    if table.grid.non_numbers and filters.verdicts is not None and not is_relative:
        used = table.non_numbers(x.samples, _passing(Variables(table, x.variables), filters))
        table = replace(table, axis=replace(table.axis, grid=replace(table.grid, non_numbers=used)))
    return table.source(x.samples, x.variables)


def _assemble(
    cohort: Cohort,
    Y: Floats,
    covariates: Covariates,
    tables: int,
    text: Places,
    options: ReadOptions,
) -> Study:
    """The study of the numeric predictors, on the scales of their tables."""
    x, y = cohort.x, cohort.y
    in_x, in_y = cohort.covariates_in(x), cohort.covariates_in(y)
    coded = _places_in(x, text)
    x.variables = compact(without(x.variables, coded))
    if options.predictors is None:
        warn_of_text(x.table, "X", np.append(in_x, coded))
    if options.responses is None:
        warn_of_text(y.table, "Y", in_y)
    coding, predictors = Coding.learn(covariates), Variables(x.table, x.variables)
    others = [side.reading(cohort.covariates_in(side)) for side in (y, *cohort.covariates[:tables])]
    x_reading = x.reading(np.append(in_x, coded))
    has_numbers = len(x.variables) or not text
    filters = _filters(cohort, predictors, text, options)
    return Study(
        X=_numbers(x, filters, options) if has_numbers else Dense(Y[:, :0]).source(),
        Y=np.ascontiguousarray(Y),
        predictors=predictors,
        responses=Variables(y.table, compact(y.variables)),
        readings=(replace(x_reading, variables=len(x.variables) + len(text)), *others),
        samples=cohort.ids,
        covariates=coding.encode(covariates) if coding.names else None,
        coding=coding,
        dropped_samples=cohort.dropped,
        with_codes=tuple(name for side in (y, *cohort.covariates) for name in side.with_codes),
        filters=filters,
    )


def _with_text_predictors(study: Study, text: Places, rows: Indices, options: ReadOptions) -> Study:
    """Add their columns after those of X. No filter stops them."""
    values = read_text_predictors(text, rows)
    coding = predictor_coding(values, declared_orders(text), options.reference)
    if not coding.names:
        return study
    verdicts = study.filters.verdicts
    filters = replace(
        study.filters,
        verdicts=None if verdicts is None else np.pad(verdicts, (0, len(coding.names))),
        genotypes=False,
        ploidy=None,
    )
    X = Widened(study.X, coding.encode(values)).source()
    return replace(study, X=X, predictors=replace(study.predictors, coding=coding), filters=filters)
