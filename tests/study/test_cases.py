"""The collection of tools' exports that is kept beside the real data, where it is at hand."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from xysieve.core.errors import InputError
from xysieve.options import ReadOptions
from xysieve.study import load_study

FOLDER = Path(__file__).parents[3] / "shared" / "cases"
CASES = pd.read_csv(FOLDER / "cases.tsv", sep="\t").fillna("").values if FOLDER.is_dir() else []


@pytest.mark.parametrize(("case", "flags"), [case[:2] for case in CASES])
def test_each_case_gives_its_clean_study(case, flags):
    x, y = (min((FOLDER / case).glob(f"{side}.*")) for side in "XY")
    X, Y = (pd.read_csv(FOLDER / case / f"clean_{side}.csv", index_col=0) for side in "XY")
    options = {}
    if flags:
        flag, value = shlex.split(flags)
        options = {flag[2:].replace("-", "_"): value}
        with pytest.raises(InputError, match=flag):
            load_study(x, y)
    study = load_study(x, y, options=ReadOptions(**options))
    np.testing.assert_array_equal(study.X.take(np.arange(X.shape[1])), X)
    np.testing.assert_array_equal(study.Y, Y)
    assert (list(study.predictor_names), list(study.response_names)) == (list(X), list(Y))
