"""The levels of a text variable. Words that differ only in how they were typed are one level."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

# In a short code, such as a genotype, a letter's case has a meaning: AA, Aa, A/a, AaBb.
_CODE = re.compile(r"(?!no$|wt$|ko$)[\W\d]*(\w\W*\w?|(?:(\w)\W?\2+[\W\d]*)+)?[\W\d]*")
_INITIALS = ({"m", "f"}, {"y", "n"})  # which, in these pairs, stand for words


def level_key(text: str) -> str:
    """What all spellings of a level share: no spaces, closing full stop or, in words, case."""
    text = "".join(unicodedata.normalize("NFKC", text).split())
    text = text.removesuffix(".") or text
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
