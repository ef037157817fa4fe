"""From tables to one study: `infer` finds what each holds, and `align` pairs their samples."""

from xysieve.study.covariates import Coding, code_covariates
from xysieve.study.genome import genomic_positions
from xysieve.study.loading import load_study
from xysieve.study.new_samples.loading import load_new_samples
from xysieve.study.new_samples.trained import Trained
from xysieve.study.opening import read_table
from xysieve.study.study import Reading, Study
from xysieve.study.table import Table

__all__ = [
    "Coding",
    "Reading",
    "Study",
    "Table",
    "Trained",
    "code_covariates",
    "genomic_positions",
    "load_new_samples",
    "load_study",
    "read_table",
]
