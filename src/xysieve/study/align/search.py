"""Searching two inputs' axes for the samples that they share, which settles each orientation."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import product

import numpy as np

from xysieve.io.names import fold
from xysieve.study.align import refusals
from xysieve.study.align.near import EXTENSIONS, RESPELLINGS
from xysieve.study.align.pairing import Pairing
from xysieve.study.infer.axes import Axis, Trust, likeliest_first, lists_features
from xysieve.study.infer.labels import counts_from
from xysieve.study.infer.vocabulary import WITH_DIGIT

Axes = Sequence[Axis]
AxisPair = tuple[Axis, Axis]
Pair = Callable[[Axis, Axis], Pairing]

# So few shared labels are a coincidence, if another orientation shares more.
_FEW = 5


def align_samples(first: Axes, second: Axes, mode: str | None) -> Pairing:
    """Choose an axis of each input and pair their samples, or say why that cannot be done."""
    if _is_array(first) or _is_array(second):
        return _by_position(first, second)
    if aligned := _by_equal_indexes(first, second):
        return aligned
    pairs = _candidates(first, second, Pairing.by_id)
    exact = _best([Pairing.by_id(*pair) for pair in pairs])
    if (mode != "exact" or exact is None) and (near := _near(first, second, pairs, exact)):
        if exact is None or mode == "loose":
            refusals.refuse_repeats(near)
        if mode != "loose":
            refusals.refuse_near_ids(near, some_exact=exact is not None)
        return near
    if exact is None:
        return _by_numbering(first, second)
    refusals.refuse_repeats(exact)
    return exact


def _near(
    first: Axes, second: Axes, pairs: list[AxisPair], exact: Pairing | None
) -> Pairing | None:
    """The best pairing of ids that nearly match, if it pairs more than the exact ids do."""
    respelt_pair, *extended_pairs = (
        cache(partial(Pairing.by_near_id, ways=ways)) for ways in [RESPELLINGS, *EXTENSIONS]
    )
    respelt = [respelt_pair(a, b) for a, b in _worth_loosening(pairs, exact)]
    best = max(filter(None, [exact, _best(respelt)]), key=lambda x: x.count, default=None)
    for pair in [respelt_pair, *extended_pairs]:
        if best is not None and best.share >= 0.5:
            break
        # A short id may lie within a long one by chance, so most must, and row numbers never count.
        with_ids = [[axis for axis in axes if _has_real_ids(axis)] for axes in (first, second)]
        found = (
            [pair(a, b) for a, b in _candidates(with_ids[0], with_ids[1], pair)]
            if all(with_ids)
            else []
        )
        most = max((x.count for x in found), default=0)
        if best is None or most > best.count:
            best = _best([x for x in found if x.share >= 0.5 and x.count == most]) or best
    return None if best is exact else best


def _has_real_ids(axis: Axis) -> bool:
    if axis.trust is Trust.NUMBERING or (axis.flipped and axis.is_unlikely):
        return False
    return axis.trust is Trust.IDS or axis.labels[0].has_words


def _has_ids(axes: Axes) -> bool:
    return axes[0].trust is Trust.IDS


def _is_array(axes: Axes) -> bool:
    return axes[0].grid.by_position and not _has_ids(axes)


def _by_position(first: Axes, second: Axes) -> Pairing:
    """Pair an array with an input that has as many samples."""
    sides = [
        [axis for axis in likeliest_first(axes) if axis is axes[0] or axis.grid.row_names]
        for axes in (first, second)
    ]
    for a, b in product(*sides):
        if len(a.samples) == len(b.samples):
            return Pairing.in_order(a, b)
    refusals.refuse_unequal_lengths(sides[0][0], sides[1][0])


def _by_equal_indexes(first: Axes, second: Axes) -> Pairing | None:
    """Pair frames with equal indexes, unless both have ids that say otherwise."""
    a, b = [next((axis for axis in axes if axis.is_index), None) for axes in (first, second)]
    if a is None or b is None or not a.values.equals(b.values) or a.is_unlikely or b.is_unlikely:
        return None
    if a.trust is Trust.NUMBERING:
        others = [[x for x in axes if x.labels and not x.is_index] for axes in (first, second)]
        if all(others) and not others[0][0].text.equals(others[1][0].text):
            return None
    a, b = first[0], second[0]
    return Pairing.in_order(a, b) if np.array_equal(a.samples, b.samples) else None


def _candidates(first: Axes, second: Axes, pair: Pair) -> list[AxisPair]:
    """The pairs of axes whose labels are worth comparing."""
    both_have_ids = _has_ids(first) and _has_ids(second)
    pairs = [
        (a, b) for a, b in product(first, second) if _are_comparable(a, b, both_have_ids, pair)
    ]
    for a, b in pairs:
        families = len(a.labels) == len(b.labels) == 2
        frames = a.is_index and b.is_index and not (a.is_unlikely or b.is_unlikely)
        blocks = a.block is not None and b.block is not None  # the best quantity comes first
        decisive = families or blocks or (frames and a.trust is b.trust is Trust.IDS)
        if decisive and pair(a, b).count:
            return [(a, b)]
    return pairs


def _are_comparable(a: Axis, b: Axis, both_have_ids: bool, pair: Pair) -> bool:
    if _only_counts_rows(a, b) or _only_counts_rows(b, a):
        return False
    if a.flipped and b.flipped:
        return not (a.literal and b.literal) and _may_share_columns(a, b, pair)
    if Trust.REPEATING in (a.trust, b.trust) and Trust.IDS not in (a.trust, b.trust):
        return _share_a_name(a, b)
    if Trust.NUMBERING in (a.trust, b.trust) and both_have_ids:
        return a.flipped or b.flipped
    if not _may_be_the_same_ids(a, b):
        return False
    return a.flipped or b.flipped or not (a.is_unlikely and b.is_unlikely)


def _worth_loosening(pairs: list[AxisPair], exact: Pairing | None) -> list[AxisPair]:
    """The pairs in which near ids could change the result."""
    if exact is None or exact.count < _FEW:
        return pairs
    same = [(a, b) for a, b in pairs if (a.along, b.along) == exact.orientation]
    rows = [(a, b) for a, b in pairs if a.along == b.along == "rows"]
    if rows and exact.orientation == ("columns", "columns") and _have_like_heights(*rows[0], 10):
        return same + rows  # what they share may be features
    return same if exact.share < 1 else []


def _have_like_heights(a: Axis, b: Axis, factor: int) -> bool:
    fewer, more = sorted(axis.grid.shape[0] for axis in (a, b))
    return more <= factor * fewer


def _may_share_columns(a: Axis, b: Axis, pair: Pair) -> bool:
    """Whether equal column names can be samples, rather than variables that both tables have."""
    if any(axis.grid.samples_in or lists_features(axis.grid) for axis in (a, b)):
        return True
    rows = [axis.grid.row_names for axis in (a, b) if axis.grid.row_names]
    if not rows or counts_from(a.values) == 0 or pair(a, b).count < _FEW:
        return False
    two_cohorts = (
        all(label.names_samples and not label.names_features for label in rows)
        and _have_like_heights(a, b, 2)
        and a.ids.equals(b.ids)
        and not rows[0].text.isin(rows[-1].text).any()
    )
    return not two_cohorts


def _may_be_the_same_ids(a: Axis, b: Axis) -> bool:
    """Distinct numbers could be data. They are ids under a shared name, or first in a file."""
    numbers = [x for x in (a, b) if x.trust is Trust.MAYBE and not x.labels[0].has_words]
    if _share_a_name(a, b):
        return True
    if any(x.grid.typed for x in numbers) and Trust.NUMBERING in (a.trust, b.trust):
        return False
    return all(x.grid.is_file and x.labels[0].position == x.grid.first_column for x in numbers)


def _share_a_name(a: Axis, b: Axis) -> bool:
    names = {fold(x.labels[0].name) if x.labels else "" for x in (a, b)}
    return len(names) == 1 and bool(name := names.pop()) and not WITH_DIGIT.match(name)


def _only_counts_rows(axis: Axis, other: Axis) -> bool:
    """Whether labels are a default numbering, which says nothing of the other's samples."""
    if axis.trust is not Trust.NUMBERING or (start := counts_from(axis.values)) is None:
        return False
    if other.trust is Trust.NUMBERING:
        return start == 0 or counts_from(other.values) is not None
    if start == 0 and other.flipped and not other.grid.is_file:
        return True
    return start == 0 and not axis.text.equals(other.ids)


