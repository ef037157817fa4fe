"""The findings of an analysis in plain sentences, for the terminal and the report alike."""

from collections.abc import Iterable, Mapping

import pandas as pd

from xysieve.core.discoveries import SMALLEST_P
from xysieve.core.errors import counted, listing
from xysieve.prediction.validation import Validation
from xysieve.results.columns import names_in_cells
from xysieve.results.display import brief
from xysieve.results.record import Record
from xysieve.study import genomic_positions

FEWEST_FOR_INFLATION = 50  # predictors, of which most must be without effect for a median to tell
_SIGNALS_TOLD = 5


def in_words(names: "pd.Series | list[str]", most: int = 5) -> str:
    """``a, b and c``, or ``a, b, c and 7 more``."""
    shown = brief(names[: most + 1])
    if len(names) > most + 1:
        shown[most] = f"{len(names) - most:,} more"
    return joined(shown)


def joined(phrases: list[str]) -> str:
    """``a, b and c``, with nothing shortened."""
    return " and ".join([", ".join(phrases[:-1]), phrases[-1]] if len(phrases) > 1 else phrases)


def _p_is(p_value: float) -> str:
    return f"p {'<' if p_value <= SMALLEST_P else '='} {p_value:.2g}"


def _are(count: int) -> str:
    return "is" if count == 1 else "are"


def _some(names: "pd.Index | list[str]") -> str:
    """As `listing`, without going through all of a long list."""
    more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    return listing(brief(names[:5])) + more


def set_aside_notes(noun: str, reasons: Mapping[str, "pd.Index | list[str]"]) -> list[str]:
    return [
        f"Set aside {counted(len(names), noun)} ({why}): {_some(names)}."
        for why, names in reasons.items()
    ]


def by_reason(names: pd.Index, reasons: dict[int, str]) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for position, why in sorted(reasons.items()):
        grouped.setdefault(why, []).append(str(names[position]))
    return grouped


def wild_notes(purpose: str, **wild: pd.Index) -> list[str]:
    """For each kind of variable, such as `response=`, those whose wild cells were left out."""
    return [
        f"For {purpose}, cells that lie very far from all others were taken for missing in "
        f"{counted(len(names), noun)}: {_some(names)}."
        for noun, names in wild.items()
        if len(names)
    ]


def code_notes(names: list[str]) -> list[str]:
    """Of the variables in which a code stands for a gap."""
    where = f"{counted(len(names), 'variable')}: {_some(names)}"
    return [f"A code such as −999 was taken for missing in {where}."] if names else []


def dropped_notes(dropped: dict[str, list[str]]) -> list[str]:
    return [
        f"Dropped {counted(len(ids), 'sample')} ({why}): {listing(ids)}."
        for why, ids in dropped.items()
    ]


def about_hits(hits: "pd.Series | list[str]", tested: int, adjusted: bool) -> str:
    """For a run that has no signals: it found nothing, or is of format version 1."""
    total, given = counted(tested, "predictor"), ", given the covariates" * adjusted
    if not tested:
        return "No predictor could be tested."
    if tested == 1 and not len(hits):
        return f"The predictor is not linked to the responses beyond chance{given}."
    if not len(hits):
        return (
            f"None of the {total} is linked to the responses more strongly than chance would "
            f"explain{given}. The top of the ranking may be noise."
        )
    return (
        f"{len(hits):,} of {total} {_are(len(hits))} linked to the responses beyond chance{given}: "
        f"{in_words(hits)}."
    )


def about_signals(
    signals: pd.DataFrame, responses: Iterable[object], tested: int, adjusted: bool
) -> list[str]:
    """How many there are, and the best ones with their responses."""
    count, given = len(signals), ", given the covariates" * adjusted
    if tested == 1:
        lead, p_value = brief(signals["predictor"])[0], signals["p_value"].iloc[0]
        return [f"{lead} is linked to the responses beyond chance{given} ({_p_is(p_value)})."]
    sentences = [
        f"{counted(count, 'independent signal' if count > 1 else 'signal')} {_are(count)} linked "
        f"to the responses beyond chance{given}. {'They hold' if count > 1 else 'It holds'} "
        f"{signals['members'].sum():,} of the {tested:,} predictors that were tested."
    ]
    told = signals.head(_SIGNALS_TOLD + (count == _SIGNALS_TOLD + 1))
    acts_on = names_in_cells(told["responses"], responses)
    rows = brief(told["predictor"]), loci(told), told["members"], told["p_value"], acts_on
    for number, (lead, locus, members, p_value, names) in enumerate(zip(*rows, strict=True), 1):
        where = f" at {locus}" if locus else ""
        others = f" and {members - 1:,} like it" if members > 1 else ""
        sentences.append(
            f"Signal {number}: {lead}{where}{others} ({_p_is(p_value)}), with {in_words(names, 3)}."
        )
    if len(rest := signals["predictor"].iloc[len(told) :]):
        sentences.append(f"The other {len(rest):,} are led by {in_words(rest, 3)}.")
    return sentences


