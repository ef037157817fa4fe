"""Factorisations, against NumPy's."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from xysieve.core.linalg import thin_qr


@given(n=st.integers(1, 80), p=st.integers(1, 70), seed=st.integers(0, 99), order=st.booleans())
def test_thin_qr_is_numpys(n, p, seed, order):
    A = np.array(np.random.default_rng(seed).normal(size=(n, p)), order="F" if order else "C")
    before = A.copy()
    for ours, theirs in zip(thin_qr(A), np.linalg.qr(A), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-9)
    np.testing.assert_array_equal(A, before)


@given(p=st.integers(1, 30), seed=st.integers(0, 99), apart=st.sampled_from([1, 0.03, 1e-4, 0]))
def test_a_tall_basis_is_orthonormal_however_collinear_its_columns(p, seed, apart):
    rng = np.random.default_rng(seed)
    A = rng.normal(size=(2500, 1)) + apart * rng.normal(size=(2500, p))
    basis, triangle = thin_qr(A)
    np.testing.assert_allclose(basis.T @ basis, np.eye(p), atol=1e-11)
    np.testing.assert_allclose(basis @ triangle, A, atol=1e-11)
    np.testing.assert_allclose(abs(triangle), abs(np.linalg.qr(A, mode="r")), atol=1e-9)
