"""The levels of a text variable. Words that differ only in how they were typed are one level."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

# In a short code, such as a genotype, a letter's case has a meaning: AA, Aa, A/a, AaBb.
_CODE = re.compile(r"(?!no$|wt$|ko$)[\W\d]*(\w\W*\w?|(?:(\w)\W?\2+[\W\d]*)+)?[\W\d]*")


def level_key(text: str) -> str:
    """What all spellings of a level share: no spaces, closing full stop or, in words, case."""
    text = "".join(unicodedata.normalize("NFKC", text).split())
    text = text.removesuffix(".") or text
    return text if _CODE.fullmatch(text.casefold()) else text.casefold()


def usual_spellings(cells: Iterable[str]) -> dict[str, str]:
    """For each spelling among the cells, the commonest of its level."""
    counts = Counter(cells)
    usual = {level_key(x): x for x in sorted(counts, key=lambda x: (counts[x], x))}
    return {text: usual[level_key(text)] for text in counts}
