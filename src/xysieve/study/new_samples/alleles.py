"""Which allele a genotype counts, and making new genotypes count the one that a model knows."""

import re
from collections.abc import Sequence

import pandas as pd

Alleles = tuple[str, str]  # the one that is counted, and the other; "" if it is unknown

# The names of their columns: ours, those of a .traw file, and those of other tables of dosages.
_COLUMNS = [("COUNTED_ALLELE", "OTHER_ALLELE"), ("COUNTED", "ALT"), ("A1", "A2"), ("ALT", "REF")]
ALLELE_COLUMNS = {name for pair in _COLUMNS for name in pair}
_UNKNOWN = ("0", ".")  # PLINK's, for an allele that no sample has
# A .raw file names the counted allele and, on request, the other: rs1_A or rs1_A(/G).
_RAW_NAME = re.compile(r"(.+)_([ACGT]+|[0.])(?:\(/(.+)\))?")


def alleles_of(annotations: pd.DataFrame) -> list[Alleles]:
    """Each variant's, or none at all if the annotations do not give them."""
    columns = {str(name).upper(): column for name, column in annotations.items()}
    for counted, other in _COLUMNS:
        if counted in columns and other in columns:
            return [*zip(map(_tidy, columns[counted]), map(_tidy, columns[other]), strict=True)]
    return []


def without_alleles(name: str) -> str:
    """A variant's id, from its name in a .raw file."""
    return found[1] if (found := _RAW_NAME.fullmatch(name)) else name


def alleles_in_name(name: str, elsewhere: str) -> Alleles:
    """Those that a .raw file adds to an id. An id such as 1_100_A_G, which is the same
    `elsewhere`, does not say which allele is counted.
    """
    found = _RAW_NAME.fullmatch(name)
    if (
        found is None
        or name == elsewhere
        or found[1] not in (elsewhere, without_alleles(elsewhere))
    ):
        return "", ""
    return _tidy(found[2]), _tidy(found[3] or "")


def _tidy(allele: object) -> str:
    text = "" if pd.isna(allele) or allele in _UNKNOWN else str(allele)
    return ",".join(sorted(text.upper().split(",")))


def counts_the_other(new: Alleles, known: Alleles) -> bool | None:
    """Whether a count must be taken from 2. None if the alleles are not those that are known."""
    if not (any(new) and any(known)):
        return False
    return next((flip for flip in (False, True) if _agree(new[::-1] if flip else new, known)), None)


def _agree(these: Sequence[str], those: Sequence[str]) -> bool:
    """An unknown allele agrees with any, but one pair at least must be known."""
    pairs = [(a, b) for a, b in zip(these, those, strict=True) if a and b]
    return bool(pairs) and all(a == b for a, b in pairs)
