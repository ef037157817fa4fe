"""What a file of genotypes holds, and the matrix that one or several such files make."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from xysieve.core.arrays import Indices
from xysieve.core.errors import InputError, counted, listing
from xysieve.io.contents import Matrix
from xysieve.io.genotypes.chromosomes import spelled_out
from xysieve.io.genotypes.joined import Joined
from xysieve.io.stores import Store

_TEXT = pa.large_string()
VARIANTS = pa.schema(
    {
        "variant": _TEXT,
        "chromosome": _TEXT,
        "position": pa.int64(),
        "counted_allele": _TEXT,
        "other_allele": _TEXT,
    }
)
Variant = tuple[str, str, int, str, str]  # in that order

_SEXES = {"1": 1.0, "m": 1.0, "male": 1.0, "2": 2.0, "f": 2.0, "female": 2.0}
# plink2 writes FID_IID where a format has one id. Either part may hold underscores too.
_JOINTS = r"^(.+)_(\1)$", r"^(.+?)_(.+)$", r"^(.+)_(.+)$"
_VARIANTS_AT_ONCE = 1 << 16


class Fileset(NamedTuple):
    """The contents of one file, with those that belong to it."""

    name: str
    store: Store
    samples: pd.DataFrame  # IID and, if they are known, FID, SEX and any traits
    variants: pa.Table  # of `VARIANTS`
    joint_ids: bool = False  # whether its IID may be FID_IID


class VariantList:
    """Variants that are met one by one. Arrow keeps a million of them in a few megabytes."""

    def __init__(self, name: str) -> None:
        self._name = name  # of their file
        self._tables: list[pa.Table] = []
        self._latest: list[Variant] = []

    def add(self, variant: Variant) -> None:
        if len(self._latest) == _VARIANTS_AT_ONCE:
            self._tables, self._latest = [self.table()], []
        self._latest.append(variant)

    def place(self, number: int) -> str:
        """Where a user finds a variant."""
        variant = self.table().slice(number, 1).to_pylist()[0]
        return f"{self._name}, {variant['chromosome']}:{variant['position']}"

    def table(self) -> pa.Table:
        columns = [*zip(*self._latest, strict=True)] or [()] * len(VARIANTS)
        return pa.concat_tables([*self._tables, pa.table(columns, schema=VARIANTS)])


def sexes(cells: pd.Series) -> pd.Series:
    """1 for a male, 2 for a female, and NaN for anything else, such as PLINK's 0."""
    return cells.str.lower().map(_SEXES)


def as_matrix(files: Sequence[Fileset]) -> Matrix:
    """The variants of all files side by side, with the samples in the first one's order."""
    for file in files:
        if 0 in file.store.shape:
            lacking = "variants" if len(file.samples) else "samples"
            raise InputError(f"{file.name} has no genotypes: it lists no {lacking}")
    first, store = files[0], files[0].store
    if len(files) > 1:
        store = Joined.of([x.store for x in files], [_order(x, first) for x in files])
    variants = pa.concat_tables(x.variants for x in files).combine_chunks()
    chromosomes = spelled_out(variants["chromosome"], store.source())
    variants = variants.set_column(1, "chromosome", chromosomes)
    in_arrow = {_TEXT: pd.StringDtype("pyarrow")}.get
    matrix = Matrix(
        store,
        pd.Index(pd.arrays.ArrowStringArray(_names(variants))),
        row_annotations=_samples(files),
        column_annotations=variants.drop_columns("variant").to_pandas(types_mapper=in_arrow),
        other_ids=[*_parts_of(first.samples["IID"])] if first.joint_ids else (),
    )
    pa.default_memory_pool().release_unused()
    return matrix


def _names(variants: pa.Table) -> pa.ChunkedArray:
    """A variant without an id is called chromosome:position."""
    ids = variants["variant"]
    if not pc.any(unnamed := pc.equal(ids, ".")).as_py():
        return ids
    place = variants["chromosome"], variants["position"].cast(_TEXT), pa.scalar(":", _TEXT)
    return pc.if_else(unnamed, pc.binary_join_element_wise(*place), ids)


def _samples(files: Sequence[Fileset]) -> pd.DataFrame:
    """The first file's. It may lack the sexes, which a VCF file shows only on chromosome X."""
    first = files[0]
    sexed = next((x for x in files if "SEX" in x.samples and x.samples["SEX"].any()), first)
    if sexed is first:
        return first.samples
    sex, order = sexed.samples["SEX"].to_numpy(), _order(sexed, first)
    return first.samples.assign(SEX=sex if order is None else sex[order])


def _order(file: Fileset, first: Fileset) -> Indices | None:
    """Where a file has each of the first one's samples, unless it lists them alike."""
    families = "FID" in file.samples and "FID" in first.samples
    own, wanted = (
        pd.Index(x["FID"] + " " + x["IID"] if families else x["IID"])
        for x in (file.samples, first.samples)
    )
    if own.equals(wanted):
        return None
    for one, ids, other, others in [(first, wanted, file, own), (file, own, first, wanted)]:
        if len(lone := ids.difference(others, sort=False)):
            raise InputError(
                f"{other.name} lacks {counted(len(lone), 'sample')} that {one.name} has "
                f"({listing(lone, 3)}): the files of one study must hold the same samples"
            )
        if ids.has_duplicates:
            raise InputError(f"{one.name} repeats the sample {listing(ids[ids.duplicated()], 3)}")
    return own.get_indexer(wanted)


def _parts_of(ids: pd.Series) -> Iterator[pd.Index]:
    """What another table may call these samples, if their ids are FID_IID."""
    seen: list[pd.Index] = []
    for joint in _JOINTS:
        if not all(map(re.compile(joint).match, ids)):
            continue
        parts = ids.str.extract(joint)
        for part in map(pd.Index, [parts[1], parts[0] + " " + parts[1], parts[0]]):
            if part.is_unique and not any(map(part.equals, seen)):
                seen.append(part)
                yield part
