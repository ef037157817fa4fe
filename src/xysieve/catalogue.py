"""The screening statistics by name. Nothing numerical is imported, so `--help` can list them."""

from typing import NamedTuple


class Entry(NamedTuple):
    """What users are told of a statistic, and where it is computed."""

    where: str  # a `Method` in xysieve.screening.statistics, as module:name
    correlation: str  # the kind of signed correlation that goes with it
    meaning: str
    null: str = "permutation"  # how a report says that its p-values were obtained
    credit: str = "He, Zhou and Zou 2021"


_F = "an F test or by permutation"
STATISTICS = {
    "omnibus": Entry(
        "omnibus:omnibus",
        "normal scores",
        "four tests in one, for an effect on one response, on many, or on a contrast",
        "formula or, under heavy tails on both sides, by permutation",
        "after He, Zhou and Zou 2021, on normal scores",
    ),
    "mrcc2": Entry("kendall:mrcc2", "Kendall", "canonical correlation, from Kendall's tau-b"),
    "mrcc1": Entry("linear:mrcc1", "Spearman", "canonical correlation, from Spearman's rho", _F),
    "mcc": Entry("linear:mcc", "Pearson", "canonical correlation, from Pearson's r"),
    "msis": Entry("linear:msis", "Pearson", "the sum of squared Pearson correlations"),
    "mrrcs": Entry("kendall:mrrcs", "Kendall", "the sum of squared Kendall correlations"),
    "mnis": Entry("splines:mnis", "Pearson", "the variance that a cubic spline explains"),
    "dcs": Entry("distance:dcs", "Pearson", "distance correlation"),
    "mccd": Entry("determination:mccd", "Spearman", "the fit of a kernel regression on ranks"),
}
