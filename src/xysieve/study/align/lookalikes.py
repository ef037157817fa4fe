"""Stopping at shared "samples" that are none, as when one unknown program wrote both tables.

Its annotations then match by name. They would weigh on every correlation as extreme samples do.
"""

import re
import warnings
from collections import Counter, defaultdict

import numpy as np
import pandas as pd

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.errors import InputError, listing
from xysieve.study.align.refusals import ONLY_SAMPLES
from xysieve.study.infer.axes import Axis, Trust
from xysieve.study.infer.tools import plain_names, tool_of
from xysieve.study.infer.vocabulary import (
    BLANK,
    PROPERTY,
    QUANTITY,
    SHORT_PROPERTY,
    UNNUMBERED_SAMPLE,
    WITH_DIGIT,
    fitting,
)
from xysieve.study.table import Table

_FEATURES = 200  # of each table, evenly spaced, are looked at
_FEWEST_USUAL = 4
_FIRST_ROWS = 30  # of a frame, which show whether they are a tool's annotations
# How far a sample's values must lie from the others', in the median feature. The unit is the
# distance within which four fifths of the samples lie, and an ordinary sample has about 0.5.
_FAR_IF_NAMED_OTHERWISE, _FAR_AS_A_BLOCK, _FAR = 2, 3, 5

Side = tuple[Table, Indices]  # a table, and its rows or columns for the shared samples


def refuse_lookalikes(x: Side, y: Side) -> None:
    """Refuse shared ids that repeat in blocks, or that are unlike the rest in both tables."""
    tables = x[0], y[0]
    if any(table.axis.trust is Trust.NUMBERING for table in tables):
        return
    declared = any(table.grid.typed and not table.axis.flipped for table in tables)
    # The rows of a frame are its samples, unless it is a tool's table that was turned whole.
    turned = declared and all(_is_header_of_a_tool(table.axis) for table in tables)
    if declared and not turned:
        return
    ids, both = x[0].axis.text[x[1]], " and ".join(table.grid.name for table in tables)
    in_columns = turned or all(table.axis.flipped for table in tables)
    if in_columns and (blocks := _named_blocks(ids) or _unlike_blocks(ids, x, y)):
        raise InputError(
            f"{both} hold each sample in several blocks, as in {listing(blocks, 10)}: choose one "
            f"with {ONLY_SAMPLES} and a pattern, in which * stands for any text"
        )
    properties = _name_properties(ids)
    usual = _usually_named(ids) & ~properties
    if usual.sum() < _FEWEST_USUAL or (usual.all() and not in_columns):
        return
    limits = np.where(usual, _FAR if in_columns else np.inf, _FAR_IF_NAMED_OTHERWISE)
    unlike = _unlike(_glance(*x), usual, limits) & _unlike(_glance(*y), usual, limits)
    unlike |= properties | (fitting(ids, SHORT_PROPERTY) & ~usual)
    if unlike.any() or (in_columns and _words_around_numbers(ids)):
        raise InputError(
            f"{both} share {listing(ids[unlike | ~usual], 20)}, which are unlike the other samples "
            f"and may be annotations or blanks: name the samples with {ONLY_SAMPLES}, as in "
            f"{listing(ids[usual & ~unlike], 2)}, or by a pattern; '*' keeps all"
        )


def _is_header_of_a_tool(axis: Axis) -> bool:
    first = axis.values[:_FIRST_ROWS]
    return first.inferred_type == "string" and tool_of(first) is not None


def _named_blocks(ids: pd.Index) -> list[str]:
    """One sample's ids, if there is one for each of several quantities: "Area s1", "Height s1".

    Ids such as "treated 1" and "control 1" name no quantities, and are samples of their own.
    """
    forms = defaultdict(list)
    for id_, name in zip(ids, plain_names(ids), strict=True):
        forms[" ".join(word for word in name.split() if not QUANTITY.fullmatch(word))].append(id_)
    repeated = [same for rest, same in forms.items() if rest and len(same) > 1]
    return repeated[0] if len(repeated) >= _FEWEST_USUAL - 1 else []


