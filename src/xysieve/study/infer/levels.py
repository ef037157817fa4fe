"""The levels of a text variable. Words that differ only in how they were typed are one level."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from xysieve.io.cells import NUMBER, NUMBER_LIKE, WHOLE, is_gap

# In a short code, such as a genotype, a letter's case has a meaning: AA, Aa, A/a, AaBb.
_CODE = re.compile(r"(?!no$|wt$|ko$)[\W\d]*(\w\W*\w?|(?:(\w)\W?\2+[\W\d]*)+)?[\W\d]*")
_INITIALS = ({"m", "f"}, {"y", "n"})  # which, in these pairs, stand for words
_AMOUNT = re.compile(r"([<≤]?)[>≥=~\s]*(-?\d*[.,]?\d+)")  # with which a dose or a band begins
_FAILED = re.compile(r"(?i)#.*|[+−-]?inf(inity)?")  # what a calculation leaves, such as #DIV/0!
_MOST_DOSES = 8
_FEW_DOSES = 5
WIDEST_SHEET = 200  # variables. More than that of such labels are badly written measurements


def are_doses(cells: Iterable[str]) -> bool:
    """Whether cells that look like measurements are a few repeated labels, as 5mg and <40 are.

    The only plain number among them is the 0 of a control. One label may be a single sample's,
    or several if there are five at most, with over two samples each on average.
    """
    counts = {cell: n for cell, n in Counter(map(str.strip, cells)).items() if not is_gap(cell)}
    sizes, labels = sorted(counts.values()), counts.keys() - {"0"}
    if not 2 <= len(sizes) <= _MOST_DOSES or not any(map(NUMBER_LIKE.fullmatch, labels)):
        return False
    repeat = sizes[1] > 1 or (len(sizes) <= _FEW_DOSES and sum(sizes) > 2 * len(sizes))
    if not repeat or any(NUMBER.fullmatch(x) or _FAILED.fullmatch(x) for x in labels):
        return False
    # Zeros and one bound, such as <0.01, are a measurement that was never made.
    return len(labels) > 1 or labels.pop()[0].isdigit()


def by_amount(levels: Sequence[str]) -> tuple[str, ...]:
    """Doses and bands from the least to the greatest. Other levels stay as they are."""
    amounts = {
        level: (float(found[2].replace(",", ".")), not found[1])
        for level in levels
        if (found := _AMOUNT.match(level))
    }
    return tuple(sorted(levels, key=amounts.__getitem__) if len(amounts) == len(levels) else levels)


def plain_code(text: str) -> str:
    """1 for 1.0, as group codes are written once their column has had a gap."""
    return text.removesuffix(".0") if WHOLE.fullmatch(text) else text


def level_key(text: str) -> str:
    """What all spellings of a level share: no spaces, closing full stop or, in words, case."""
    text = "".join(unicodedata.normalize("NFKC", text).split())
    text = plain_code(text).removesuffix(".") or text
    return text if _CODE.fullmatch(text.casefold()) else text.casefold()


def level_keys(texts: Iterable[str]) -> dict[str, str]:
    """The key of each spelling that one variable has."""
    keys = {text: level_key(text) for text in texts}
    folded = {text: key.casefold() for text, key in keys.items()}
    return folded if set(folded.values()) - {""} in _INITIALS else keys


def usual_spellings(cells: Iterable[str]) -> dict[str, str]:
    """For each spelling among the cells, the commonest of its level."""
    counts = Counter(cells)
    keys = level_keys(counts)
    usual = {keys[x]: x for x in sorted(counts, key=lambda x: (counts[x], x))}
    return {text: usual[keys[text]] for text in counts}
