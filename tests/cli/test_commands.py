"""The commands, called as a shell would call them but within this process."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import xysieve as xs
from xysieve.cli import main

FILES = Path(__file__).parents[1] / "files"
X, Y = FILES / "clean" / "X.csv", FILES / "clean" / "Y.csv"
FIRST_COLUMNS = {
    "predictors": "predictor rank score p_value q_value selected significant",
    "responses": "response role p_value inconclusive",
    "coefficients": "response predictor estimate std_error ci_low ci_high ols_estimate",
}


@pytest.fixture
def xysieve(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*arguments, succeeds=True):
        with pytest.raises(SystemExit) as ended:
            main([*map(str, arguments)])
        printed = capfd.readouterr()
        assert (ended.value.code == 0) == succeeds, printed.err
        return printed

    return call


def table(text_or_path):
    source = io.BytesIO(text_or_path.encode()) if "\n" in text_or_path else text_or_path
    return pd.read_csv(source, sep="\t", engine="pyarrow")  # which rounds correctly


def test_run_then_predict(xysieve):
    printed = xysieve("run", X, Y, "--out", "out")
    assert printed.out == ""
    assert "24 samples in rows and 12 predictors" in printed.err
    for name, columns in FIRST_COLUMNS.items():
        assert " ".join(table(f"out/{name}.tsv").columns).startswith(columns)
    assert Path("out/report.html").exists()
    predicted = table(xysieve("predict", "out", FILES / "features-in-rows" / "X.tsv").out)
    assert predicted.set_index("sample").to_dict() == xs.analyze(X, Y).predict(X).to_dict()


def test_options_reach_the_functions(xysieve):
    pd.read_csv(Y).assign(sex=["f", "m"] * 12, age=np.arange(24) % 7).to_csv(
        "wide.csv", index=False
    )
    options = (
        "--method mcc --keep 3 --iterate --shrinkage 0.2 --subsamples 4 --seed 5 --threads 1 -q"
    )
    printed = xysieve(
        "screen",
        X,
        "wide.csv",
        "--responses",
        "trait1,trait3",
        "--covariates",
        "sex,age",
        *options.split(),
    )
    expected = xs.screen(
        X,
        "wide.csv",
        responses=["trait1", "trait3"],
        covariates=["sex", "age"],
        method="mcc",
        keep=3,
        iterate=True,
        shrinkage=0.2,
        subsamples=4,
        random_state=5,
        pvalues=True,
    ).to_frame()
    assert printed.err == ""
    for column in ("score", "p_value", "selected", "frequency"):
        assert table(printed.out)[column].tolist() == expected[column].tolist()


def test_screen_to_a_file_with_annotations(xysieve):
    assert (
        xysieve("screen", FILES / "qtl-bed" / "X.bed.gz", Y, "--out", "p.tsv", "--no-pvalues").out
        == ""
    )
    assert table("p.tsv").loc[0, ["predictor", "chr", "start"]].tolist() == ["GEN2", "chr1", 2000]


def test_responses_alone(xysieve):
    Path("roles.csv").write_text("Response;Role\ntrait1;Dynamic\ntrait2;ancillary\n")
    xysieve("responses", X, Y, "--out", "out", "--roles", "roles.csv", "--bootstrap", 3)
    x, y = pd.read_csv(X, index_col=0), pd.read_csv(Y, index_col=0)
    expected = xs.ResponseSelector(roles=["dynamic", "ancillary", "static"]).fit(x, y)
    assert_allclose(table("out/coefficients.tsv")["estimate"], expected.coef_[0])
    assert_allclose(table(xysieve("predict", "out", X).out).iloc[:, 1:], expected.predict(x))
    assert "given" in xs.render_report(xs.Analysis.load("out"))
    xysieve("responses", X, Y, "--out", "out", "--method", "lasso", "--lambda1", 1e9)
    assert set(table("out/responses.tsv")["role"]) == {"static"}


@pytest.mark.parametrize(
    ("rows", "cause"), [("", "no response"), ("trait1,static\n" * 2, "repeats 'trait1'")]
)
def test_unusable_roles(xysieve, rows, cause):
    Path("roles.csv").write_text("response,role\n" + rows)
    assert cause in xysieve("run", X, Y, "--out", "out", "--roles", "roles.csv", succeeds=False).err


def test_demo(xysieve):
    printed = xysieve("demo", "--out", "out")
    assert "found in error" in printed.err
    found = table("out/predictors.tsv").query("significant")["predictor"]
    assert set(found) == set(xs.datasets.demo().coefficients.columns)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda x: x.astype(object).replace(0.33, "high"), "'high'"),
        (lambda x: x.replace(0.33, np.inf), "GEN3"),
        (
            lambda x: (
                x.rename(index="mouse{}".format).iloc[:, :2].set_axis([*"abcdefghijklmnopqrstuvwx"])
            ),
            "no shared samples",
        ),
        (lambda x: pd.concat([x, x[:1]]), "TCGA-ZZ-0001"),
        (lambda x: x[:3], "too few samples"),
    ],
)
@pytest.mark.parametrize("command", ["run", "screen", "responses"])
def test_bad_data_gets_one_line(xysieve, edit, cause, command):
    edit(pd.read_csv(X, index_col=0)).to_csv("bad.csv")
    message = xysieve(command, "bad.csv", Y, "--out", "out", succeeds=False).err
    assert message.count("\n") == 1
    assert cause in message
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "nowhere.csv", Y, "--out", "out"], "nowhere.csv"),
        (["run", X, Y, "--out", "out", "--method", "best"], "unknown method 'best'"),
        (["run", X, Y, "--out", X], "is a file"),
        (["run", X, Y], "--out"),
        (["screen", X, Y, "--keep", "many"], "--keep"),
        (["screen", X, Y, "--out", Y], "overwrite an input"),
        (["predict", "nowhere", X], "run.json"),
        (["sreen"], "sreen"),
    ],
)
def test_bad_arguments_get_one_line(xysieve, arguments, cause):
    message = xysieve(*arguments, succeeds=False).err
    assert message.count("\n") == 1
    assert cause in message


@pytest.mark.parametrize("given", ["set", "set.bed", "set.bim"])
@pytest.mark.parametrize("out", ["set.bed", "set.bim", "set.fam"])
def test_no_part_of_a_plink_set_is_overwritten(xysieve, given, out):
    for name in ("set.bed", "set.bim", "set.fam"):
        Path(name).write_bytes(b"\x6c\x1b\x01")
    assert "overwrite an input" in xysieve("screen", given, Y, "--out", out, succeeds=False).err


@pytest.mark.parametrize("command", ["run", "responses"])
def test_the_table_of_roles_is_not_overwritten(xysieve, command):
    xysieve("responses", X, Y, "--out", "out")
    again = command, X, Y, "--out", "out", "--roles", "out/responses.tsv"
    assert "overwrite an input" in xysieve(*again, succeeds=False).err


def test_a_table_from_screen_is_not_part_of_the_run(xysieve):
    xs.analyze(X, Y).save("out")
    xysieve("screen", X, Y, "--method", "mcc", "--out", "out/predictors.tsv")
    screened = Path("out/predictors.tsv").read_bytes()
    assert "would be overwritten" in xysieve("run", X, Y, "--out", "out", succeeds=False).err
    xysieve("responses", X, Y, "--out", "out")
    assert Path("out/predictors.tsv").read_bytes() == screened
    assert not Path("out/correlations.tsv").exists()


def test_an_interrupt_after_saving_does_not_deny_it(xysieve, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(xs.Analysis, "__repr__", interrupt)
    message = xysieve("responses", X, Y, "--out", "out", succeeds=False).err
    assert message == "xysieve: interrupted\n"


@pytest.mark.parametrize("terminal", [True, False])
def test_a_table_is_exact_but_cannot_steer_a_terminal(xysieve, monkeypatch, terminal):
    pd.read_csv(X).rename(columns={"GEN2": "a\x1b]0;b\x07\x9b"}).to_csv("odd.csv", index=False)
    monkeypatch.setattr("sys.stdout.isatty", lambda: terminal)
    name = table(xysieve("screen", "odd.csv", Y).out)["predictor"][0]
    assert name == (r"a\x1b]0;b\x07\x9b" if terminal else "a\x1b]0;b\x07\x9b")


def test_responses_refuses_too_many_predictors(xysieve):
    pd.read_csv(X)[:12].to_csv("few.csv", index=False)
    assert "--reduce" in xysieve("responses", "few.csv", Y, "--out", "out", succeeds=False).err


def test_help_and_version(xysieve):
    assert "Examples:" in xysieve().out
    assert "Example" in xysieve("predict", "--help").out
    assert xysieve("--version").out == f"xysieve {xs.__version__}\n"


def test_names_stay_text_in_the_terminal(xysieve):
    names = {"GEN2": "[bold]µg\x1b[2J<b>$\\frac$</b>"}
    pd.read_csv(X).rename(columns=names).to_csv("odd.csv", index=False)
    printed = xysieve("run", "odd.csv", Y, "--out", "out").err
    assert "[bold]µg\\x1b[2J" in printed
    assert "<b>$\\frac$</b>" in printed


@pytest.mark.parametrize("name", ["breast_chr16", "gbm", "nutrimouse", "yeast"])
def test_real_data(xysieve, real_data, name):
    inputs = real_data / name / "X.csv", real_data / name / "Y.csv"
    xysieve("run", *inputs, "--out", "out")
    validation = json.loads(Path("out/run.json").read_bytes())["validation"]
    assert validation["model_error"] < validation["mean_error"]
    if name == "breast_chr16":
        xysieve("screen", *inputs, "--method", "mrcc2", "--out", "paper.tsv")
        top = table("paper.tsv")["predictor"][:3].str.split(".").str[0]
        assert top.tolist() == ["COX4I1", "FLJ13868", "KIAA0174"]