def _unlike_blocks(ids: pd.Index, x: Side, y: Side) -> list[str]:
    """One sample's ids, if the same numbers recur under other words, with values far apart."""
    words = [name.split() for name in plain_names(ids)]
    numbers, blocks = (
        pd.Index([" ".join(w for w in name if bool(WITH_DIGIT.match(w)) is side) for name in words])
        for side in (True, False)
    )
    repeated = numbers.duplicated(keep=False) & (numbers != "")
    first = repeated & (blocks == blocks[np.argmax(repeated)])
    if first.sum() < _FEWEST_USUAL or not (others := repeated & ~first).any():
        return []
    limits = np.full(len(ids), _FAR_AS_A_BLOCK)
    unlike = _unlike(_glance(*x), first, limits) & _unlike(_glance(*y), first, limits)
    is_far = pd.Series(unlike[others]).groupby(blocks[others]).sum() > first.sum() / 2
    return list(ids[numbers == numbers[np.argmax(first)]]) if is_far.any() else []


def _words_around_numbers(ids: pd.Index) -> bool:
    """Whether several names stand before or after samples that differ only in their numbers."""
    numbered = np.flatnonzero(fitting(ids, WITH_DIGIT))
    if len(numbered) < _FEWEST_USUAL or np.ptp(numbered) >= len(numbered):
        return False
    are_alike = len({re.sub(r"\d+", "0", id_) for id_ in ids[numbered]}) <= len(numbered) / 3
    words = [id_ for id_ in ids.delete(numbered) if not UNNUMBERED_SAMPLE.fullmatch(id_)]
    return are_alike and len(words) > 1


def _name_properties(ids: pd.Index) -> Mask:
    """Which ids have a word such as "mass", unless they are most, or replicates: mass 1, mass 2."""
    if not (found := fitting(ids, PROPERTY)).any() or found.mean() > 0.5:
        return np.zeros(len(ids), dtype=bool)
    return found & ~ids.str.replace(r"\d+", "0", regex=True).duplicated(keep=False)


def _usually_named(ids: pd.Index) -> Mask:
    """The numbered samples or, if there are too few, the ids with the commonest word at an end."""
    numbered = fitting(ids, WITH_DIGIT) & ~fitting(ids, BLANK)
    if numbered.sum() >= _FEWEST_USUAL:
        return numbered
    ends = [re.split(r"[\W_]+", id_) for id_ in ids]
    word, count = Counter(x for words in ends for x in {words[0], words[-1]}).most_common(1)[0]
    return np.array([3 * count < len(ids) or word in (words[0], words[-1]) for words in ends])


def _glance(table: Table, samples: Indices) -> Floats:
    features = table.feature_positions
    some = np.asarray(features[:: len(features) // _FEATURES + 1])
    return table.values(samples, some)


def _unlike(values: Floats, usual: Mask, limits: Floats) -> Mask:
    """The samples whose values are far from the usual ones, or of another kind."""
    with warnings.catch_warnings(action="ignore"):  # of features and samples without values
        # Measurements that cannot be negative are compared by their logarithms.
        unit = np.nanmedian(np.abs(values[usual]), axis=0)
        unit = np.where(unit > 0, unit, 1) / (1 if (values[usual] < 0).any() else 100)
        scaled = np.arcsinh(values / unit)
        profile = np.nanmedian(scaled[usual], axis=0)
        distances = np.abs(scaled - profile)
        spread = np.nanquantile(distances[usual], 0.8, axis=0)
        far = np.nanmedian(np.where(distances == 0, 0, distances / spread), axis=1) > limits
        fractions = np.nanmean(np.where(np.isnan(values), np.nan, values % 1 != 0), axis=1)
        other_kind = np.abs(fractions - np.nanmedian(fractions[usual])) > 0.9
    return far | (other_kind & ~usual) | (_off_profile(values, usual) & np.isfinite(limits))


def _off_profile(values: Floats, usual: Mask) -> Mask:
    """Where samples agree on which features are high and which low, those that do not."""
    ranks = pd.DataFrame(values).rank(axis=1, pct=True).fillna(0.5).to_numpy() - 0.5
    profile = np.median(ranks[usual], axis=0)
    agreement = ranks @ profile / max(profile @ profile, 1e-9)
    if values.shape[1] < 30 or 12 * np.mean(profile**2) < 0.5:  # evenly spread ranks have 1/12
        return np.zeros(len(values), dtype=bool)
    return agreement < np.where(usual, 0.2, 0.4)
