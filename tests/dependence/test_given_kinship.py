"""A kinship matrix that the user gives: its formats, its ids, and what is refused."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from dependence.families import N, kinship_of

import xysieve as xs


def test_a_matrix_is_matched_by_id(study, tmp_path):
    path, G, Y = study
    K, ids = kinship_of(G), [f"s{i}" for i in range(N)]
    expected, frame = xs.screen(path, Y, kinship=K).scores, pd.DataFrame(K, ids, ids).iloc[::-1]
    frame.to_csv(tmp_path / "k.csv")
    np.savetxt(tmp_path / "k.cXX.txt", K)
    for given in frame, tmp_path / "k.csv", tmp_path / "k.cXX.txt":
        assert xs.screen(path, Y, kinship=given).scores == pytest.approx(expected, abs=1e-2)
    for given, message in [
        (frame.iloc[1:, :-1], r"lacks 1 sample \('s299'\)"),
        (K[1:, 1:], "must be 300 × 300"),
        (np.triu(K), "not symmetric"),
        (K.max() - K, "no covariance"),
        (K * np.nan, "missing"),
        ("estimated", "must be auto, estimate, none"),
    ]:
        with pytest.raises(xs.InputError, match=message):
            xs.screen(path, Y, kinship=given)
    with pytest.raises(xs.InputError, match="needs genotypes"):
        xs.screen(G + np.random.default_rng(0).random(G.shape), Y, kinship="estimate")


@pytest.mark.parametrize("ids", [[f"s{i}" for i in range(40)], range(1, 41), range(700, 980, 7)])
@pytest.mark.parametrize("pedigree", [False, True])
def test_ids_on_either_side_of_a_matrix_are_used(study, tmp_path, ids, pedigree):
    _, G, Y = study
    family = np.arange(40) // 3
    K = np.eye(40, dtype=int) + (family == family[:, None]) if pedigree else kinship_of(G)[:40, :40]
    X, Y = G[:40, :5], pd.DataFrame(Y[:40, :2], ids)
    frame = pd.DataFrame(K, ids, ids).iloc[::-1, ::-1]
    given = [frame, frame.reset_index(drop=True), frame.reset_index(names="id")]
    given += [frame.set_axis(range(40), axis=1), pd.DataFrame(K).add_prefix("V")]
    for name, options in {
        "header.csv": {"index": False},
        "header.txt": {"index": False, "sep": " "},
        "rows.csv": {"header": False},
    }.items():
        frame.to_csv(tmp_path / name, **options)
        given.append(tmp_path / name)
    np.savetxt(tmp_path / "bare.csv", K, delimiter=",")
    for kinship in *given, tmp_path / "bare.csv":
        for predictors in X, pd.DataFrame(X, ids):
            assert xs.screen(predictors, Y, kinship=kinship).study.kinship == pytest.approx(K)


def test_the_row_numbers_that_r_writes_are_no_ids(study, tmp_path):
    _, G, Y = study
    K, numbers = kinship_of(G)[:40, :40], range(1, 41)
    pd.DataFrame(K, numbers, numbers).add_prefix("V").to_csv(tmp_path / "K.csv")
    X, Y = (pd.DataFrame(x[:40, :3], numbers[::-1]) for x in (G, Y))
    assert xs.screen(X, Y, kinship=tmp_path / "K.csv").study.kinship == pytest.approx(K)


def test_a_header_of_other_ids_is_refused(study):
    path, G, Y = study
    with pytest.raises(xs.InputError, match="lacks 300 samples"):
        xs.screen(path, Y, kinship=pd.DataFrame(kinship_of(G)).add_prefix("mouse"))


@pytest.mark.parametrize("K", [np.eye(N), 3 * np.eye(N) + 1])
def test_a_matrix_that_relates_nobody_gives_the_plain_result(study, K):
    _, G, Y = study
    screening = xs.screen(G, Y, kinship=K)
    assert "heritability" not in screening.variance_shares
    assert np.array_equal(screening.scores, xs.screen(G, Y, kinship="none").scores)
    fits = [xs.ResponseSelector().fit(G[:, :2], Y, kinship=kinship) for kinship in (K, None)]
    assert np.array_equal(fits[0].coef_, fits[1].coef_)


@pytest.mark.skipif(not shutil.which("plink2"), reason="plink2 is not installed")
@pytest.mark.parametrize("shape", ["triangle", "square", "square0"])
def test_plink2s_matrix(study, tmp_path, shape):
    path, G, Y = study
    command = ["plink2", "--bfile", path.with_suffix(""), "--make-rel", shape, "--memory", "700"]
    subprocess.run([*command, "--out", tmp_path / "k"], check=True, capture_output=True)
    found = xs.screen(path, Y, kinship=tmp_path / "k.rel").study.kinship
    assert np.corrcoef(found.ravel(), kinship_of(G).ravel())[0, 1] > 0.99
