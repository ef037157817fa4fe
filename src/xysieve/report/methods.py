"""The methods paragraph of a report, ready to paste into a paper."""

from collections import Counter

from xysieve.catalogue import STATISTICS
from xysieve.core.errors import counted
from xysieve.design.evidence import most_leads
from xysieve.results.analysis import Analysis
from xysieve.results.dependence import BY_CHROMOSOME
from xysieve.results.findings import in_words, joined
from xysieve.results.grouped import GroupedAnalysis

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
_ONE_RESPONSE = (
    "Each predictor was tested for its correlation with the response, on normal scores{}."
)
_STRATA = "The evidence between subjects and that within them were found apart, and combined."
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


def groups_of(result: Analysis | GroupedAnalysis) -> list[Analysis]:
    """They share their samples and settings, but each may have its own kinship and regressors."""
    return [result] if isinstance(result, Analysis) else [*result.groups.values()]


def covariates_of(analysis: Analysis) -> list[str]:
    """Those in use, as they were given: a factor once, however many levels it has."""
    coding = analysis.model.coding
    sources = coding.sources
    return [*dict.fromkeys(sources[column] for column in coding.names)]


def methods_paragraph(result: Analysis | GroupedAnalysis) -> str:
    """What was done, in the past tense, with the settings of this run."""
    groups = groups_of(result)
    by = result.by if isinstance(result, GroupedAnalysis) else None
    sentences = _data(groups[0], by) + about_dependence(groups)
    if "method" in groups[0].record.settings:
        sentences += _screening(groups)
    if regressed := [group for group in groups if group.record.regressors]:
        sentences += [_regressors(regressed, len(groups)), *_roles(regressed)]
    else:
        sentences.append("No predictor was left on which to test the responses.")
    return " ".join(sentences + _prediction(groups))


def _where(count: int, groups: int) -> str:
    """The end of a clause that may hold for only some groups."""
    return "" if count == groups else f" in {count:,} of {counted(groups, 'group')}"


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
    if settings.get("min_prevalence") and settings.get("y_transform") in _SCALES:
        sentences.append("So were responses below that prevalence.")
    if covariates := covariates_of(analysis):
        sentences.append(f"All steps were adjusted for {in_words(covariates, 30)}.")
    return sentences


def about_dependence(groups: list[Analysis]) -> list[str]:
    """How repeated samples and relatives were allowed for, if they were."""
    sentences = []
    if subjects := groups[0].record.subjects:
        sentences.append(
            "Repeated samples were allowed for by a random intercept for each of "
            f"{counted(subjects, 'subject')}."
        )
    if related := [group.record for group in groups if group.record.kinship]:
        source = "given" if related[0].kinship == "given" else "estimated from the genotypes"
        if count := sum(any(BY_CHROMOSOME in note for note in x.notes) for x in related):
            source += BY_CHROMOSOME + _where(count, len(related))
        sentences.append(
            f"Relatedness was allowed for{_where(len(related), len(groups))} by a linear mixed "
            f"model, whose kinship was {source}."
        )
    return sentences


def _screening(groups: list[Analysis]) -> list[str]:
    settings = groups[0].record.settings
    sentences = _omnibus(groups) if settings["method"] == "omnibus" else _papers_statistic(groups)
    if settings["iterate"]:
        sentences.append("The screen was repeated given the predictors admitted so far.")
    sentences.append(
        f"P-values were obtained by {STATISTICS[settings['method']].null}, and predictors were "
        "called significant at a family-wise error rate of 5% (Bonferroni)."
    )
    if settings["fdr"] is not None:
        sentences.append(
            f"Selection held the false discovery rate at {settings['fdr']:g} (Benjamini–Hochberg)."
        )
    if _has_signals(groups[0]):
        sentences.append(_SIGNALS)
    return sentences


def _has_signals(analysis: Analysis) -> bool:
    """Whether it looked for any, which version 1 did not."""
    return "members" in analysis.signals


def _omnibus(groups: list[Analysis]) -> list[str]:
    test = _OMNIBUS if any(len(group.responses) > 1 for group in groups) else _ONE_RESPONSE
    genotypes = "counted_allele" in groups[0].predictors
    sentences = [test.format(", but with genotypes as counts of alleles" if genotypes else "")]
    if groups[0].record.subjects and not any(group.record.kinship for group in groups):
        sentences.append(_STRATA)
    return sentences


def _papers_statistic(groups: list[Analysis]) -> list[str]:
    statistic = STATISTICS[method := groups[0].record.settings["method"]]
    sentences = [
        "Each predictor was scored against all responses jointly by "
        f"{statistic.meaning} ({method}; {statistic.credit})."
    ]
    shrinkages = {group.record.shrinkage for group in groups}
    if most := max(shrinkages):
        amount = f"{most:.2g}" if len(shrinkages) == 1 else f"up to {most:.2g}"
        sentences.append(f"The responses' correlations were shrunk by {amount}.")
    return sentences


def _regressors(regressed: list[Analysis], groups: int) -> str:
    kinds = Counter(map(_kind_of_regressors, regressed))
    clauses = [f"on {kind}{_where(count, groups)}" for kind, count in kinds.most_common()]
    return f"The responses were regressed {joined(clauses)}."


def _kind_of_regressors(analysis: Analysis) -> str:
    record = analysis.record
    if record.reduce == "screen" and not _has_signals(analysis):
        return "the significant predictors"
    are_many = len(record.regressors) > most_leads(len(record.samples_used), len(record.covariates))
    if record.reduce == "screen" and are_many and record.settings["response_method"] != "lasso":
        return "the lead predictors that each was paired with"
    return _REGRESSORS[record.reduce]


def _roles(groups: list[Analysis]) -> list[str]:
    record, robust = groups[0].record, has_robust_roles(groups[0])
    if record.settings["roles"]:
        how = "beforehand"
    elif record.settings["response_method"] == "lasso":
        how = "by two adaptive group lassos"
    else:
        how = (
            f"by xysieve's tests, at a false discovery rate of {record.settings['response_fdr']:g} "
            f"(Benjamini–{'Hochberg' if robust else 'Yekutieli'})"
        )
    independent = sum(not (group.record.subjects or group.record.kinship) for group in groups)
    shared = " and for noise that responses share" + _where(independent, len(groups))
    fit = "Least-squares" if independent == len(groups) else "Generalised least-squares"
    estimates = _ROBUST_ROLES.format(
        shared=shared if independent else "",
        fit=fit,
        summed=", summed by subject" if record.subjects else "",
    )
    return [
        f"Each response was classed as dynamic, ancillary or static (Khare and Su 2024) {how}.",
        estimates if robust else _PLAIN_ROLES,
    ]


def _prediction(groups: list[Analysis]) -> list[str]:
    if (validation := groups[0].validation) is None:
        return []
    model = "a multi-response lasso was fitted to the top-ranked predictors. Its penalty"
    if "held_out_r2" in groups[0].responses:  # which folders of version 1 lack
        model = "ridge, stagewise and stepwise regressions were blended. Their weights"
    units = ["subjects"] if groups[0].record.subjects else []
    if related := sum(bool(group.record.kinship) for group in groups):
        units.append("families" + _where(related, len(groups)))
    whole = f", and {joined(units)} kept whole" if units else ""
    sentences = [
        f"For prediction, {model} and error came from {validation.folds}-fold "
        f"cross-validation, with all screening repeated inside each fold{whole}."
    ]
    if any(x.validation and x.validation.relatives_error is not None for x in groups):
        sentences.append("Further folds that parted families also counted towards the weights.")
    return sentences
