"""Predictors with levels. Each gets a 0/1 column for every level but its reference."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from xysieve.core.arrays import Array, Indices
from xysieve.core.errors import InputError, XysieveWarning, listing
from xysieve.io.cells import as_text
from xysieve.io.names import fold
from xysieve.io.stores import without
from xysieve.study.covariates import Coding, Covariates, is_text, read_covariates
from xysieve.study.gathering import column_beside
from xysieve.study.infer import plink
from xysieve.study.infer.labels import positions_of
from xysieve.study.infer.levels import by_amount, level_key, plain_code
from xysieve.study.table import Table

_MOST_CATEGORIES = 200  # of a table's text variables, so many are read unasked
_MOST_DISTINCT = 0.8  # as a share of the samples, the values of a variable that groups them
_MOST_CHOICES = 12  # of levels, in a message


class Place(NamedTuple):
    """Where a predictor is read that is no plain column of X."""

    table: Table
    variable: int
    has_levels: bool = True  # what is set apart, or stands beside X, may be a number


Places = dict[str, Place]  # by name


def find_text_predictors(table: Table, wanted: Sequence[str] | None, covariates: Indices) -> Places:
    """Those that are asked for, with whatever else is among the variables that were set apart.

    Unasked, the categoricals of numbers are used and, if X has no other numbers, all categories.
    """
    if wanted is None:
        numeric = without(table.feature_positions, covariates)
        variables = _grouping(table, [x for x in _categoricals(table) if x in numeric])
        if len(variables) == len(numeric):
            variables = sorted([*variables, *_grouping(table, _text(table, covariates))])
        return {table.names[variable]: Place(table, variable) for variable in variables}
    # Strings that repeat are levels too, unless they are numbers with mistakes among them.
    strings = _declared_categories(table)
    sound = np.setdiff1d(strings, table.non_numbers(table.axis.positions, strings).faults().columns)
    others = sorted({*table.set_apart.tolist(), *sound.tolist(), *_categoricals(table)})
    by_name = {name(table.names[x]): x for name in (fold, str) for x in others}
    places: Places = {}
    features = set(table.features[table.features.isin(wanted)])
    for name in wanted:
        variable = by_name.get(name, None if name in features else by_name.get(fold(name)))
        if variable is not None and variable in covariates:
            raise InputError(f"{name!r} cannot be both predictor and covariate")
        if variable is not None:
            places[table.names[variable]] = Place(table, variable, is_text(table, variable))
        elif name not in features and (beside := column_beside(name, table)):
            places[beside.names[0]] = Place(beside, 0, is_text(beside, 0))
    return places


def with_group_codes(
    places: Places, table: Table, numeric: Indices, references: Sequence[str]
) -> Places:
    """Add those of the `numeric` predictors that a reference names, or is a value of."""
    known = {name: place._replace(has_levels=True) for name, place in places.items()}
    text = {name: _found_levels(place) for name, place in places.items() if place.has_levels}
    names, places = table.names[numeric], dict(places)
    for given in references:
        if _meant(given, text):
            continue
        if "=" in given:
            sought = numeric[names.map(fold) == fold(given.partition("=")[0])].tolist()
        else:
            sought = _grouping(table, numeric.tolist()) if len(numeric) <= _MOST_CATEGORIES else []
        known |= {table.names[x]: Place(table, x) for x in sought}
        name, _ = _reference(given, {name: _found_levels(x) for name, x in known.items()})
        places[name] = known[name]
    return places


def _found_levels(place: Place) -> tuple[str, ...]:
    cells = _read("", place, place.table.axis.positions)
    return by_amount(sorted(set(cells) - {None}))


def _text(table: Table, in_use: Indices) -> list[int]:
    """The text variables that are not in use, and that do not name the samples."""
    samples = table.axis.positions
    declared = np.intersect1d(_declared_categories(table), table.set_apart)
    variables = np.union1d(table.text_variables, declared)
    unused = np.setdiff1d(variables, in_use)[:_MOST_CATEGORIES].tolist()
    return [x for x in unused if table.text(x)[samples].nunique() <= _MOST_DISTINCT * len(samples)]


def _grouping(table: Table, variables: list[int]) -> list[int]:
    """Those that sort the samples into groups."""
    samples = table.axis.positions
    counts = {x: len({*table.text(x)[samples]} - {""}) for x in variables}
    return [x for x, count in counts.items() if 1 < count <= _MOST_DISTINCT * len(samples)]


def _categoricals(table: Table) -> list[int]:
    """The variables that pandas holds as such."""
    labels = () if table.axis.flipped else table.grid.labels
    return list(
        positions_of(x for x in labels if isinstance(x.values, pd.CategoricalIndex)).tolist()
    )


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
    if len(names := table.names[_text(table, np.append(in_use, declared))]):
        advice = ": to test them, name them in --predictors (predictors in Python)" * (role == "X")
        message = f"{role} has text columns, which are set apart: {listing(names)}{advice}"
        warnings.warn(message, XysieveWarning, stacklevel=5)


def read_text_predictors(places: Places, samples: Indices) -> Covariates:
    return {name: _read(name, place, samples) for name, place in places.items()}


def _read(name: str, place: Place, samples: Indices) -> Array:
    coding = Coding({name: () if place.has_levels else None}, ())
    cells = read_covariates(place.table, samples, {name: place.variable}, coding)[name]
    return np.array([x and plain_code(x) for x in cells], object) if place.has_levels else cells


def declared_orders(places: Places) -> dict[str, list[str]]:
    """The order of the levels, for the predictors that pandas holds as categorical."""
    labels = {name: table.grid.label_at(at) for name, (table, at, _) in places.items()}
    return {
        name: [plain_code(as_text(x)) for x in label.values.categories]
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
        declared = tuple(level for level in orders.get(name, ()) if level in found)
        levels[name] = declared or by_amount(found)
    for reference in references or ():
        name, first = _reference(reference, levels)
        levels[name] = (first, *(level for level in levels[name] if level != first))
    return replace(coding, levels=coding.levels | levels).with_all_columns()


def _meant(given: str, levels: dict[str, tuple[str, ...]]) -> list[tuple[str, str]]:
    """The predictors and the levels that ``diet=chow``, or ``chow`` alone, may mean."""
    owner, _, wanted = given.partition("=")
    return [
        (name, level)
        for name in levels
        for level in levels[name]
        if level_key(level) == level_key(wanted if fold(owner) == fold(name) else given)
    ]


def _reference(given: str, levels: dict[str, tuple[str, ...]]) -> tuple[str, str]:
    if len(found := _meant(given, levels)) == 1:
        return found[0]
    owners = [name for name in levels if fold(name) == fold(given.partition("=")[0])]
    few = [name for name in levels if len(levels[name]) <= _MOST_CHOICES]
    choices = [*map("=".join, found or ((x, y) for x in owners or few for y in levels[x]))]
    advice = "write it as in group=1, for a column in --predictors (predictors in Python)"
    raise InputError(
        f"the reference {given!r} is not the level of one predictor: "
        + (f"choose from {listing(choices, _MOST_CHOICES)}, or " if choices else "")
        + advice
    )
