"""The methods paragraph of a report, ready to paste into a paper."""

from xysieve.catalogue import STATISTICS
from xysieve.core.errors import counted
from xysieve.results.analysis import Analysis
from xysieve.results.dependence import BY_CHROMOSOME
from xysieve.results.findings import in_words
from xysieve.results.record import Record

_SCALES = {
    "log": "log2-transformed",
    "cpm": "transformed to log2 counts per million, by each sample's size factor",
    "clr": "transformed to centred log-ratios",
}
_FILTERS = {
    "maf": "a minor allele frequency below {:g}",
    "max_missing": "a share of missing values above {:g}",
    "min_prevalence": "a prevalence below {:g}",
}
_REGRESSORS = {
    "screen": "the signals' lead predictors",
    "pca": "the leading principal components of the standardised predictors",
    "lasso": "the predictors that a lasso picked on the other half of the samples",
    "none": "all predictors",
}
_OMNIBUS = (
    "Each predictor was tested against all responses jointly, on normal scores{}. Four tests were "
    "joined by the Cauchy rule: of a shrunken canonical correlation (after He, Zhou and Zou 2021), "
    "of the sum of squared correlations, and of the best single response, alone and given the "
    "others."
)
_SIGNALS = (
    "Significant predictors were grouped into independent signals by stepwise selection at the "
    "same cut. Pairs of a predictor and a response were called at a false discovery rate of 5% "
    "(Benjamini–Hochberg)."
)
_ROBUST_ROLES = (
    "The tests allowed for unequal variances{shared}, took skewed variables as normal scores and, "
    "with few samples, moderated the variances (Smyth 2004). {fit} coefficients of dynamic "
    "responses were moved part of the way toward those given their ancillary responses. Their 95% "
    "intervals rest on HC2 standard errors{summed}, and allow for the selection."
)
_PLAIN_ROLES = (
    "Coefficients of dynamic responses were estimated given their ancillary responses, with 95% "
    "intervals that take the roles as given."
)
_REFERENCES = {
    "He, Zhou and Zou 2021": "He D, Zhou Y, Zou H. On sure screening with multiple responses. "
    "Statistica Sinica 31 (2021), 1749–1777.",
    "Khare and Su 2024": "Khare K, Su Z. Response variable selection in multivariate linear "
    "regression. Statistica Sinica 34 (2024), 1325–1345.",
    "Smyth 2004": "Smyth GK. Linear models and empirical Bayes methods for assessing differential "
    "expression in microarray experiments. Statistical Applications in Genetics and Molecular "
    "Biology 3 (2004), article 3.",
}


def references(paragraph: str) -> list[str]:
    """The papers that it cites."""
    return [whole for cited, whole in _REFERENCES.items() if cited in paragraph]


def has_robust_roles(analysis: Analysis) -> bool:
    """Whether the default tests found them. Version 1 had other tests, and no q-values."""
    settings = analysis.record.settings
    stepwise = settings["response_method"] == "stepwise" and not settings["roles"]
    return stepwise and "q_value" in analysis.responses


def methods_paragraph(analysis: Analysis, by: str | None = None) -> str:
    """What was done, in the past tense, with the settings of this run."""
    sentences = _data(analysis, by) + about_dependence(analysis.record)
    if "method" in analysis.record.settings:
        sentences += _screening(analysis, by)
    if analysis.record.regressors or by:
        sentences += [_regressors(analysis, by), *_roles(analysis)]
    else:
        sentences.append("No predictor was left on which to test the responses.")
    if validation := (record := analysis.record).validation:
        model = "a multi-response lasso was fitted to the top-ranked predictors. Its penalty"
        if "held_out_r2" in analysis.responses:  # which folders of version 1 lack
            model = "ridge, stagewise and stepwise regressions were blended. Their weights"
        units = ["subjects"] * bool(record.subjects) + ["families"] * bool(record.kinship)
        whole = f", and {in_words(units)} kept whole" if units else ""
        sentences.append(
            f"For prediction, {model} and error came from {validation.folds}-fold "
            f"cross-validation, with all screening repeated inside each fold{whole}."
        )
    return " ".join(sentences)


