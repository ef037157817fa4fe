"""The names of chromosomes, which each program writes in its own way."""

import re
from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

SEX_AND_MITOCHONDRIAL = {"23": "X", "24": "Y", "25": "XY", "26": "MT"}  # as PLINK numbers them

_PLAIN = re.compile(r"(?i)(?:chr(?:om(?:osome)?)?[ _]?)?(\d+[a-z]?|[xywz]|xy|mt?)(?:\.0)?")


def is_plain(name: str) -> bool:
    """Whether a name is a chromosome's number or letter, unlike ``scaffold_12``."""
    return _PLAIN.fullmatch(name) is not None


def bare(name: str) -> str:
    """``1`` for ``chr1``, ``X`` for ``chrx`` and ``MT`` for ``chrM``."""
    name = plain[1].upper() if (plain := _PLAIN.fullmatch(name)) else name
    return "MT" if name == "M" else name


def plink_codes(names: Collection[str]) -> dict[str, str]:
    """What 23 to 26 mean among these bare names: nothing, if the species has more autosomes."""
    beyond = any(name.isdecimal() and int(name) > 26 for name in names)
    twice = any(code in names and x in names for code, x in SEX_AND_MITOCHONDRIAL.items())
    return {} if beyond or twice else SEX_AND_MITOCHONDRIAL


def spelled_out(chromosomes: pa.ChunkedArray) -> pa.ChunkedArray:
    """Write 23 to 26 and M as X, Y, XY and MT. Every other name stays as it is."""
    written = pc.unique(chromosomes)
    names = {name: bare(name) for name in written.to_pylist()}
    meanings = plink_codes(set(names.values())) | {"MT": "MT"}
    if (spelled := [meanings.get(x, name) for name, x in names.items()]) == list(names):
        return chromosomes
    return pa.array(spelled, written.type).take(pc.index_in(chromosomes, written))
