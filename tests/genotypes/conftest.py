import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def genotypes():
    """37 samples and 60 variants of all frequencies, with gaps. The variant rs5 has no call."""
    rng = np.random.default_rng(0)
    counts = rng.binomial(2, np.linspace(0.02, 0.98, 60), (37, 60)).astype(float)
    counts[rng.random(counts.shape) < 0.1] = np.nan
    counts[:, 5] = np.nan
    return pd.DataFrame(counts).add_prefix("rs").add_prefix("p", axis=0)


@pytest.fixture
def traits(genotypes):
    noise = np.random.default_rng(1).normal(size=(37, 2))
    signal = genotypes[["rs20", "rs40"]].fillna(1).to_numpy()
    return pd.DataFrame(signal + noise / 4, genotypes.index, ["height", "weight"])


@pytest.fixture
def write_bed(tmp_path):
    """Write a file set call by call, as PLINK's manual describes it. T is counted against C."""

    def write_bed(genotypes, name="set.1", chromosomes="1", alleles="T\tC", sexes=0):
        (n, p), packed = genotypes.shape, bytearray([0x6C, 0x1B, 0x01])
        samples = zip(genotypes.index, np.broadcast_to(sexes, n), strict=True)
        fam = [f"f_{id_[-1]} {id_} 0 0 {sex} -9\n" for id_, sex in samples]
        about = zip(*np.broadcast_arrays(chromosomes, genotypes.columns, alleles), strict=True)
        bim = [f"{c}\t{id_}\t0\t{100 + j}\t{a}\n" for j, (c, id_, a) in enumerate(about)]
        for j in range(p):
            calls = [{2: 0b00, 1: 0b10, 0: 0b11}.get(x, 0b01) for x in genotypes.iloc[:, j]]
            packed += sum(x << 2 * i for i, x in enumerate(calls)).to_bytes(-(-n // 4), "little")
        (tmp_path / f"{name}.fam").write_text("".join(fam))
        (tmp_path / f"{name}.bim").write_text("".join(bim))
        (tmp_path / f"{name}.bed").write_bytes(packed)
        return tmp_path / f"{name}.bed"

    return write_bed


@pytest.fixture
def bed(genotypes, write_bed):
    return write_bed(genotypes, chromosomes=np.repeat(["1", "2"], 30))


@pytest.fixture
def write(tmp_path):
    def write(name, *lines):
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines))
        return tmp_path / name

    return write


@pytest.fixture
def plink2():
    if not shutil.which("plink2"):
        pytest.skip("plink2 is not installed")

    def plink2(arguments):
        command = ["plink2", "--threads", "1", "--memory", "640", *arguments.split()]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr

    return plink2
