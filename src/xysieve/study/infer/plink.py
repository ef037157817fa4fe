"""What PLINK's tables of samples leave unsaid: their header, their pedigree and their gaps."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from xysieve.core.arrays import Indices, Mask
from xysieve.core.errors import InputError
from xysieve.io.cells import NUMBER, WHOLE, is_gap, is_word
from xysieve.io.genotypes.plink_text import MISSING_CATEGORY, MISSING_NUMBER, PEDIGREE, trait_names
from xysieve.io.stores import NOWHERE, WithGaps
from xysieve.io.text.records import Record, is_blank, is_comment
from xysieve.io.text.rows import Layout
from xysieve.study.infer.grid import Grid

_PEDIGREE_SUFFIXES = (".fam", ".psam")
_SUFFIXES = (".phe", ".phen", ".pheno", ".cov", ".covar", ".qcovar", ".eigenvec")
_DOSAGE_COLUMNS = ["SNP", "A1", "A2"]


def with_header(
    layout: Layout, records: Sequence[Record], path: Path, known_ids: Sequence[pd.Index]
) -> Layout:
    """Name the columns of a table of samples that has no header.

    `known_ids` are those of the genotypes beside it, in each way in which they can be written.
    """
    has_corner = layout.header is not None and layout.header[0] != ""
    if known_ids and has_corner and _are_samples(records[layout.start - 1 :], known_ids):
        layout = replace(layout, header=None, start=layout.start - 1)
    suffix = path.suffix.lower()
    if layout.header or not (known_ids or suffix in _SUFFIXES + _PEDIGREE_SUFFIXES):
        return layout
    if suffix in _PEDIGREE_SUFFIXES and layout.width >= len(PEDIGREE):
        ids = PEDIGREE
    else:
        ids = _id_columns([row[:3] for row in _rows(records[layout.start :])], known_ids)
    return replace(layout, header=ids + trait_names(layout.width - len(ids))) if ids else layout


def _rows(records: Sequence[Record]) -> list[list[str]]:
    written = (x for x in records if not (is_blank(x.text) or is_comment(x.text)))
    return [[cell.strip() for cell in record.cells] for record in written]


def _are_samples(records: Sequence[Record], known_ids: Sequence[pd.Index]) -> bool:
    """Whether the first rows start with known ids. One of gaps or words looks like a header."""
    starts = [" ".join(row[:2]) for row in [records[0].cells, *_rows(records[1:])[:1]]]
    # The ids may be FID and IID, one of them alone, or an IID after the 0 of no family.
    forms = [{start, start.partition(" ")[0], start.removeprefix("0 ")} for start in starts]
    return all(any(known.isin(ids).any() for known in known_ids) for ids in forms)


def _id_columns(rows: list[list[str]], known_ids: Sequence[pd.Index]) -> list[str]:
    """FID and IID or, if the second column is a trait, IID alone."""

    def are_known(ids: pd.Index) -> bool:
        return any(ids.isin(known).mean() > 0.5 for known in known_ids)

    width = min(map(len, rows), default=0)
    if width < 2:
        return []
    first, second = (pd.Index([row[column] for row in rows]) for column in (0, 1))
    if width == 2:
        return ["IID"] if are_known(first) or all(map(is_word, first)) else []
    if first.has_duplicates or first.equals(second) or are_known(first + " " + second):
        return ["FID", "IID"]
    could_be_ids = second.is_unique and all(is_word(x) or WHOLE.fullmatch(x) for x in second)
    return ["FID", "IID"] if could_be_ids and not are_known(first) else ["IID"]


def refuse_probabilities(head: Sequence[Record], name: str) -> None:
    """PLINK 1's dosage files give a sample two ids and up to three numbers, but no sign of that."""
    start = [cell.strip().upper() for cell in head[0].cells[:6]] if head else []
    if not any(start[k : k + 3] == _DOSAGE_COLUMNS for k in range(4)):
        return
    header, *rows = ([*filter(None, row[start.index("A2") + 1 :])] for row in _rows(head))
    cells = [x for row in rows for x in row]
    if not cells or not all(NUMBER.fullmatch(x) or is_gap(x) for x in cells):
        return
    numbers = pd.to_numeric(pd.Series(cells), errors="coerce").to_numpy(float)
    ids, values = len(header), len(rows[0])
    in_pairs = values == ids and not (ids % 2 or len(cells) % 2)
    if 2 * values in (ids, 3 * ids, 4 * ids, 6 * ids) or (
        in_pairs and np.nanmax(numbers[::2] + numbers[1::2], initial=0) <= 1.01
    ):
        raise InputError(
            f"{name} is a PLINK 1 dosage file, with two ids or several probabilities for each "
            "sample: convert it with plink2 --import-dosage and --make-pgen"
        )


def is_table(grid: Grid) -> bool:
    """Whether a grid is a file that PLINK's codes for gaps apply to."""
    return grid.is_file and grid.is_plink and not grid.numbers.holds_genotypes


def with_gaps(grid: Grid) -> Grid:
    """−9 is missing, in traits, covariates and genotypes alike."""
    return replace(grid, numbers=WithGaps(grid.numbers, MISSING_NUMBER)) if is_table(grid) else grid


def _named(grid: Grid, *names: str) -> Indices:
    if not grid.is_plink or grid.header is None or grid.numbers.holds_genotypes:
        return NOWHERE
    return np.flatnonzero(grid.header.str.upper().isin(names))


def relatives(grid: Grid) -> Indices:
    """The columns that name a sample's source or its parents. They are never data."""
    parents = _named(grid, "PAT", "MAT")
    return np.append(_named(grid, "SID"), parents if len(parents) == 2 else NOWHERE)


def family(grid: Grid) -> Indices:
    """The `relatives`, and the family's id. Their repeating words are no categories."""
    return np.append(_named(grid, "FID"), relatives(grid))


def _phenotype(grid: Grid) -> Indices:
    """The one trait of a .raw file, whose further columns are genotypes."""
    found = _named(grid, "PHENOTYPE")
    return found if len(relatives(grid)) >= 2 and found.tolist() == [len(PEDIGREE)] else NOWHERE


def pedigree(grid: Grid, predictors: bool) -> Indices:
    """The columns that are no responses or, with `predictors`, no predictors."""
    apart = relatives(grid), _named(grid, "SEX"), _phenotype(grid) if predictors else NOWHERE
    return np.concatenate(apart)


def missing_categories(grid: Grid, column: int) -> tuple[str, ...]:
    """What stands for a gap in a column of words."""
    if not grid.is_plink:
        return ()
    return (str(MISSING_NUMBER), MISSING_CATEGORY, *["0"] * (column in _named(grid, "SEX")))


def zero_is_missing(grid: Grid, columns: Indices, traits: bool) -> Mask:
    """Which columns use 0 for "unknown": SEX and, among `traits`, those that are coded 1 and 2."""
    found = np.zeros(len(columns), bool)
    if not is_table(grid):
        return found
    sex, phenotype = np.isin(columns, _named(grid, "SEX")), _phenotype(grid)
    may_be = sex | (traits & (np.isin(columns, phenotype) if len(phenotype) else True))
    values = grid.numbers.source().take(columns[may_be])
    zeros, ones, twos = ((values == code).sum(axis=0) for code in (0, 1, 2))
    coded = zeros + ones + twos == (~np.isnan(values)).sum(axis=0)
    # A column of 0 and 1 is taken as it is, unless it is the SEX of a pedigree.
    telling = np.where(sex[may_be], (twos > 0) | (len(relatives(grid)) >= 2), ones * twos > 0)
    found[may_be] = coded & (zeros > 0) & telling
    return found
