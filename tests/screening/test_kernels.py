"""The kernels that work in vector lanes, against NumPy and SciPy."""

import os
import subprocess
import sys

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.stats import rankdata

from xysieve.core.lanes import VECTOR_BYTES
from xysieve.core.sorting import sort_rows
from xysieve.core.transposing import copy_transposed
from xysieve.screening.kernels.pair_sums import PairMatrix
from xysieve.screening.kernels.products import times_table
from xysieve.screening.kernels.ranks import rank_rows
from xysieve.screening.kernels.scratch import Scratch


@given(st.integers(1, 1100), st.integers(1, 80), st.integers(0, 9), st.integers(0, 3))
def test_a_product_with_a_narrow_table(n, k, skipped, more):
    rng = np.random.default_rng(n)
    rows, table = rng.normal(size=(2**19 // n + 1 + more, skipped + n)), rng.normal(size=(n, k))
    assert np.allclose(times_table(rows, table), rows[:, skipped:] @ table, rtol=0, atol=1e-10)


def as_field(A):
    """Rows that lie an odd number of bytes apart."""
    records = np.zeros(len(A), [("values", float, A.shape[1:]), ("flag", bool)])
    records["values"] = A
    return records["values"]


LAYOUTS = {
    "rows": lambda A: A,
    "part of each row": lambda A: np.hstack([A, A])[:, 3 : 3 + A.shape[1]],
    "every other row": lambda A: np.repeat(A, 2, axis=0)[::2],
    "one row repeated": lambda A: np.broadcast_to(A[0], A.shape),
    "reversed": lambda A: A[::-1],
    "columns": np.asfortranarray,
    "single": np.float32,
    "a field of records": as_field,
    "swapped bytes": lambda A: A.astype(A.dtype.newbyteorder()),
}


@given(n=st.integers(1, 1100), values=st.sampled_from([2, 50, 2**31]), seed=st.integers(0, 99))
@example(n=4097, values=2**31, seed=0)
@example(n=8192, values=2, seed=0)
def test_many_rows_are_sorted_as_numpy_sorts_them(n, values, seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(-values, values, (2**17 // n + 1 + seed % 16, n), np.int32)
    rows[0, 0] = np.iinfo(np.int32).max  # as the spare place holds
    expected = np.sort(rows, axis=1)
    sort_rows(rows)
    np.testing.assert_array_equal(rows, expected)


@given(n=st.integers(1, 700), parts=st.integers(1, 3), layout=st.sampled_from(list(LAYOUTS)))
@example(n=257, parts=2, layout="part of each row")
@example(n=2**14 + 3, parts=1, layout="rows")
@example(n=2**18, parts=1, layout="rows")
@example(n=100, parts=1, layout="a field of records")
def test_a_matrix_is_transposed_whatever_its_layout(n, parts, layout):
    w = 2**17 // (n * parts) + 3
    source = LAYOUTS[layout](np.random.default_rng(n).normal(size=(parts * n, w)))
    room = np.full((parts + 2, w, n), np.nan)
    copy_transposed(source, room[1:-1])
    np.testing.assert_array_equal(room[1:-1], [part.T for part in np.split(source, parts)])
    assert np.isnan(room[[0, -1]]).all()


@given(
    n=st.integers(2, 400),
    run=st.integers(1, 20),
    apart=st.sampled_from([0, 1e-13]),
    levels=st.sampled_from([0, 2, 4, 5]),
    in_place=st.booleans(),
)
@example(n=5000, run=3, apart=1e-13, levels=0, in_place=True)
def test_runs_of_values_too_close_for_their_keys_get_exact_ranks(n, run, apart, levels, in_place):
    rng = np.random.default_rng(n)
    rows = np.repeat(rng.normal(size=(30, n)), run, axis=1)[:, :n]
    rows = rng.permuted(rows + apart * rng.normal(size=rows.shape), axis=1)
    if levels:
        rows[::3] = rng.integers(levels, size=(10, n))
    expected = 2 * rankdata(rows, axis=1) - n - 1
    ranks = rank_rows(rows, Scratch(), in_place=in_place)
    np.testing.assert_array_equal(ranks.centred, expected)
    np.testing.assert_array_equal(ranks.squares, (expected**2).sum(axis=1))
    tied = [sum(k * (k - 1) / 2 for k in np.unique(row, return_counts=True)[1]) for row in expected]
    np.testing.assert_array_equal(ranks.untied, n * (n - 1) / 2 - np.array(tied))
    assert (ranks.levels[::3] > 0).all() or levels not in (2, 4)


@given(n=st.integers(4, 220), w=st.integers(1, 40))
def test_weighted_distances_add_up_as_in_the_formula(n, w):
    rng = np.random.default_rng(n)
    pairs = PairMatrix.from_points(rng.normal(size=(n, 2)), True, np.full((n, 1), n**-0.5))
    rows = rng.normal(size=(w, n))
    expected = [np.sum(pairs.matrix * np.abs(x - x[:, None])) / 2 for x in rows]
    np.testing.assert_allclose(pairs.sum_distances(rows, Scratch()), expected, atol=1e-9)


def test_all_that_holds_at_the_other_width_and_on_a_plain_processor(tmp_path):
    program = (
        "import sys, pytest, xysieve.core.lanes as lanes;"
        f"lanes.VECTOR_BYTES = {32 if VECTOR_BYTES == 64 else 64};"
        "sys.exit(pytest.main(['-p', 'no:cacheprovider', '-k', 'not other_width', sys.argv[1]]))"
    )
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", program, __file__], env=os.environ | plain, capture_output=True
    )
    assert done.returncode == 0, done.stdout.decode()
