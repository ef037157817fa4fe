import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from xysieve.solvers.krylov import solve


@given(st.integers(0, 2**32 - 1), st.integers(1, 12), st.sampled_from([1e-30, 1.0, 1e30]))
def test_each_column_is_solved_with_its_own_matrix_in_any_units(seed, n, units):
    rng = np.random.default_rng(seed)
    roots, B = rng.normal(size=(4, n, n)), rng.normal(size=(n, 4)) * [units, 1, 1, 0]
    matrices = roots @ roots.mT + np.eye(n)
    found = solve(lambda A: np.einsum("kij,jk->ik", matrices, A), B, 1e-10)
    expected = np.linalg.solve(matrices, B.T[:, :, None])[:, :, 0].T
    assert (np.abs(found - expected) <= 1e-8 * np.abs(B).max(axis=0)).all()
