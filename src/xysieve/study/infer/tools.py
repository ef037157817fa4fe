"""What is known of the tables that particular programs write: an entry for each.

All patterns but `counters` are matched against whole names in lower case, with one space for any
run of punctuation. So ``protein ids`` also fits ``Protein.IDs``, as R would rewrite it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_GLANCE = 300  # a tool is recognised by so many of a header's first names


@dataclass(frozen=True)
class Tool:
    """One program's table."""

    name: str
    marks: tuple[str, ...] = ()  # its header has a name that fits each of these
    samples_in: str = "columns"
    row_names: tuple[str, ...] = ()  # the column that names the rows: the first that is there
    # The columns that hold no measurements:
    about: str = ""
    about_until: str = ""  # also this one, and all before it
    counts_after: str = ""  # also the columns of small counts that follow this one
    # Or else those that do: a block for each quantity, the best first. The group is the sample.
    quantities: tuple[str, ...] = ()
    # The samples that are not of the study have another value than "Sample" under this name.
    sample_type: str = ""
    # The features that are no features:
    flags: str = ""  # those with a + in such a column
    counters: str = ""  # those with such a name, as it is written, in whatever table
    counters_beside: str = ""  # but only if some feature has a name like this
    gaps: tuple[str, ...] = ()  # its own words for a missing value

    def described(self, names: list[str]) -> list[int]:
        """The columns that hold no measurements, among a header's plain names."""
        last = max(named(self.about_until, names), default=-1)
        about = [*named(self.about, names), *named(self.flags, names)]
        if 2 * min([*about, *self.naming(names), last]) > last + 2:
            return about  # the columns were reordered, so those before that one are samples
        return sorted({*about, *range(last + 1)})

    def naming(self, names: list[str]) -> list[int]:
        """The columns that may name the rows, the best first."""
        return [column for pattern in self.row_names for column in named(pattern, names)]

    def labels(self, names: list[str]) -> list[int]:
        """The columns to keep as they are written."""
        return [*self.described(names), *self.naming(names)[:1]]


