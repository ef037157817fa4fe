"""The findings of an analysis in plain sentences, for the terminal and the report alike."""

import pandas as pd

from xysieve.core.errors import counted, listing
from xysieve.prediction.validation import Validation
from xysieve.results.record import Record


def in_words(names: "pd.Series | list[str]", most: int = 5) -> str:
    """``a, b and c``, or ``a, b, c and 7 more``."""
    shown = [*map(str, names[: most + 1])]
    if len(names) > most + 1:
        shown[most] = f"{len(names) - most:,} more"
    return " and ".join([", ".join(shown[:-1]), shown[-1]] if len(shown) > 1 else shown)


def _are(count: int) -> str:
    return "is" if count == 1 else "are"


def set_aside_notes(noun: str, reasons: dict[str, list[str]]) -> list[str]:
    return [
        f"Set aside {counted(len(names), noun)} ({why}): {listing(names)}."
        for why, names in reasons.items()
    ]


def by_reason(names: pd.Index, reasons: dict[int, str]) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for position, why in sorted(reasons.items()):
        grouped.setdefault(why, []).append(str(names[position]))
    return grouped


def wild_notes(predictors: pd.Index, responses: pd.Index) -> list[str]:
    return [
        f"For prediction, cells that lie very far from all others were taken for missing in "
        f"{counted(len(names), noun)}: {listing(names)}."
        for noun, names in [("predictor", predictors), ("response", responses)]
        if len(names)
    ]


def dropped_notes(dropped: dict[str, list[str]]) -> list[str]:
    return [
        f"Dropped {counted(len(ids), 'sample')} ({why}): {listing(ids)}."
        for why, ids in dropped.items()
    ]


def about_predictors(predictors: pd.DataFrame, record: Record) -> str:
    hits, total = predictors["predictor"][predictors["significant"]], len(predictors)
    given = ", given the covariates" if record.covariates else ""
    if not len(hits):
        return (
            f"None of the {counted(total, 'predictor')} is linked to the responses more strongly "
            f"than chance would explain{given}. The top of the ranking may be noise."
        )
    return (
        f"{len(hits):,} of {counted(total, 'predictor')} {_are(len(hits))} linked to the responses "
        f"beyond chance{given}: {in_words(hits)}."
    )


def about_signals(signals: pd.DataFrame, pairs: pd.DataFrame) -> list[str]:
    sentences = []
    if len(signals) and signals["members"].max() > 1:
        groups = counted(len(signals), "independent signal")
        sentences.append(f"They form {groups}, led by {in_words(signals['predictor'])}.")
    if len(pairs):
        sentences.append(
            f"{counted(len(pairs), 'pair')} of a predictor and a response {_are(len(pairs))} "
            "linked at a false discovery rate of 5%."
        )
    return sentences


def about_inflation(inflation: float, predictors: int) -> str:
    sentence = f"The inflation factor is {inflation:.2f}, where chance gives about 1."
    if inflation < 1.1 + 7 / predictors**0.5:  # three standard errors of a median chi-square
        return sentence
    return f"{sentence} Either very many predictors matter, or a batch or the like was missed."


def about_responses(responses: pd.DataFrame, record: Record) -> list[str]:
    if not record.regressors:
        return [
            "With no predictor to test them against, there is no evidence that any response "
            "reacts. Every response is static and inconclusive."
        ]
    names, total = responses["response"], counted(len(responses), "response")
    dynamic, ancillary = (names[responses["role"] == role] for role in ("dynamic", "ancillary"))
    static, doubtful = len(names) - len(dynamic) - len(ancillary), responses["inconclusive"].sum()
    if record.settings["roles"]:
        return [
            f"The roles were given, not found: {len(dynamic):,} dynamic, {len(ancillary):,} "
            f"ancillary and {static:,} static."
        ]
    if len(dynamic):
        reacts = "reacts" if len(dynamic) == 1 else "react"
        sentences = [f"{len(dynamic):,} of {total} {reacts} (dynamic): {in_words(dynamic)}."]
    else:
        sentences = [f"None of the {total} was shown to react to the predictors."]
    if len(ancillary):
        s = "s" * (len(ancillary) == 1)
        shares = f"share{s} noise with those and sharpen{s}"
        sentences.append(
            f"{len(ancillary):,} more {shares} their estimates (ancillary): {in_words(ancillary)}."
        )
    if static and len(dynamic):
        sentences.append(
            f"For the other {static:,} (static) neither was detected, which is no proof of absence."
        )
    if doubtful:
        sentences.append(
            f"{counted(doubtful, 'response')} {_are(doubtful)} inconclusive, and may well react: "
            f"{in_words(names[responses['inconclusive']])}."
        )
    return sentences


def about_prediction(validation: Validation) -> str:
    errors = (
        f"{validation.model_error:.3f}, against {validation.mean_error:.3f} for the training mean"
    )
    baseline = "the mean"
    if validation.covariates_error is not None:
        errors += f" and {validation.covariates_error:.3f} for the covariates alone"
        baseline = "the covariates alone"
    if validation.beats_baseline:
        verdict = f"{1 - validation.model_error / validation.baseline_error:.0%} less error than"
    else:
        verdict = "no clear gain over"
    return f"On held-out samples the model's error is {errors}: {verdict} {baseline}."
