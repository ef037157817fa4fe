"""The demo's findings beside what was simulated."""

import pandas as pd

from xysieve.datasets import DemoStudy
from xysieve.results.analysis import Analysis
from xysieve.results.findings import in_words


def compare_with_truth(analysis: Analysis, study: DemoStudy) -> pd.DataFrame:
    """For predictors and each active role: how many are true, found, missed and found in error."""
    predictors, responses = analysis.predictors, analysis.responses
    hits = predictors["predictor"][predictors["significant"]]
    pairs = {"predictors": (study.coefficients.columns, hits)}
    for role in ("dynamic", "ancillary"):
        found = responses["response"][responses["role"] == role]
        pairs[f"{role} responses"] = study.roles.index[study.roles == role], found
    rows = [
        {
            "what": what,
            "truth": len(true),
            "found": len({*true} & {*found}),
            "missed": in_words(sorted({*true} - {*found})) or "none",
            "found in error": in_words(sorted({*found} - {*true})) or "none",
        }
        for what, (true, found) in pairs.items()
    ]
    return pd.DataFrame(rows)