def _best(pairings: list[Pairing]) -> Pairing | None:
    """The pairing that shares most, if only one orientation is believable."""
    pairings = sorted(filter(_is_believable, pairings), key=_rank)
    if not pairings:
        return None
    pairings = [pairing for pairing in pairings if pairing.count >= min(_FEW, pairings[0].count)]
    doubts = [pairing.first.is_unlikely + pairing.second.is_unlikely for pairing in pairings]
    best, *others = (m for m, doubt in zip(pairings, doubts, strict=True) if doubt == min(doubts))
    for other in others:
        if other.orientation != best.orientation and other.share > best.share / 4:
            refusals.refuse_ambiguous(best, other)
    return best


def _is_believable(pairing: Pairing) -> bool:
    doubtful = Trust.MAYBE in (pairing.first.trust, pairing.second.trust)
    return pairing.share >= 0.5 if doubtful else pairing.count > 0


def _rank(pairing: Pairing) -> tuple[int, bool]:
    return -pairing.count, pairing.first.ids.has_duplicates or pairing.second.ids.has_duplicates


def _by_numbering(first: Axes, second: Axes) -> Pairing:
    """Pair inputs that share no ids, if they merely number the same count of rows."""
    numbered = [[a for a in axes if a.trust is Trust.NUMBERING] for axes in (first, second)]
    repeating = [[a for a in axes if a.trust is Trust.REPEATING] for axes in (first, second)]
    two_cohorts = any(_share_a_name(a, b) for a, b in product(*repeating))
    if not (two_cohorts or (_has_ids(first) and _has_ids(second))):
        for a, b in product(*numbered):
            files = a.grid.is_file and b.grid.is_file
            counting = counts_from(a.values) is not None and counts_from(b.values) is not None
            if a.text.equals(b.text) or (files and counting and len(a.samples) == len(b.samples)):
                return Pairing.in_order(a, b)
    refusals.refuse_disjoint(first, second)
