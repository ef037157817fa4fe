"""PLINK's .traw text, with a line for each variant. A genotype counts the allele COUNTED."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from xysieve.core.arrays import Array
from xysieve.core.errors import InputError
from xysieve.io.cells import Notation, parse_numbers
from xysieve.io.contents import Request
from xysieve.io.genotypes.calls import KeptDosages
from xysieve.io.genotypes.fileset import Fileset, VariantList
from xysieve.io.genotypes.plink_text import MISSING_NUMBER
from xysieve.io.text.files import TextFile

_HEADER = ["CHR", "SNP", "(C)M", "POS", "COUNTED", "ALT"]
_CELLS_AT_ONCE = 1 << 18

Lines = Iterator[tuple[int, str]]


def read(path: Path, request: Request) -> Fileset:
    """Read the whole file."""
    name, variants = request.name, VariantList(request.name)
    lines = (x for x in enumerate(TextFile(path, request).lines(), 1) if not x[1].isspace())
    header = next(lines, (0, ""))[1].split()
    if header[:6] != _HEADER or not (ids := header[6:]):
        raise InputError(f"{name} has no genotypes: it must start with {' '.join(_HEADER)} and ids")
    store = KeptDosages.of(_batches(lines, len(ids), variants, name), len(ids), variants.place)
    samples = pd.DataFrame({"IID": pd.Series(ids, dtype=object)})
    return Fileset(name, store, samples, variants.table(), joint_ids=True)


def _batches(lines: Lines, n: int, variants: VariantList, name: str) -> Iterator[Array]:
    while batch := list(islice(lines, max(_CELLS_AT_ONCE // n, 1))):
        rows = pc.ascii_split_whitespace(pa.array([line.strip() for _, line in batch]))
        for (number, _), row in zip(batch, rows, strict=True):
            about = row.values[:6].to_pylist()
            if len(row) != n + 6 or not about[3].removeprefix("-").isdecimal():
                raise InputError(f"{name} is cut short or damaged at line {number:,}")
            variants.add((about[1], about[0], int(about[3]), about[4], about[5]))
        numbers, words = parse_numbers(pc.list_slice(rows, 6).flatten(), Notation())
        numbers[numbers == MISSING_NUMBER], numbers[words] = np.nan, np.inf
        yield numbers.reshape(-1, n).astype(np.float32)
