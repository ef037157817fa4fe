"""Ways in which two tables may write the same ids differently.

Each way gives both tables keys, which are equal where the ids mean the same sample.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import takewhile

Ids = Sequence[str]
Way = Callable[[Ids, Ids], tuple[Ids, Ids]]
# An id's runs of letters and of digits, and what stands before or after a shorter id among them.
Runs = tuple[str, ...]
Frame = tuple[str, Runs]

_BARCODE = re.compile(r"TCGA[-._]\w\w[-._]\w{4}", re.IGNORECASE)
# R's prefix before a digit, and the fraction that a spreadsheet gives a whole number.
_ADDED = re.compile(r"^X(?=[\d._])|(?<=\d)\.0$")
_DECIMAL = re.compile(r"X?(\d+)[.,](\d*?)0*")
_RUN = re.compile(r"(?!0\d)\d+|[^\W\d_]+")  # a number starts after its leading zeros
_WORD = re.compile(r"[^\W_]+")
_FOLDERS = re.compile(r".*[/\\](?=.)")
_PROBE = 2000  # so many of the longer ids show what surrounds the shorter ones


def _runs(id_: str) -> Runs:
    """Without letter case, punctuation, leading zeros, and what programs add to an id."""
    id_ = _ADDED.sub("", unicodedata.normalize("NFKC", id_)).casefold()
    return tuple(_RUN.findall(id_))


def respelt(these: Ids, those: Ids) -> tuple[Ids, Ids]:
    """The same letters and digits. TCGA barcodes are cut to the shortest among them."""
    length = min((len(id_) for id_ in (*these, *those) if _BARCODE.match(id_)), default=0)

    def keys(ids: Ids) -> Ids:
        return [" ".join(_runs(id_[:length] if _BARCODE.match(id_) else id_)) for id_ in ids]

    return keys(these), keys(those)


def as_numbers(these: Ids, those: Ids) -> tuple[Ids, Ids]:
    """The same decimal number, which a spreadsheet has left without its trailing zeros."""

    def key(id_: str) -> str:
        number = _DECIMAL.fullmatch(id_)
        return f"{int(number[1])}.{number[2]}".rstrip(".") if number else id_

    return [*map(key, these)], [*map(key, those)]


def _file_names(ids: Ids) -> Ids:
    return [_FOLDERS.sub("", id_) for id_ in ids]


def _cores(ids: Ids) -> Ids:
    """Without their folders, and the words that all of them start or end with.

    A number keeps the word before it, so that gene_1 is not taken for patient_1.
    """
    words = [_WORD.findall(name) for name in _file_names(ids)]
    start = _shared_start(words)
    end = _shared_start([some[start:][::-1] for some in words])
    if all("".join(some[start : len(some) - end]).isdecimal() for some in words if some):
        if not start:
            return ids
        start -= 1
    return [" ".join(some[start : len(some) - end]) for some in words]


def _shared_start(lists: list[list[str]]) -> int:
    """The number of first words that all have in common."""
    places = zip(*filter(None, lists), strict=False)
    return len(list(takewhile(lambda words: len(set(words)) == 1, places)))


def _parts(id_: str) -> Iterator[tuple[Frame, str]]:
    """Each stretch of an id's runs, under what stands before it, and under what follows.

    The other end of a stretch must end a word: GTEX-111 is no part of GTEX-111YS. The longest come
    first.
    """
    words = [_runs(word) for word in _WORD.findall(_ADDED.sub("", id_))]
    runs = sum(words, ())
    edges = {sum(map(len, words[:count])) for count in range(len(words) + 1)}
    for length in range(len(runs), 0, -1):
        for start in range(len(runs) - length + 1):
            key = " ".join(runs[start : start + length])
            if start + length in edges:
                yield ("after", runs[:start]), key
            if start in edges:
                yield ("before", runs[start + length :]), key


def _within(short: Ids, long: Ids) -> tuple[Ids, Ids]:
    """Find the short ids in the long ones, after a prefix or before a suffix that these share."""
    keys = [" ".join(_runs(id_)) for id_ in short]
    known, found = set(keys), defaultdict(set)
    for id_ in long[:: len(long) // _PROBE + 1]:
        for frame, key in _parts(id_):
            if key in known:
                found[frame].add(key)
    if not found:
        return keys, [""] * len(long)
    ranked = sorted(found, key=lambda frame: (-len(found[frame]), frame))
    # Other frames that find the same ids are further blocks of them, which will then collide.
    side, most = ranked[0][0], len(found[ranked[0]])
    frames = [x for x in ranked if x[0] == side and 2 * len(found[x]) > most]

    def key_of(id_: str) -> str:
        by_frame: dict[Frame, str] = {}
        for frame, key in _parts(id_):
            if key in known:
                if frame == frames[0]:
                    return key
                by_frame.setdefault(frame, key)
        return next((by_frame[frame] for frame in frames if frame in by_frame), "")

    return keys, [key_of(id_) for id_ in long]


def _extended(
    of_short: Callable[[Ids], Ids], of_long: Callable[[Ids], Ids], turn: int, *sides: Ids
) -> tuple[Ids, Ids]:
    """One table's ids extend the other's. `turn` is −1 if the first table has the long ones."""
    short, long = sides[::turn]
    first, second = _within(of_short(short), of_long(long))[::turn]
    return first, second


def _extensions(of_short: Callable[[Ids], Ids]) -> list[Way]:
    return [
        partial(_extended, of_short, of_long, turn)
        for of_long in (list, _file_names)
        for turn in (1, -1)
    ]


# The less two ids must differ, the sooner a way is tried.
RESPELLINGS: list[Way] = [respelt, as_numbers]
EXTENSIONS: list[list[Way]] = [_extensions(list), _extensions(_cores)]
