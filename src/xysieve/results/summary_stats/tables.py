"""What the files hold: a table of each response's effects, and the metadata that describe it."""

from dataclasses import dataclass, field
from datetime import date
from functools import partial
from hashlib import md5
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from xysieve.core.arrays import Array, Floats, Indices
from xysieve.core.version import __version__
from xysieve.results.folder import writing
from xysieve.results.summary_stats.rows import MOST_BYTES, PADDING, write_rows
from xysieve.results.tsv import run_together, text_cells
from xysieve.screening.effects.scan import Effects, cases_of
from xysieve.study import Study
from xysieve.study.genome import chromosomes_of

HEADER = (
    b"chromosome\tbase_pair_location\teffect_allele\tother_allele\tbeta\tstandard_error\t"
    b"effect_allele_frequency\tp_value\tn\trsid\tpredictor\n"
)
_MISSING, _NOT_REPORTED = "#NA", "NR"
_CODES = {"X": "23", "XY": "23", "PAR1": "23", "PAR2": "23", "Y": "24", "MT": "25"}
_HUMAN_AUTOSOMES = 22
_VARIANTS_AT_ONCE = 2**16
_PENDING_BYTES, _MOST_PENDING = 2**25, 2**17  # of all tables together, and of one

new_md5 = partial(md5, usedforsecurity=False)


@dataclass(frozen=True)
class Labels:
    """The cells that a variant has in every table, as `write_rows` takes them."""

    text: Array
    starts: Array
    copies: Floats  # (p,) what X counts for one allele: 2 on chromosomes that nobody has twice
    is_sorted: bool

    @classmethod
    def of(cls, study: Study) -> "Labels":
        about, names = study.predictor_annotations, study.predictor_names
        chromosomes, positions = chromosomes_of(about), about["position"].to_numpy()
        assert chromosomes is not None
        codes = pd.Index([*_coded(chromosomes.categories), _MISSING], dtype=object)
        places = chromosomes.codes % len(codes)  # a missing one has −1
        cells, texts, lengths = text_cells(codes), [], [np.zeros(1, np.int64)]
        for at in range(0, len(names), _VARIANTS_AT_ONCE):
            some = slice(at, at + _VARIANTS_AT_ONCE)
            both = _ends(cells.take(places[some]), about.iloc[some], names[some])
            lengths.append(np.column_stack([*map(pc.binary_length, both)]).ravel())
            texts.append(run_together(pc.binary_join_element_wise(*both, "")))
        steps = np.diff(np.nan_to_num(pd.to_numeric(codes, "coerce"), nan=1e9)[places])
        return cls(
            np.frombuffer(b"".join([*texts, PADDING]), np.uint8),
            np.concatenate(lengths).cumsum(),
            np.where(chromosomes.isin(["Y", "MT"]), 2.0, 1.0),
            bool(np.where(steps == 0, np.diff(positions) >= 0, steps > 0).all()),
        )


def _coded(chromosomes: pd.Index) -> list[str]:
    """The format numbers the human X, Y and MT. With more autosomes, they keep their letters."""
    human = not any(x.isdecimal() and int(x) > _HUMAN_AUTOSOMES for x in chromosomes)
    return [_CODES.get(name, name) if human else name for name in chromosomes]


def _ends(chromosomes: pa.Array, about: pd.DataFrame, names: pd.Index) -> tuple[pa.Array, pa.Array]:
    """The text before each variant's numbers, and after them."""
    positions, ids = pa.array(about["position"]).cast(pa.string()), text_cells(names)
    alleles = map(text_cells, [about["counted_allele"], about["other_allele"]])
    rsids = pc.if_else(pc.match_substring_regex(ids, r"^rs\d+$"), ids, _MISSING)
    join = pc.binary_join_element_wise
    return join(chromosomes, positions, *alleles, "", "\t"), join(
        "", rsids, join(ids, "\n", ""), "\t"
    )


@dataclass
class Table:
    """One response's file. It is open only for each write, as there may be thousands."""

    path: Path
    pending: bytearray = field(default_factory=lambda: bytearray(HEADER))
    checksum: Any = field(default_factory=new_md5)
    rows: int = 0
    last: int = -1  # of the variants so far
    in_order: bool = True  # of X

    def flush(self, more: bytes | memoryview = b"") -> None:
        with writing(self.path), self.path.open("ab") as file:
            for text in (self.pending, more):
                file.write(text)
                self.checksum.update(text)
        self.pending.clear()


class Tables:
    """Those of one study, which grow as its effects come in."""

    def __init__(self, study: Study, paths: list[Path]) -> None:
        self.study, self.labels = study, Labels.of(study)
        self.tables = [*map(Table, paths)]
        self._method = "Least squares"  # for the quantitative responses
        self._most_pending = min(_PENDING_BYTES // len(paths), _MOST_PENDING)

    def start_again(self, method: str) -> None:
        """For the effects of another method."""
        self._method = method
        for table in self.tables:
            table.path.unlink(missing_ok=True)
        self.tables = [Table(table.path) for table in self.tables]

    def add(self, responses: Indices, variants: Indices, effects: Effects) -> None:
        text = self.labels.text
        starts = self.labels.starts
        copies = self.labels.copies[variants]
        room = (starts[2 * variants + 2] - starts[2 * variants] + MOST_BYTES).sum()
        out, numbers = np.empty(room, np.uint8), np.empty((4, len(variants)))
        numbers[2], observed = effects.frequency, effects.observed.astype(np.int64)
        for j, response in enumerate(responses):
            np.multiply(effects.beta[:, j], copies, out=numbers[0])
            np.multiply(effects.standard_error[:, j], copies, out=numbers[1])
            numbers[3] = effects.log_p[:, j]
            size, rows = write_rows(out, text, starts, variants, numbers, observed)
            table = self.tables[response]
            table.rows += rows
            table.in_order &= bool(table.last < variants[0])
            table.last = variants[-1]
            if len(table.pending) + size > self._most_pending:
                table.flush(out[:size].data)
            else:
                table.pending += out[:size].data

    def metadata(self, response: int) -> dict[str, Any]:
        """Of a finished table. What no input tells, such as the assembly, is not reported."""
        study, table, y = self.study, self.tables[response], self.study.Y[:, response]
        n, cases = int(np.count_nonzero(~np.isnan(y))), cases_of(y)
        samples: dict[str, Any] = {"sample_size": n, "case_control_study": cases is not None}
        if cases is None:
            kind = study.y_transform.kind
            method = self._method + (f", on the {kind} scale." if kind != "none" else ".")
        else:
            samples |= {"case_count": int(cases.sum()), "control_count": n - int(cases.sum())}
            method = (
                f"Logistic regression: beta is the log odds ratio of the value {y[cases][0]:g}, "
                "and p is from the score test with a saddlepoint tail."
            )
        return {
            "author_notes": f"{method} Of {len(self.labels.copies):,} variants, {table.rows:,} "
            "pass the filters and have an estimate.",
            "date_metadata_last_modified": date.today(),
            "trait_description": [str(study.response_names[response])],
            "genome_assembly": _NOT_REPORTED,
            "coordinate_system": "1-based",
            "genotyping_technology": [_NOT_REPORTED],
            "samples": [{"sample_ancestry_category": [_NOT_REPORTED], **samples}],
            "data_file_name": table.path.name,
            "file_type": "GWAS-SSF v1.1",
            "data_file_md5sum": table.checksum.hexdigest(),
            "analysis_software": f"xysieve {__version__}",
            "adjusted_covariates": [*map(str, study.coding.names)],
            "is_harmonised": False,
            "is_sorted": self.labels.is_sorted and table.in_order,
        }
