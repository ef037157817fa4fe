"""Hard calls that stay packed give what the same numbers in an array do."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import xysieve as xs
from xysieve.core.packed.calls import Calls, Samples
from xysieve.io.genotypes import calls as stores


def packed(G):
    """PLINK's bytes for samples × variants, with noise in the padding."""
    codes = np.full((G.shape[1], len(G) + -len(G) % 4), 1)
    codes[:, : len(G)] = np.select([G.T == 2, G.T == 1, G.T == 0], [0, 2, 3], 1)
    return (codes.reshape(len(codes), -1, 4) @ [1, 4, 16, 64]).astype(np.uint8)


def genotypes(n, p, missing, rng):
    G = rng.binomial(2, rng.uniform(0, 1, p), (n, p)) * 1.0
    return np.where(rng.random((n, p)) < missing * rng.random(p), np.nan, G)


@given(st.integers(0, 2**32), st.integers(2, 1200), st.integers(1, 60))
def test_products_with_some_samples_in_any_order(seed, n, k):
    rng = np.random.default_rng(seed)
    G, rows = genotypes(n, 7, 0.8, rng), rng.permutation(n)[: n - n // 3]
    calls, values = Calls.of(packed(G), Samples(n, rows)), rng.normal(size=(7, 4))
    X = values[np.arange(7), np.nan_to_num(G[rows], nan=3).astype(int)]
    A, B = rng.normal(size=(len(rows), k)), rng.normal(size=(7, k))
    assert_allclose(calls.products(values, A), X.T @ A, atol=1e-9)
    assert_allclose(calls.combination(values, B), X @ B, atol=1e-9)
    assert_array_equal(calls.alleles, np.nansum(G[rows], axis=0))


@pytest.mark.parametrize("method", ["omnibus", "mcc", "msis", "mrcc1", "mrrcs", "mrcc2"])
@pytest.mark.parametrize("adjusted", [False, True])
@pytest.mark.parametrize("missing", [0, 0.6])
def test_scores_equal_those_of_an_array(method, adjusted, missing, tmp_path, monkeypatch):
    rng, n, p = np.random.default_rng(0), 71, 300
    G, ids = genotypes(n, p, missing, rng), [f"s{i}" for i in range(n)]
    (tmp_path / "g.bed").write_bytes(b"\x6c\x1b\x01" + packed(G).tobytes())
    (tmp_path / "g.bim").write_text("".join(f"1 v{k} 0 {k + 1} A G\n" for k in range(p)))
    (tmp_path / "g.fam").write_text("".join(f"{i} {i} 0 0 1 -9\n" for i in ids))
    Y = pd.DataFrame({"a": rng.normal(size=n), "b": rng.random(n) < 0.2, "c": rng.random(n)}, ids)
    Y.iloc[:30, 2] = np.nan
    Z = pd.DataFrame(rng.normal(size=(n, 2)), ids)[5:] if adjusted else None
    options = {"method": method, "covariates": Z, "maf": 0.02, "subsamples": 2}
    expected = xs.screen(pd.DataFrame(G, ids), Y[5:], **options)

    expanded, expand = [], stores._unpacked
    monkeypatch.setattr(
        stores, "_unpacked", lambda *given: expanded.append(x := expand(*given)) or x
    )
    found = xs.screen(tmp_path / "g.bed", Y[5:], **options)
    assert_allclose(found.scores, expected.scores, atol=1e-7)
    assert_array_equal(found.n_observed, expected.n_observed)
    assert_allclose(found.frequency, expected.frequency)
    assert p not in [block.shape[1] for block in expanded]
