"""What the names of rows and columns say, and how they are tidied."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd
import pyarrow as pa

from xysieve.core.arrays import Mask
from xysieve.core.errors import InputError, listing

_GAP = r"[\s_.#%()/:\[\]-]*"

_BUILDS = r"hg\d\d grch\d\d mm10 mm39 b3[678]"


def _vocabulary(words: str, qualifiers: str = "") -> re.Pattern[str]:
    """Match one of the words, run together with any others and with qualifiers, in any case."""
    word = "|".join(words.split())
    other = "|".join(f"{words} {qualifiers}".split())
    pattern = f"{_GAP}(?:(?:{other}){_GAP})*(?:{word}){_GAP}(?:(?:{other}){_GAP})*"
    # Most names of genes and samples have digits, and the look-ahead rejects them at once.
    return re.compile(rf"(?=\D*$|.*(?:{'|'.join(_BUILDS.split())})){pattern}", re.IGNORECASE)


_FEATURES = (
    "genes? symbols? hugo hgnc entrez ensembl refseq uniprot probes? probeset transcript "
    "protein peptide features? snps? rsid rs variant marker locus mirna cpg peak metabolite otu"
)
_CHROMOSOMES = "chr chrom chromosome seqnames? contig scaffold"
_POSITIONS = "pos position start tss bp mapinfo coordinates? location nucleotide"

CHROMOSOME = _vocabulary(_CHROMOSOMES, f"name id no number {_BUILDS}")
POSITION = _vocabulary(
    _POSITIONS, f"{_FEATURES} {_CHROMOSOMES} {_BUILDS} tx genomic physical base pair nuc kb mb"
)
FEATURE_ID = _vocabulary(
    f"{_FEATURES} id_ref phenotype_id", "ids? names? stable ncbi accession official set"
)
# Along the samples, these name something that describes each feature, and never a sample.
ANNOTATION = _vocabulary(
    f"{_FEATURES} {_CHROMOSOMES} {_POSITIONS} ids? names? description annotation accession "
    r"end stop tes strand length len width size cytoband band gc biotype exons? maf alleles? "
    r"\(c\)m cm entrezid taxonomy m/z mz rt retention units? totals? sum mean average basemean",
    f"{_BUILDS} tx cds genomic physical genetic base pair nuc kb mb stable ncbi official set type "
    "effective eff exonic content percent percentage pct count number no num of in freq frequency "
    "map distance mid midpoint time row grand arm karyotype tax version index",
)
# Along the features, these name the samples, and never a measurement.
SAMPLE_ID = re.compile(
    rf"{_GAP}(?:(?:sample|patient|subject|participant|individual|donor|specimen)s?{_GAP}"
    r"(?:id|name|no|nr|number|code|barcode)?|[fie]?id|.*[\s_.](?:id|identifier)|.*barcode"
    rf"|(?:case|animal|mouse|cell|person|record|study)id|row{_GAP}names?){_GAP}",
    re.IGNORECASE,
)
# What R, pandas and people write above a column of row numbers.
UNNAMED = re.compile(r"(?i)|Unnamed: 0(?:\.\d+)?|\.\.\.1|(?-i:X)|index|#|row|no\.?|nr\.?|obs")
WITH_DIGIT = re.compile(r"\D*\d.*", re.DOTALL)
TOTAL = re.compile(r"(?:grand )?totals?:?|sum|mean|average", re.IGNORECASE)


def named(names: Iterable[str], kind: re.Pattern[str]) -> Mask:
    """Which of the names are of this kind."""
    return np.array([kind.fullmatch(name) is not None for name in names], dtype=bool)


def tidy(names: Iterable[str]) -> pd.Index:
    """Strip padding, and compose accents, which macOS stores as separate characters."""
    return pd.Index([unicodedata.normalize("NFC", name.strip()) for name in names], dtype=object)


def fold(name: str) -> str:
    """A name without its letter case and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def make_unique(names: pd.Index) -> pd.Index:
    """Number repeats as ``A``, ``A.1``, ``A.2``, and call blank names ``unnamed``."""
    values = pd.Series(names.array, copy=False)
    if (blank := values == "").any():
        values = values.mask(blank, "unnamed")
    repeats = values[values.duplicated()]
    pa.default_memory_pool().release_unused()  # the hash table of a million names is large
    if repeats.empty:
        return pd.Index(values.array) if blank.any() else names
    taken = set(values[values.str.contains(r"\.\d+$")])
    counts = dict.fromkeys(repeats, 0)

    def renamed(name: str) -> str:
        counts[name] += 1
        while f"{name}.{counts[name]}" in taken:
            counts[name] += 1
        return f"{name}.{counts[name]}"

    values = values.copy()
    values.iloc[repeats.index] = [renamed(name) for name in repeats]
    return pd.Index(values.array)


def default_names(prefix: str, count: int) -> pd.Index:
    """``x0``, ``x1`` and so on."""
    return pd.Index([f"{prefix}{position}" for position in range(count)], dtype=object)


def look_up(wanted: Sequence[str], names: pd.Index, owner: str, noun: str) -> list[int]:
    """The positions of names that a user typed, in whatever letter case if that is unambiguous."""
    exact = {name: position for position, name in enumerate(names)}
    folded = pd.Series(range(len(names)), index=[fold(name) for name in names])
    loose = folded[~folded.index.duplicated(keep=False)].to_dict()
    found = {name: exact.get(name, loose.get(fold(name), -1)) for name in wanted}
    if absent := [name for name, position in found.items() if position < 0]:
        close = get_close_matches(absent[0], list(exact))
        hint = f"did you mean {listing(close)}?" if close else f"it has {listing(names) or 'none'}"
        raise InputError(f"{owner} has no {noun} {listing(absent)}: {hint}")
    return list(dict.fromkeys(found.values()))


def natural_order(name: str) -> list[tuple[int, int | str]]:
    """A sort key that puts chr2 before chr10, and numbers before letters."""
    parts = re.findall(r"[0-9]+|[^0-9]+", name)
    return [(0, int(part)) if "0" <= part[0] <= "9" else (1, part) for part in parts]
