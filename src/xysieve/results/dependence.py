"""What a result says of repeated samples and of relatives."""

import numpy as np
import pandas as pd

from xysieve.core.arrays import Indices
from xysieve.core.errors import counted
from xysieve.design.adjustment import Adjustment
from xysieve.design.dependence.mixed import Shares
from xysieve.study import Study

BY_CHROMOSOME = ", leaving out each chromosome in turn"


def share_table(samples: Adjustment, shares: Shares, responses: Indices, q: int) -> pd.DataFrame:
    """A row for each of q responses, of which these have `shares`."""
    columns = {"heritability": shares.heritability} if samples.kinship else {}
    if samples.subjects:
        columns["between_subjects"] = np.minimum(shares.heritability + shares.subjects, 1)
    return pd.DataFrame(columns, index=responses).round(2).reindex(range(q))


def kinship_source(samples: Adjustment) -> str | None:
    if samples.kinship is None:
        return None
    return "given" if samples.kinship.variants is None else "estimated"


def dependence_notes(study: Study, samples: Adjustment, allowed_for: bool = True) -> list[str]:
    """In sentences. The papers' statistics do not allow for either."""
    notes, kinship = [study.grouping.note] if study.grouping else [], samples.kinship
    if kinship and kinship.variants:
        how = "" if kinship.chromosomes is None else BY_CHROMOSOME
        notes.append(
            "Relatives and populations were allowed for by a mixed model, with a kinship from "
            f"{counted(kinship.variants.count, 'variant')}{how}."
        )
    elif kinship:
        notes.append("Relatives were allowed for by a mixed model, with the given kinship.")
    if samples.dependent and not allowed_for:
        notes.append(
            "Only pairs and subsamples allow for that: the scores take the samples as independent."
        )
    return notes
