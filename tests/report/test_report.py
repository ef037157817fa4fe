"""The page, in a real browser too, and the printed summaries."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from playwright.sync_api import sync_playwright

import xysieve as xs
from xysieve.options import ResponsesOptions
from xysieve.pipeline.analyze import analyze_responses
from xysieve.report.methods import methods_paragraph
from xysieve.results.display import brief

VERSION_1 = Path(__file__).parents[1] / "analysis" / "format-1"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        assert not os.environ.get("CI"), "CI must install Chromium"
        pytest.skip("Chromium is not installed")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.mark.parametrize("name", ["signal", "noise", "constant", "counts", "grouped"])
def test_in_a_browser(analyses, browser, tmp_path, name, odd_names):
    analysis, page, faults, requests = analyses[name], browser.new_page(), [], []
    analysis.save(tmp_path, xs.render_report(analysis))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address := (tmp_path / "report.html").as_uri())
    assert (faults, requests) == ([], [address])
    assert page.evaluate(
        "document.images.length && [...document.images].every(i => i.naturalWidth)"
    )
    for width in (360, 1200):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("b, script").count() == 0
    assert page.locator(".findings li").all_text_contents() == analysis.findings
    if name in ("signal", "grouped"):
        assert all(odd in page.text_content("body") for odd in odd_names)


def test_a_loaded_analysis_gives_the_same_page(analyses, tmp_path):
    analyses["signal"].save(tmp_path)
    loaded = xs.Analysis.load(tmp_path)
    assert_frame_equal(loaded.points, analyses["signal"].points)
    assert xs.render_report(loaded) == xs.render_report(analyses["signal"])


def test_version_1_is_described_as_it_was_made():
    page = xs.render_report(xs.Analysis.load(VERSION_1))
    assert "GEN2" in page and "Yekutieli" in page and "multi-response lasso" in page
    assert "signals" not in page.split("</style>")[1] and "Smyth" not in page


def test_roles_alone_have_a_page_without_a_screen():
    study = xs.datasets.simulate_roles("few_responses")
    page = xs.render_report(analyze_responses(study.X, study.Y, ResponsesOptions()))
    assert "<h2>The responses" in page and "Bonferroni" not in page and "Held-out" not in page


def test_the_summary_tells_of_signals_and_not_of_their_proxies():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(100, 60))).add_prefix("x")
    X.iloc[:, 2:14] = X[["x0"]].to_numpy() + 0.6 * rng.normal(size=(100, 12))
    X.iloc[:, 50:] = 0
    names = ["k__A", "k__A; p__B", "c", "d"]
    Y = pd.DataFrame(rng.normal(size=(100, 4)), columns=names)
    Y[names[1]] += 3 * X["x0"]
    Y["d"] += 0.8 * X["x1"]
    findings = xs.analyze(X, Y).findings
    assert findings[0].startswith("2 independent signals") and "14 of the 50 " in findings[0]
    assert (
        findings[1].startswith("Signal 1: x0 and 12 like it") and "with k__A; p__B" in findings[1]
    )
    assert findings[2].startswith("Signal 2: x1 (") and findings[2].endswith("with d.")
    assert xs.screen(X, Y).findings[1:4] == findings[:3]


def test_groups_tell_of_their_signals(analyses):
    grouped = analyses["grouped"]
    assert grouped.summary["signals"].tolist() == [3, 3]
    assert grouped.findings[1].startswith("The hits form 6 signals")


def test_a_small_experiment_leads_with_what_reacts(analyses):
    assert "inflation" not in repr(analyses["counts"])
    assert "None of" not in repr(analyses["counts"])
    assert "log2 counts per million" in methods_paragraph(analyses["counts"])


def test_the_page_says_how_dependence_was_handled(analyses):
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(30), 3)
    X, Y = rng.normal(size=(90, 3)), rng.normal(size=(90, 2))
    Y[:, 1] += 3 * rng.normal(size=30)[subjects]
    analysis = xs.analyze(X, Y, subjects=subjects)
    page, share = xs.render_report(analysis), analysis.responses["between_subjects"].max()
    assert share == pytest.approx(0.9, abs=0.1) and f'<td class="n">{share:.2f}</td>' in page
    assert page.count("a random intercept for each of 30 subjects") == 2
    assert "subjects kept whole" in page and "taken as independent" not in page
    assert "subjects" not in methods_paragraph(analyses["signal"])


def test_a_p_value_at_the_floor_is_shown_as_a_bound():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 2))
    analysis = xs.analyze(X, X[:, :1] + 0.01 * rng.normal(size=(500, 1)))
    page = xs.render_report(analysis)
    assert "x0 (p < 1e-300)" in analysis.findings[1]
    assert "&lt;1e−300</td>" in page and ">1e−300" not in page and "=&nbsp;1e−300" not in page


def test_responses_that_were_not_tested_are_counted_apart():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(60, 1)), rng.normal(size=(60, 6)) * [1, 1, 1, 1, 0, 0]
    findings = " ".join(xs.analyze(X, Y + X * [2, 0, 0, 0, 0, 0]).findings)
    assert "In 3 more no effect" in findings and "2 responses could not be tested" in findings
    assert "of the 1 " not in repr(xs.analyze(X, Y[:, :1]))


def test_the_methods_speak_of_every_group_and_not_of_the_first(analyses):
    grouped = analyses["grouped"]
    (one, first), (two, second) = grouped.groups.items()
    first = replace(first, record=replace(first.record, reduce="none"))
    second = replace(second, record=replace(second.record, kinship="estimated"))
    text = methods_paragraph(replace(grouped, groups={one: first, two: second}))
    assert "Relatedness was allowed for in 1 of 2 groups by a linear mixed model" in text
    assert "on all predictors in 1 of 2 groups and on the signals' lead predictors in 1 of" in text
    assert "of 2 groups" not in methods_paragraph(grouped)


def test_the_methods_name_each_covariate_once_and_one_test_for_one_response():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(120, 3)), rng.lognormal(size=(120, 1))
    covariates = pd.DataFrame({"batch": [f"b{k % 20}" for k in range(120)], "age": rng.random(120)})
    analysis = xs.analyze(X, Y, covariates=covariates, y_transform="log", min_prevalence=0.2)
    text = methods_paragraph(analysis)
    assert "adjusted for batch and age." in text and "So were responses below" in text
    assert "Cauchy" not in text and "correlation with the response," in text


FAMILY = "d__Bacteria;p__Firmicutes_A;c__Clostridia;o__Lachnospirales;f__Lachnospiraceae"


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ([f"{FAMILY};g__Blautia"], ["g__Blautia"]),
        ([f"{FAMILY};g__;s__"], ["f__Lachnospiraceae;g__;s__"]),
        ([f"{FAMILY};g__uncultured".replace(";", "; ")], ["f__Lachnospiraceae; g__uncultured"]),
        ([f"{FAMILY};g__Dorea;s__longicatena".replace(";", "|")], ["g__Dorea|s__longicatena"]),
        ([f"{FAMILY};g__Blautia".replace(";", ".")], ["g__Blautia"]),
        (
            [f"{FAMILY};g__UCG-1", f"{FAMILY}2;g__UCG-1"],
            ["f__Lachnospiraceae;g__UCG-1", "f__Lachnospiraceae2;g__UCG-1"],
        ),
        (["Bacteria;Firmicutes;Clostridia;Lachnospirales;Blautia"], ["…Blautia"]),
        (["P02768;" * 6 + "Q56G89"], ["P02768;" * 6 + "Q56G89"]),
        (["a;b;c", "x" * 60], ["a;b;c", "x" * 60]),
        (["Bacteria(100);Firmicutes(100);Clostridia(99);Blautia(98);"], ["…Blautia(98);"]),
    ],
)
def test_a_lineage_keeps_the_ranks_that_name_it(names, expected):
    assert brief(names) == expected


@pytest.mark.parametrize(
    "name",
    [
        "PWY-5100: pyruvate fermentation|g__Blautia.s__Blautia_obeum",
        "Cer 42:2;2O|Cer 18:1;2O/24:1 [M+CH3COO]- at 9.81 min",
        "Leucine; Isoleucine; Norleucine; beta-Leucine",
    ],
)
def test_what_is_no_lineage_keeps_its_start(name):
    assert brief([name]) == [name]


@pytest.mark.parametrize("longest", [16, 36, 80])
def test_huge_names_are_cut_and_stay_apart(longest):
    read = "".join(np.random.default_rng(0).choice([*"ACGT"], 400))
    variants = [read, *(f"{read[:k]}N{read[k + 1 :]}" for k in (3, 100, 101, 250, 399))]
    shown = brief(variants, longest)
    assert len({*shown}) == 6 and {*map(len, shown)} == {longest}


def test_notebooks_get_text_not_markup(analyses):
    for name in ("signal", "grouped"):
        assert "<b>" not in analyses[name]._repr_html_()
    assert "&lt;b&gt;x" in analyses["signal"]._repr_html_()


def test_a_million_predictors_fit_in_five_megabytes(analyses):
    rng, few = np.random.default_rng(1), analyses["signal"].predictors
    many = few.iloc[np.minimum(np.arange(10**6), 199)].assign(
        log10_p=np.log10(rng.random(10**6)),
        chromosome=rng.integers(1, 23, 10**6),
        position=rng.integers(10**8, size=10**6),
    )
    assert len(xs.render_report(replace(analyses["signal"], predictors=many)).encode()) < 5e6
