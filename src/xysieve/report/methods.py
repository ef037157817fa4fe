"""The methods paragraph of a report, ready to paste into a paper."""

from xysieve.catalogue import STATISTICS
from xysieve.core.errors import counted
from xysieve.results.analysis import Analysis
from xysieve.results.findings import in_words

_REGRESSORS = {
    "screen": "the lead predictors of the independent signals among those",
    "pca": "the leading principal components of the standardised predictors",
    "lasso": "the predictors that a lasso picked on the other half of the samples",
    "none": "all predictors",
}
REFERENCES = (
    "He D, Zhou Y, Zou H. On sure screening with multiple responses. "
    "Statistica Sinica 31 (2021), 1749–1777.",
    "Khare K, Su Z. Response variable selection in multivariate linear regression. "
    "Statistica Sinica 34 (2024), 1325–1345.",
)


def methods_paragraph(analysis: Analysis, by: str | None = None) -> str:
    """What was done, in the past tense, with the settings of this run."""
    record, settings = analysis.record, analysis.record.settings
    sentences = [
        f"We analysed {counted(len(record.samples_used), 'sample')} with xysieve "
        f"{record.versions['xysieve']}" + (f", separately for each {by}." if by else ".")
    ]
    if record.covariates:
        sentences.append(f"All steps were adjusted for {in_words(record.covariates, 12)}.")
    if "method" in settings:
        sentences += _screening(analysis, by)
    if record.regressors or by:
        route = _REGRESSORS["screen" if by and settings["reduce"] == "auto" else record.reduce]
        if by and settings["reduce"] == "auto":
            route += " (or on all, where they numbered at most a quarter of the samples)"
        sentences += [f"The responses were regressed on {route}.", *_roles(analysis)]
    else:
        sentences.append("No predictor was left on which to test the responses.")
    if validation := record.validation:
        model = "a multi-response lasso was fitted to the top-ranked predictors. Its penalty"
        if "held_out_r2" in analysis.responses:  # which folders of version 1 lack
            model = "ridge, stagewise and stepwise regressions were blended. Their weights"
        sentences.append(
            f"For prediction, {model} and error came from {validation.folds}-fold "
            "cross-validation, with all screening repeated inside each fold."
        )
    return " ".join(sentences)


def _screening(analysis: Analysis, by: str | None) -> list[str]:
    settings, shrinkage = analysis.record.settings, analysis.record.shrinkage
    statistic = STATISTICS[settings["method"]]
    sentences = [
        "Each predictor was scored against all responses jointly by "
        f"{statistic.meaning} ({settings['method']}; {statistic.credit})."
    ]
    if shrinkage and not by:
        sentences.append(f"The responses' correlation matrix was shrunk by {shrinkage:.2g}.")
    if settings["iterate"]:
        sentences.append("The screen was repeated given the predictors admitted so far.")
    sentences.append(
        f"P-values were obtained by {statistic.null}, and predictors were called significant at a "
        "family-wise error rate of 5% (Bonferroni)."
    )
    if settings["fdr"] is not None:
        sentences.append(
            f"Selection held the false discovery rate at {settings['fdr']:g} (Benjamini–Hochberg)."
        )
    return sentences


def _roles(analysis: Analysis) -> list[str]:
    settings = analysis.record.settings
    if settings["roles"]:
        how = "beforehand"
    elif settings["response_method"] == "lasso":
        how = "by two adaptive group lassos"
    else:
        how = (
            "by xysieve's stepwise tests, at a false discovery rate of "
            f"{settings['response_fdr']:g} (Benjamini–Yekutieli)"
        )
    return [
        f"They were classed as dynamic, ancillary or static (Khare and Su 2024) {how}.",
        "Coefficients of dynamic responses were estimated given their ancillary responses, with "
        "95% intervals conditional on the selection.",
    ]
