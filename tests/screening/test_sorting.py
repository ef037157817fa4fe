"""The sorting network, against NumPy's sort."""

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from xysieve.core.sorting import sort_rows


@given(n=st.integers(1, 1100), values=st.sampled_from([2, 50, 2**31]), seed=st.integers(0, 99))
@example(n=4097, values=2**31, seed=0)
@example(n=8192, values=2, seed=0)
def test_many_rows_are_sorted_as_numpy_sorts_them(n, values, seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(-values, values, (2**17 // n + 1 + seed % 8, n), np.int32)
    rows[0, 0] = np.iinfo(np.int32).max  # as the spare place holds
    expected = np.sort(rows, axis=1)
    sort_rows(rows)
    np.testing.assert_array_equal(rows, expected)
