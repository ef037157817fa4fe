import numpy as np
import pytest
from dependence.families import CAUSAL, CHROMOSOMES, N, genotypes, traits
from scipy import stats

from xysieve.io.genotypes.kernels import pack


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    rng, stem = np.random.default_rng(0), tmp_path_factory.mktemp("families") / "all"
    G = genotypes(rng, family=15)
    Y = traits(rng, G, [0.7, 0.4, 0.7])
    Y[:, 0] += 0.4 * stats.zscore(G[:, CAUSAL])
    Y[rng.random(N) < 0.3, 2] = np.nan
    stem.with_suffix(".bed").write_bytes(b"\x6c\x1b\x01" + pack(G.T.astype(np.int8, "C")).tobytes())
    variants = (f"{x} v{k} 0 {k + 1} A G\n" for k, x in enumerate(CHROMOSOMES))
    stem.with_suffix(".bim").write_text("".join(variants))
    stem.with_suffix(".fam").write_text("".join(f"f s{i} 0 0 1 -9\n" for i in range(N)))
    return stem.with_suffix(".bed"), G, Y
