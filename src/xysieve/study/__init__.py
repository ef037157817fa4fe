"""Reading the inputs, and matching their samples."""

from xysieve.options import ReadOptions
from xysieve.study.covariates import Coding
from xysieve.study.genome import genomic_positions
from xysieve.study.loading import load_study
from xysieve.study.reading import Reading
from xysieve.study.single import load_covariates, load_predictors, read_table
from xysieve.study.study import Study
from xysieve.study.table import Table

__all__ = [
    "Coding",
    "ReadOptions",
    "Reading",
    "Study",
    "Table",
    "genomic_positions",
    "load_covariates",
    "load_predictors",
    "load_study",
    "read_table",
]
