"""Fits to responses with gaps, against a ridge regression on each one's observed cells."""

import numpy as np

from xysieve.prediction.gaps import shrunk_fits


def test_a_shrunk_fit_is_ridge_on_the_observed_cells():
    rng = np.random.default_rng(0)
    directions = np.linalg.qr(rng.normal(size=(60, 5)))[0]
    Y = directions @ rng.normal(0, 5, size=(5, 4)) + rng.normal(size=(60, 4))
    gaps = rng.random(Y.shape) < [0, 0.05, 0.2, 0.4]
    shares = np.array([[1, 0.1, 0.1, 0.2, 0.3], [1, 0.5, 0.9, 0.7, 0.6], [1, 1, 1, 1, 1]])
    fits = [*shrunk_fits(directions, shares, np.where(gaps, 0, Y), gaps)]
    for kept, fit in zip(shares, fits, strict=True):
        for j, observed in enumerate(~gaps.T):
            D = directions[observed]
            ridge = np.linalg.solve(D.T @ D + np.diag(1 / kept - 1), D.T @ Y[observed, j])
            np.testing.assert_allclose(fit[:, j], ridge, atol=0.02)
