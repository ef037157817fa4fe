"""Predictors that are text. Each gets a 0/1 column for every level but its reference."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from xysieve.core.arrays import Indices
from xysieve.core.errors import InputError, XysieveWarning, listing
from xysieve.io.cells import as_text
from xysieve.io.names import fold
from xysieve.study.covariates import Coding, Covariates, is_text, read_covariates
from xysieve.study.gathering import column_beside
from xysieve.study.infer import plink
from xysieve.study.infer.labels import positions_of
from xysieve.study.infer.levels import level_key
from xysieve.study.table import Table

_MOST_CATEGORIES = 200  # of a table's text variables, so many are read unasked

Places = dict[str, tuple[Table, int]]  # by name, the table to read a variable from, and its place


def find_text_predictors(table: Table, wanted: Sequence[str] | None, covariates: Indices) -> Places:
    """Those that are asked for or, if X has no numbers, all its categories.

    Whatever else is asked for among the variables that were set apart is found here too.
    """
    if wanted is None:
        numeric_covariates = np.count_nonzero(~np.isin(covariates, table.set_apart))
        has_numbers = len(table.feature_positions) > numeric_covariates
        variables = [] if has_numbers else _categories(table, covariates)
        return {table.names[variable]: (table, variable) for variable in variables}
    others = np.union1d(table.set_apart, _declared_categories(table)).tolist()
    by_name = {name(table.names[x]): x for name in (fold, str) for x in others}
    places: Places = {}
    features = set(table.features[table.features.isin(wanted)])
    for name in wanted:
        variable = by_name.get(name, None if name in features else by_name.get(fold(name)))
        if variable is not None and variable in covariates:
            raise InputError(f"{name!r} cannot be both predictor and covariate")
        if variable is not None and (variable in table.set_apart or is_text(table, variable)):
            places[table.names[variable]] = table, variable
        elif name not in features and (beside := column_beside(name, table)):
            places[beside.names[0]] = beside, 0
    return places


def _categories(table: Table, in_use: Indices) -> list[int]:
    """The text variables that are not in use, and that sort the samples rather than name them."""
    samples = table.axis.positions
    declared = np.intersect1d(_declared_categories(table), table.set_apart)
    variables = np.union1d(table.text_variables, declared)
    unused = np.setdiff1d(variables, in_use)[:_MOST_CATEGORIES].tolist()
    return [x for x in unused if table.text(x)[samples].nunique() <= 0.8 * len(samples)]


def _declared_categories(table: Table) -> Indices:
    return positions_of(x for x in table.grid.labels if x.categorical and not table.axis.flipped)


def warn_of_text(table: Table, role: str, in_use: Indices) -> None:
    """Categories were perhaps meant as variables. A file of responses may hold anything."""
    if role == "Y" and (table.grid.is_file or table.axis.flipped):
        return
    if not len(table.text_variables):
        return
    declared = table.grid.apart[not table.axis.flipped]  # as no data, by the table's own format
    declared = np.append(declared, plink.family(table.grid))
    if len(names := table.names[_categories(table, np.append(in_use, declared))]):
        advice = ": to test them, name them in --predictors (predictors in Python)" * (role == "X")
        message = f"{role} has text columns, which are set apart: {listing(names)}{advice}"
        warnings.warn(message, XysieveWarning, stacklevel=5)


def read_text_predictors(places: Places, samples: Indices) -> Covariates:
    return {
        name: read_covariates(table, samples, {name: variable})[name]
        for name, (table, variable) in places.items()
    }


def declared_orders(places: Places) -> dict[str, list[str]]:
    """The order of the levels, for the predictors that pandas holds as categorical."""
    labels = {name: table.grid.label_at(at) for name, (table, at) in places.items()}
    return {
        name: [*map(as_text, label.values.categories)]
        for name, label in labels.items()
        if label is not None and isinstance(label.values, pd.CategoricalIndex)
    }


def predictor_coding(
    values: Covariates, orders: dict[str, list[str]], references: Sequence[str] | None
) -> Coding:
    """Each predictor's levels, with its reference first."""
    coding = Coding.of(values, "predictor")
    levels = {name: found for name, found in coding.levels.items() if found is not None}
    for name, found in levels.items():
        if len(found) < 2:
            raise InputError(f"the predictor {name!r} is {listing(found)} in every sample")
        if name in orders:
            levels[name] = tuple(level for level in orders[name] if level in found) or found
    for reference in references or ():
        name, first = _reference(reference, levels)
        levels[name] = (first, *(level for level in levels[name] if level != first))
    return replace(coding, levels=coding.levels | levels).with_all_columns()


def _reference(given: str, levels: dict[str, tuple[str, ...]]) -> tuple[str, str]:
    """The predictor and the level that ``diet=chow``, or ``chow`` alone, means."""
    owner, _, wanted = given.partition("=")
    found = [
        (name, level)
        for name in levels
        for level in levels[name]
        if level_key(level) == level_key(wanted if fold(owner) == fold(name) else given)
    ]
    if len(found) != 1:
        choices = [f"{name}={level}" for name in levels for level in levels[name]]
        known = f"choose from {listing(choices, 12)}" if choices else "no predictor is text"
        raise InputError(f"the reference {given!r} is not the level of one predictor: {known}")
    return found[0]