TOOLS = (
    Tool(
        "XCMS",  # also with the columns that CAMERA and XCMS Online add
        marks=("mzmin|mzmed", "rtmin|rtmed"),
        row_names=("name", "feature ?(id|name)?", "featureidx", "(x|unnamed 0)?"),
        about="(mz|rt)(med|min|max)?|npeaks|peakidx|ms level|metlin|isotopes|adducts?|pcgroup"
        r"|peakgroup|usernotes|maxint|(mean|sd)\d+|fold|log2fold|tstat|[pq]value|anova|updown",
        about_until="npeaks",
        counts_after="npeaks",
    ),
    Tool(
        "MZmine",
        marks=("row (id|m z)", "row (m z|retention time)"),
        row_names=("row id",),
        about="row .*|correlation group id|annotation network number|best ion|auto ms2 verify"
        "|identified by n|partners|neutral m mass",
        quantities=("(.+) peak area", "(.+) peak height"),
    ),
    Tool(
        "MZmine",
        marks=("id", "datafile .+"),
        row_names=("id",),
        quantities=("datafile (.+) area", "datafile (.+) height"),
    ),
    Tool(
        "MS-DIAL",
        marks=("alignment id", "average (rt min|mz|ri)"),
        row_names=("alignment id",),
        about="average (rt min|mz|ri)|fill|s n average|total score",
        about_until="ms ms spectrum|ei spectrum|ms1 isotopic spectrum|spectrum reference file name",
        sample_type="(file )?type",
    ),
    Tool(
        "MaxQuant",
        marks=(
            "(majority )?protein ids|proteins",
            "majority protein ids|(lfq|reporter) intensity .+|reverse|(potential )?contaminant",
        ),
        row_names=("protein ids", "majority protein ids", "sequence", "id"),
        about="number of proteins|(razor )?(unique )?peptides|mol weight kda|q value|score|pep"
        "|intensity|ibaq( peptides)?|ms ms count|.*sequence (coverage|lengths?)|.* ids|id"
        r"|peptide counts .+|fraction (average|\d+)",
        quantities=(
            "lfq intensity (.+)",
            "reporter intensity corrected (.+)",
            "reporter intensity (?!corrected |count )(.+)",
            "ratio h l normalized (.+)",
            "intensity (.+)",
            "ibaq (?!peptides$)(.+)",
        ),
        flags="reverse|decoy|(potential )?contaminant|only identified by site",
        counters="(REV|CON)__.+",
    ),
    Tool(
        "DIA-NN",
        marks=("protein group|genes", "first protein description|n sequences|precursor id"),
        row_names=("precursor id", "protein group", "genes"),
        about="protein (group|ids|names)|genes|first protein description|proteotypic"
        "|n (proteotypic )?sequences|(stripped|modified) sequence|precursor (charge|id)",
    ),
    Tool(
        "Metabolon",
        marks=(
            "biochemical( name)?|chemical name",
            "(super|sub) pathway|comp id|pathway sort ?order",
        ),
        row_names=("biochemical( name)?", "chemical name"),
        about="pathway sort ?order|(super|sub) pathway|(comp|chem|chemical|lib|chro lib entry) id"
        "|platform|ri|mass|cas|pubchem|chemspider|kegg|(group )?hmdb( ?id)?|inchikey|smiles",
    ),
    Tool(
        "Biocrates",
        marks=("(plate|sample) bar ?code", "sample type|measurement time"),
        samples_in="rows",
        about="(plate|sample|project) .+|well position|(run|injection) number|material|species|op",
        about_until="measurement time",
        sample_type="sample type",
        gaps=("< lod", "<lod", "< lloq", "<lloq", "> uloq", ">uloq", "∞"),
    ),
    Tool(
        "featureCounts",
        marks=("geneid", "strand", "length"),
        row_names=("geneid",),
        about="chr|start|end|strand|length",
    ),
    Tool(
        "mothur",
        marks=("label", "group", r"num\w*(otus|asvs|phylos)"),
        samples_in="rows",
        row_names=("group",),
        about=r"label|num\w*(otus|asvs|phylos)",
    ),
    Tool("Oxford sample", marks=("id 1", "id 2", "missing"), samples_in="rows", about="missing"),
    Tool(
        "HTSeq",
        counters="(X?__)?(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)",
        counters_beside="X?__.+|no_feature",
    ),
    Tool("STAR", counters="N_(unmapped|multimapping|noFeature|ambiguous)"),
    Tool("HUMAnN", counters=r"(READS_)?(UNMAPPED|UNINTEGRATED|UNGROUPED)([|.:].*)?"),
    Tool(
        "MetaPhlAn",
        counters="UNKNOWN|UNCLASSIFIED|unclassified|#SampleID",
        counters_beside="[kpcofgst]__.+|UNCLASSIFIED",
    ),
)

# MetaboAnalyst takes each sample's class directly after its name, and it may be a number.
# These are its usual names, each with the fewest features that tell the table from a design.
CLASS_LABELS = {
    "rows": {"label": 3, "class": 4, "group": 20},
    "columns": {"label": 3, "class": 3, "group": 3},
}
# QIIME 2 declares things in rows that start so, among them the columns' types.
QIIME_DIRECTIVE, QIIME_TYPES = "#q2:", "#q2:types"


def plain_names(names: Sequence[str]) -> list[str]:
    """Names as the patterns expect them."""
    joined = "\n".join(name.replace("\n", " ") for name in names).lower()
    return [name.strip() for name in re.sub(r"[^\w\n]+", " ", joined.replace("_", " ")).split("\n")]


def named(pattern: str, names: Sequence[str]) -> list[int]:
    """The positions of the plain names that fit. An empty pattern fits none."""
    return [i for i, name in enumerate(names) if pattern and re.fullmatch(pattern, name)]


def tool_of(header: Sequence[str]) -> Tool | None:
    """The tool that writes this header, if it is known."""
    lines = "\n".join(plain_names(header[:_GLANCE]))
    for tool in TOOLS:
        if tool.marks and all(re.search(f"(?m)^(?:{mark})$", lines) for mark in tool.marks):
            return tool
    return None
