"""What the names of rows and columns say."""

import re
from collections.abc import Iterable

import numpy as np

from xysieve.core.arrays import Mask

_GAP = r"[\s\xa0_.#%()/:\[\]-]*"

_BUILDS = r"hg\d\d grch\d\d mm10 mm39 b3[678]"


def _run_together(words: str, qualifiers: str) -> str:
    """One of the words, run together with any others and with qualifiers."""
    word = "|".join(words.split())
    other = "|".join(f"{words} {qualifiers}".split())
    return f"{_GAP}(?:(?:{other}){_GAP})*(?:{word}){_GAP}(?:(?:{other}){_GAP})*"


def _vocabulary(words: str, qualifiers: str = "") -> re.Pattern[str]:
    """Match such a name in any case."""
    # Most names of genes and samples have digits, and the look-ahead rejects them at once.
    pattern = rf"(?=\D*$|.*(?:{'|'.join(_BUILDS.split())})){_run_together(words, qualifiers)}"
    return re.compile(pattern, re.IGNORECASE)


_FEATURES = (
    "genes? symbols? hugo hgnc entrez ensembl refseq uniprot probes? probeset transcript "
    "protein peptide features? snps? rsid rs variant marker locus mirna cpg peak metabolite otu "
    "asv pathway clade_name"
)
_CHROMOSOMES = "chr chrom chromosome seqnames? contig scaffold"
_POSITIONS = "pos position start tss bp mapinfo coordinates? location nucleotide"

CHROMOSOME = _vocabulary(_CHROMOSOMES, f"name id no number {_BUILDS}")
POSITION = _vocabulary(
    _POSITIONS, f"{_FEATURES} {_CHROMOSOMES} {_BUILDS} tx genomic physical base pair nuc kb mb"
)
FEATURE_ID = _vocabulary(
    f"{_FEATURES} id_ref phenotype_id", "ids? names? stable ncbi accession official set family"
)
# Along the samples, these name something that describes each feature, and never a sample.
ANNOTATION = _vocabulary(
    f"{_FEATURES} {_CHROMOSOMES} {_POSITIONS} ids? names? description annotation accession "
    r"end stop tes strand length len width size cytoband band gc biotype exons? maf alleles? "
    r"\(c\)m cm entrezid taxonomy m/z mz rt retention units? totals? sum mean average basemean",
    f"{_BUILDS} tx cds genomic physical genetic base pair nuc kb mb stable ncbi official set type "
    "effective eff exonic content percent percentage pct count number no num of in freq frequency "
    "map distance mid midpoint time row grand arm karyotype tax version index med min max "
    "family",
)
# Along the features, these name the samples, and never a measurement. "Patients" counts them.
SAMPLE_ID = re.compile(
    rf"{_GAP}(?:(?:sample|patient|subject|participant|individual|donor|specimen)"
    rf"(?:s?{_GAP}(?:id|name|no|nr|number|code))?|[fie]?id|.*[\s_.](?:id|identifier|sample.name)"
    rf"|(?:case|animal|mouse|cell|person|record|study|cosmic|tax)id|.*barcode|row{_GAP}names?"
    rf"|index_level_\d){_GAP}",
    re.IGNORECASE,
)
# Whom a sample was taken from. It has no look-ahead, so that `Names` can search for it.
SUBJECT = re.compile(
    "(?i)"
    + _run_together(
        "subjects? u?subj participants? patients? donors? volunteers? respondent individual indiv "
        f"person animal mouse rat (?:pt|sub|ind){_GAP}(?:id|no|num) pat(?:id|no|num)",
        "id identifier uuid key no nr num number code name label host study submitted unique src",
    )
)
# Of those, the names that could not be a measurement's too, and those that could be a count's.
SURELY_SUBJECT = re.compile(r"(?i).*(subj(?!ects)|id(?!ual)|code|label).*")
PLURAL = re.compile(r"(?i).*(subject|participant|patient|donor|volunteer)s.*")
# The key of a database, as in COSMICID or ModelId, if its values are whole and distinct.
DATABASE_ID = re.compile(r".*[a-z]I[Dd]|.{4,}ID(?<!OID)(?<!ACID)(?<!LIPID)(?<!UID)")
# What pandas, R and polars write above a column of row numbers, and then what people do.
WRITTEN_INDEX = re.compile(r"|Unnamed: 0(?:\.\d+)?|\.\.\.1|index|level_0|row_nr")
UNNAMED = re.compile(rf"(?i){WRITTEN_INDEX.pattern}|(?-i:X)|#|row|no\.?|nr\.?|obs")
COUNTER = re.compile(
    rf"(?i)#|idx|index|obs|seq|n[°º]|s/n|serial|row|rowid|line|item|entry|record|unnamed: \d+"
    rf"|(?:row|line|serial|seq|s|sr|sl|lfd|item|entry|record|obs)?{_GAP}"
    r"(?:no|nr|num|number|idx|index)\.?"
)
# Words with which programs tell apart several measures of one sample.
QUANTITY = re.compile(
    "intensity|intensities|area|height|abundances?|quantity|amount|conc|concentration|signal|avg"
    "|counts?|reads|[rf]pkm|[tc]pm|lfq|maxlfq|ibaq|spectral|spectra|peptides|psms?|razor|unique"
    "|total|raw|norm|normali[sz]ed|scaled|log2?|ratio|score|coverage|rt|mz|beta|detection"
    "|[pq]val(ue)?"
)
# What programs compute or record of a feature, as a word within a name.
PROPERTY = re.compile(
    r"(?i)(.*[^a-z])?(mean|average|median|std?dev|variance|minimum|maximum|mass|charge|adducts?"
    r"|precursor|retention|m/z|kda|score|quality|confidence|probability|[pq].?val(ue)?|padj"
    r"|log2?.?fc|(log2)?fold.?change)([^a-z].*)?"
)
# The same in short. As these may be initials, they tell only among numbered samples.
SHORT_PROPERTY = re.compile(r"(?i)\W*(avg|sd|std|sem|var|cv|rsd|iqr|min|max|mw|ri|ret|ccs|fdr)\W*")
# What is measured among the samples, but holds none of them.
BLANK = re.compile(r"(?i)(.*[^a-z])?(blank|blk|solvent|ntc)([^a-z].*)?")
# What samples are called when they have no number.
UNNUMBERED_SAMPLE = re.compile(
    r"(?i).*(control|ctrl|ctl|mock|normal|treated|vehicle|wild.?type|parental|tumou?r).*|wt|ko"
)
WITH_DIGIT = re.compile(r"\D*\d.*", re.DOTALL)
TOTAL = re.compile(r"(?:grand )?totals?:?|sum|mean|average", re.IGNORECASE)


def fitting(names: Iterable[str], kind: re.Pattern[str]) -> Mask:
    """Which of the names are of this kind."""
    return np.array([kind.fullmatch(name) is not None for name in names], dtype=bool)


def is_known_label(name: str) -> bool:
    """Whether a name is that of an id or an annotation, as a header's first cell often is."""
    return bool(SAMPLE_ID.fullmatch(name) or ANNOTATION.fullmatch(name))


def may_be_key(name: str) -> bool:
    """Whether a name says that whole numbers under it identify or count the rows."""
    return any(kind.fullmatch(name) for kind in (SAMPLE_ID, DATABASE_ID, COUNTER))
