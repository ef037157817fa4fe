"""Every option, declared once. The functions, the estimators, the commands and run.json follow.

Each stage reads the group that concerns it, and the last classes join groups for an interface.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf
from numbers import Integral
from os import PathLike
from typing import Any

from xysieve.catalogue import STATISTICS
from xysieve.core.declaring import Options, Values, one_of, option, real, whole, with_help
from xysieve.core.errors import InputError

Progress = Callable[[str, int, int], None]


def _names(given: Any) -> tuple[str, ...] | None:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return tuple(map(str, given if several else [given])) or None


def _levels(given: Any) -> tuple[str, ...] | None:
    return _names([f"{x}={given[x]}" for x in given] if isinstance(given, Mapping) else given)


def _is_encoding(name: Any) -> bool:
    try:
        return isinstance("".encode(name), bytes)
    except (LookupError, TypeError):
        return False


def _file_or_names(given: Any) -> str | tuple[str, ...]:
    """One text alone may be a file or a pattern."""
    several = isinstance(given, Iterable) and not isinstance(given, str)
    names = tuple(map(str, given if several else [given]))
    return names[0] if len(names) == 1 else names


def _seed(random_state: Any) -> Any:
    from xysieve.core.seeds import seed_from

    return seed_from(random_state)


def is_word(given: Any, *words: str) -> bool:
    """Whether an option that also takes arrays is one of these words."""
    return isinstance(given, str) and given in words


KINSHIP_WORDS = "auto", "estimate", "none"
FLAG = Values("", bool)
NAMES = Values("NAMES", list[str], convert=_names)
WANTED = Values("FILE|PATTERN|NAMES", list[str], convert=_file_or_names)
SOME_NAMES = replace(NAMES, wanted="name at least one", holds=bool)
AXIS = one_of({"rows": "a row for each sample", "columns": "a column for each sample"})
TRANSFORM = one_of(
    {
        "none": "as it is",
        "log": "logarithms to base 2",
        "cpm": "those of counts per million, by each sample's size factor",
        "clr": "centred log-ratios",
    },
    "transform",
)
SHARE = real("lie between 0 and 1", lambda v: 0 < v < 1)
PENALTY = real("be a number above zero", lambda v: 0 < v < inf)
POWER = real("be a number zero or more", lambda v: 0 <= v < inf)


@dataclass(frozen=True, eq=False)
class LayoutOptions(Options):
    """What settles an ambiguous table. Ordinary files need none of these."""

    x_samples: str | None = option(
        None, AXIS, "Where X has its samples. By default, along the labels that the tables share."
    )
    id_column: str | None = option(
        None, Values("NAME"), "The column of sample ids, in each table that has it."
    )
    match_ids: str | None = option(
        None,
        one_of({"exact": "drop those samples", "loose": "pair them"}),
        "What to do with sample ids that differ only in how they are written. By default they "
        "are refused, with a message that shows a pair.",
    )
    decimal: str | None = option(
        None,
        one_of({".": "as in 1,234.5", ",": "as in 1.234,5"}),
        "The decimal mark, where a file leaves it open.",
    )
    encoding: str | None = option(
        None,
        Values("NAME", wanted="name an encoding of text, such as cp1252", holds=_is_encoding),
        "The encoding of the text files, if it is not UTF-8. Excel on Windows writes cp1252.",
    )
    only_samples: Any = option(
        None,
        WANTED,
        "The samples to use: names, a file with one on each line, or a pattern such as 'P*'.",
    )


@dataclass(frozen=True, eq=False)
class ReadOptions(LayoutOptions):
    """How the inputs become one study."""

    y_samples: str | None = option(None, AXIS, "Where Y has its samples.")
    responses: Sequence[str] | None = option(
        None, NAMES, "The names of the responses to pick out of a wider table."
    )
    maf: float | None = option(
        None,
        real("lie between 0 and 0.5", lambda v: 0 <= v <= 0.5),
        "Set aside the predictors, coded 0 to 2, whose minor allele is rarer than this.",
    )
    max_missing: float | None = option(
        None,
        real("lie between 0 and 1", lambda v: 0 <= v <= 1),
        "Set aside the predictors that are missing in more than this share of the samples.",
    )
    chromosomes: Sequence[str] | None = option(
        None,
        SOME_NAMES,
        "Set aside the predictors on other chromosomes than these, such as 1-22,X.",
    )
    predictors: Sequence[str] | None = option(
        None,
        replace(SOME_NAMES, shown="FILE|NAMES"),
        "Set aside all predictors but these: their names, or a file that lists them. One that "
        "is text gets a 0/1 column for each level but its reference.",
    )
    reference: Sequence[str] | None = option(
        None,
        replace(NAMES, convert=_levels),
        "The level that a text predictor's others are compared with, as in diet=chow or just "
        "chow. By default, the first.",
    )
    x_transform: str | None = option(
        None,
        TRANSFORM,
        "The scale on which X is analysed. The model keeps it for new samples. By default X is "
        "left as it is, but counts whose totals follow Y stop the run.",
    )
    y_transform: str | None = option(
        None, TRANSFORM, "Likewise for Y. Effects and predictions are then on that scale."
    )
    min_prevalence: float | None = option(
        None,
        real("lie between 0 and 1", lambda v: 0 <= v <= 1),
        "Set aside the predictors that are other than zero in less than this share of the "
        "samples. If Y is transformed, leave out such responses too.",
    )


DEFAULTS = ReadOptions()


@dataclass(frozen=True, eq=False)
class RunOptions(Options):
    """What every job takes."""

    covariates: Any = option(
        None,
        Values("FILE|NAMES", list[str]),
        "Tables, or names of columns in any input. Several add up. They may hold numbers or text, "
        "and are removed from both sides.",
        saved=False,
    )
    subjects: Any = option(
        "auto",
        Values("FILE|COLUMN"),
        "Which samples belong together: labels, a table, or a column of any input. By default, a "
        "column such as subject or patient whose values repeat; none turns that off.",
        saved=False,
    )
    kinship: Any = option(
        "auto",
        Values("FILE|auto|estimate|none"),
        "How the samples are related: a matrix, its file from GEMMA or plink2, or an estimate from "
        "X's genotypes. By default it is estimated if relatives or populations inflate the scan.",
        saved=False,
    )
    missing: str = option(
        "allow",
        one_of({"allow": "a gap carries no information", "error": "refuse any gap"}),
        "Whether cells may be missing.",
    )
    n_jobs: int | None = option(
        None,
        whole("be a whole number of threads other than 0", lambda v: v != 0),
        "Threads; by default, all cores. Results do not depend on it.",
        "--threads",
        saved=False,
    )
    random_state: int = option(
        0,
        replace(whole("be a whole number from 0", lambda v: v >= 0), shown="SEED", convert=_seed),
        "Seeds all random draws.",
        "--seed",
    )
    progress: Progress | None = option(
        None,
        Values("", None),
        "A function that is called with a stage's name, the steps done and their total.",
        saved=False,
    )


@dataclass(frozen=True, eq=False)
class ScreeningOptions(RunOptions):
    """How predictors are scored and selected."""

    method: str | None = option(
        None,
        one_of({name: entry.meaning for name, entry in STATISTICS.items()}),
        "The statistic that scores a predictor against all responses; by default, omnibus. The "
        "others are those of He, Zhou and Zou.",
    )
    keep: int | None = option(
        None,
        whole("be a whole number from 1", lambda v: v >= 1),
        "Select so many predictors; by default 2⌈n/log n⌉.",
    )
    threshold: float | None = option(
        None,
        real("be a number", lambda v: v == v),
        "Or, with a method, select all with at least this score.",
    )
    fdr: float | None = option(
        None,
        real("be above 0 and at most 1", lambda v: 0 < v <= 1),
        "Or select the discoveries at this false discovery rate.",
    )
    pvalues: bool = option(False, FLAG, "Give p-values and q-values, as omnibus and fdr do too.")
    iterate: bool = option(
        False,
        FLAG,
        "Remove the best predictors and score again, to find those that they hide. This changes "
        "the ranking; scores and p-values stay marginal.",
    )
    shrinkage: float | str = option(
        "auto",
        real("be 'auto', or from 0 to below 1", lambda v: 0 <= v < 1, str),
        "Of the responses' correlations, in omnibus and the canonical statistics; 0 in the paper.",
    )
    standardize: bool = option(True, FLAG, "Whether dcs scales the responses to unit variance.")
    subsamples: int = option(
        0,
        whole("be a whole number from 0", lambda v: v >= 0),
        "Repeat the selection on so many random subsamples, to give each predictor's frequency.",
    )
    subsample_fraction: float = option(0.8, SHARE, "The share of the samples in each subsample.")
    scheduler: Any = option(
        None,
        Values("ADDRESS"),
        "Screen on this Dask cluster: an address, a client or a cluster.",
        saved=False,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        rules = [name for name in ("keep", "threshold", "fdr") if getattr(self, name) is not None]
        if len(rules) > 1:
            raise InputError(f"give one of keep, threshold and fdr, not {' and '.join(rules)}")
        if self.threshold is not None and self.method is None:
            raise InputError(
                "a threshold is in the units of a method, so name one: 'omnibus' for −log₁₀ p, "
                "or 'mrcc2' for a threshold that was chosen with version 0.1"
            )

    @property
    def statistic(self) -> str:
        return self.method or "omnibus"


@dataclass(frozen=True)
class Penalties(Options):
    """The tuning of Khare and Su's two adaptive group lassos, for ``response_method="lasso"``.

    Parameters
    ----------
    {options}

    Examples
    --------
    >>> study = xs.datasets.simulate_roles("few_responses")
    >>> penalties = xs.Penalties(lambda1=1e9)
    >>> analysis = xs.analyze(study.X, study.Y, response_method="lasso", penalties=penalties)
    >>> set(analysis.responses["role"])
    {'static'}
    """

    lambda1: float | None = option(None, PENALTY, "Selects dynamic responses; by default, by BIC.")
    lambda2: float | None = option(None, PENALTY, "Selects ancillary ones; by default, by BIC.")
    gamma1: float = option(2.0, POWER, "The power of the first lasso's adaptive weights.")
    gamma2: float = option(2.0, POWER, "The power of the second lasso's adaptive weights.")
    concord_alpha: float | None = option(
        None,
        PENALTY,
        "CONCORD's penalty. By default it is chosen by BIC, and CONCORD is used only when the "
        "responses are too many for their covariance to be inverted.",
    )


Penalties.__doc__ = with_help(Penalties.__doc__, Penalties)


@dataclass(frozen=True, eq=False)
class RoleOptions(RunOptions):
    """How responses are given their roles."""

    response_method: str = option(
        "stepwise",
        one_of(
            {
                "stepwise": "tests, at a false discovery rate",
                "lasso": "Khare and Su's two adaptive group lassos",
            },
            "method",
        ),
        "How the roles are found.",
    )
    response_fdr: float = option(0.05, SHARE, "The false discovery rate among dynamic responses.")
    roles: Any = option(
        None,
        Values("FILE"),
        "Known roles: a table with the columns response and role or, in Python, a mapping or a "
        "sequence in Y's order. A response that is not named is static.",
    )
    penalties: Penalties | None = option(
        None, Values("", Penalties), "Penalties for the method lasso. Those left out are tuned."
    )
    bootstrap: int = option(
        0,
        whole("be 0, or a whole number from 2", lambda v: v == 0 or v >= 2),
        "Resample the residuals so many times, to give the frequency of each role.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.penalties not in (None, Penalties()) and self.response_method != "lasso":
            raise InputError("the penalties and their powers belong to the roles' method='lasso'")


@dataclass(frozen=True, eq=False)
class ScreenOptions(ReadOptions, ScreeningOptions):
    """Those of `screen`."""

    summary_stats: str | PathLike[str] | None = option(
        None,
        Values("DIR", wanted="name a folder", holds=lambda v: v and isinstance(v, str | PathLike)),
        "For genotypes, write each variant's effect on each response to this folder, as a "
        "GWAS-SSF file for each response. That of a binary one is a log odds ratio.",
        saved=False,
    )


@dataclass(frozen=True, eq=False)
class ResponsesOptions(ReadOptions, RoleOptions):
    """Those of ``xysieve responses``."""


@dataclass(frozen=True, eq=False)
class AnalyzeOptions(ResponsesOptions, ScreenOptions):
    """Those of `analyze`."""

    pvalues: bool = option(True, Values("", None), "They are always computed.")
    by: str | None = option(
        None,
        Values("COLUMN"),
        "An annotation that X and Y share, such as the chromosome. Each of its values is analysed "
        "by itself.",
    )
    reduce: str = option(
        "auto",
        one_of(
            {
                "auto": "none if p ≤ n/4, else screen",
                "screen": "the leads of the screen's signals",
                "pca": "principal components",
                "lasso": "a lasso's choice on the other half of the samples",
                "none": "all of X",
            }
        ),
        "What the responses are regressed on to find their roles.",
    )
    components: float | None = option(
        None,
        real(
            "be a count, or a share below 1",
            lambda v: v > 0 and (v < 1 or isinstance(v, Integral)),
            str,
        ),
        "How many principal components, or what share of the variance. By default 80%, or n/4 "
        "components if that is fewer.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.components is not None and self.reduce not in ("auto", "pca"):
            raise InputError(f"components goes with reduce='pca', not {self.reduce!r}")