def _data(analysis: Analysis, by: str | None) -> list[str]:
    record, settings = analysis.record, analysis.record.settings
    sentences = [
        f"We analysed {counted(len(record.samples_used), 'sample')} with xysieve "
        f"{record.versions['xysieve']}" + (f", separately for each {by}." if by else ".")
    ]
    for side, option in [("predictors", "x_transform"), ("responses", "y_transform")]:
        if scale := _SCALES.get(settings.get(option) or ""):
            sentences.append(f"The {side} were {scale}.")
    if rules := [rule.format(settings[x]) for x, rule in _FILTERS.items() if settings.get(x)]:
        sentences.append(f"Predictors with {' or '.join(rules)} were excluded.")
    if record.covariates:
        sentences.append(f"All steps were adjusted for {in_words(record.covariates, 12)}.")
    return sentences


def about_dependence(record: Record) -> list[str]:
    """How repeated samples and relatives were allowed for, if they were."""
    sentences = []
    if record.subjects:
        sentences.append(
            "Repeated samples were allowed for by a random intercept for each of "
            f"{counted(record.subjects, 'subject')}."
        )
    if record.kinship:
        source = "given" if record.kinship == "given" else "estimated from the genotypes"
        source += BY_CHROMOSOME * any(BY_CHROMOSOME in note for note in record.notes)
        sentences.append(
            f"Relatedness was allowed for by a linear mixed model, whose kinship was {source}."
        )
    return sentences


def _screening(analysis: Analysis, by: str | None) -> list[str]:
    record, settings = analysis.record, analysis.record.settings
    statistic = STATISTICS[settings["method"]]
    genotypes = "counted_allele" in analysis.predictors
    sentences = [_OMNIBUS.format(" of the responses and counts of alleles" * genotypes)]
    if settings["method"] != "omnibus":
        sentences = [
            "Each predictor was scored against all responses jointly by "
            f"{statistic.meaning} ({settings['method']}; {statistic.credit})."
        ]
        if record.shrinkage and not by:
            sentences.append(f"The responses' correlations were shrunk by {record.shrinkage:.2g}.")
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
    return sentences + [_SIGNALS] * ("members" in analysis.signals)


def _regressors(analysis: Analysis, by: str | None) -> str:
    record = analysis.record
    varies = by and record.settings["reduce"] == "auto"
    route = "screen" if varies else record.reduce
    regressors = _REGRESSORS[route]
    if route == "screen" and "members" not in analysis.signals:
        regressors = "the significant predictors"
    elif route == "screen" and 5 * len(record.regressors) > len(record.samples_used):
        regressors += " (each on those that it was paired with, if they were too many for one fit)"
    if varies:
        regressors += " (or on all, where they numbered at most a quarter of the samples)"
    return f"The responses were regressed on {regressors}."


def _roles(analysis: Analysis) -> list[str]:
    settings, robust = analysis.record.settings, has_robust_roles(analysis)
    if settings["roles"]:
        how = "beforehand"
    elif settings["response_method"] == "lasso":
        how = "by two adaptive group lassos"
    else:
        how = (
            f"by xysieve's tests, at a false discovery rate of {settings['response_fdr']:g} "
            f"(Benjamini–{'Hochberg' if robust else 'Yekutieli'})"
        )
    wording = {"shared": " and for noise that responses share", "fit": "Least-squares"}
    if analysis.record.subjects or analysis.record.kinship:
        wording = {"shared": "", "fit": "Generalised least-squares"}
    wording["summed"] = ", summed by subject" * bool(analysis.record.subjects)
    return [
        f"They were classed as dynamic, ancillary or static (Khare and Su 2024) {how}.",
        _ROBUST_ROLES.format(**wording) if robust else _PLAIN_ROLES,
    ]