def loci(table: pd.DataFrame) -> list[str]:
    """Each row's place as ``chr1:2,500``, or nothing where that is unknown."""
    if (positions := genomic_positions(table)) is None:
        return [""] * len(table)
    return [
        "" if pd.isna(name) or pd.isna(place) else f"{'chr' * (len(name) < 3)}{name}:{place:,.12g}"
        for name, place in zip(*positions, strict=True)
    ]


def about_pairs(count: int) -> list[str]:
    return [
        f"{counted(count, 'pair')} of a predictor and a response {_are(count)} linked at a false "
        "discovery rate of 5%."
    ] * (count > 0)


def about_inflation(inflation: float | None, tested: int) -> list[str]:
    if inflation is None or tested < FEWEST_FOR_INFLATION:
        return []
    sentence = f"The inflation factor is {inflation:.2f}, where chance gives about 1."
    if inflation < 1.1 + 7 / tested**0.5:  # three standard errors of a median chi-square
        return [sentence]
    return [f"{sentence} Either very many predictors matter, or a batch or the like was missed."]


def about_responses(responses: pd.DataFrame, record: Record) -> list[str]:
    if not record.regressors:
        return [
            "With no predictor to test them against, there is no evidence that any response "
            "reacts. Every response is static and inconclusive."
        ]
    responses = responses.sort_values("p_value", kind="stable")  # the strongest first
    names, total = responses["response"], counted(len(responses), "response")
    dynamic, ancillary = (names[responses["role"] == role] for role in ("dynamic", "ancillary"))
    static, tested = responses["role"] == "static", responses["p_value"].notna()
    doubtful = names[responses["inconclusive"] & tested]
    if record.settings["roles"]:
        return [
            f"The roles were given, not found: {len(dynamic):,} dynamic, {len(ancillary):,} "
            f"ancillary and {static.sum():,} static."
        ]
    if len(dynamic):
        reacts = "reacts" if len(dynamic) == 1 else "react"
        sentences = [f"{len(dynamic):,} of {total} {reacts} (dynamic): {in_words(dynamic)}."]
    elif len(names) == 1:
        sentences = ["The response was not shown to react to the predictors."]
    else:
        sentences = [f"None of the {total} was shown to react to the predictors."]
    if len(ancillary):
        s = "s" * (len(ancillary) == 1)
        shares = f"share{s} noise with those and sharpen{s}"
        sentences.append(
            f"{len(ancillary):,} more {shares} their estimates (ancillary): {in_words(ancillary)}."
        )
    if len(dynamic) and (quiet := (static & tested).sum()):
        sentences.append(
            f"In {quiet:,} more no effect was detected (static), which is no proof of absence."
        )
    if untested := (static & ~tested).sum():
        sentences.append(f"{counted(untested, 'response')} could not be tested.")
    if len(doubtful):
        sentences.append(
            f"{counted(len(doubtful), 'response')} {_are(len(doubtful))} inconclusive, and may "
            f"well react: {in_words(doubtful)}."
        )
    return sentences


def about_prediction(validation: Validation) -> str:
    errors = (
        f"{validation.model_error:.3f}, against {validation.mean_error:.3f} for the training mean"
    )
    if validation.covariates_error is not None:
        errors += f" and {validation.covariates_error:.3f} for the covariates alone"
    baseline = "the covariates alone" if validation.covariates_help else "the mean"
    if validation.beats_baseline:
        verdict = f"{1 - validation.model_error / validation.baseline_error:.0%} less error than"
    else:
        verdict = "no clear gain over"
    if validation.relatives_error is None:
        return f"On held-out samples the model's error is {errors}: {verdict} {baseline}."
    return (
        f"On held-out families the model's error is {errors}: {verdict} {baseline}. Where their "
        f"relatives may be among the training samples, it is {validation.relatives_error:.3f}."
    )


def about_r_squared(responses: pd.DataFrame) -> list[str]:
    """The responses that are predicted best."""
    if "held_out_r2" not in responses or len(responses) < 2:
        return []
    best = responses[responses["held_out_r2"] >= 0.01].nlargest(3, "held_out_r2")
    shares = zip(brief(best["response"]), best["held_out_r2"], strict=True)
    named = joined([f"{name} ({share:.2f})" for name, share in shares])
    return [f"The held-out R² is highest for {named}."] * (len(best) > 0)
