"""The figures, and the page in a real browser."""

import os
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

import xysieve as xs

ODD = ["<b>x</b>", "$\\frac$", "µg", "=1+1", "<script>alert(1)</script>", "基因"]


@pytest.fixture(scope="module")
def analyses():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(200, 80)), rng.normal(size=(6, 80))
    samples = [f"s{i}" for i in range(80)]
    x = pd.DataFrame(X, [*ODD, *(f"g{k}" for k in range(194))], samples)
    x = x.assign(chromosome=np.arange(200) % 2 + 1, position=np.arange(200) * 1000)
    y = pd.DataFrame(Y + 2 * X[:6], ODD, samples).assign(chromosome=[1, 2] * 3)
    return {
        "signal": xs.analyze(x, y),
        "noise": xs.analyze(X.T, Y.T),
        "constant": xs.analyze(0 * X.T, Y.T),
        "grouped": xs.analyze(x, y, by="chromosome"),
    }


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        assert not os.environ.get("CI"), "CI must install Chromium"
        pytest.skip("Chromium is not installed")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.mark.parametrize("name", ["signal", "noise", "constant", "grouped"])
@pytest.mark.parametrize("width", [360, 1200])
def test_in_a_browser(analyses, browser, tmp_path, name, width):
    analysis, page, faults, requests = (
        analyses[name],
        browser.new_page(viewport={"width": width, "height": 800}),
        [],
        [],
    )
    analysis.save(tmp_path, xs.render_report(analysis))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address := (tmp_path / "report.html").as_uri())
    assert (faults, requests) == ([], [address])
    assert page.evaluate(
        "document.images.length && [...document.images].every(i => i.naturalWidth)"
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("b, script").count() == 0
    assert page.locator(".findings li").all_text_contents() == analysis.findings
    if name in ("signal", "grouped"):
        assert all(odd in page.text_content("body") for odd in ODD)


@pytest.mark.parametrize(
    "name", ["scores", "qq", "correlations", "roles", "coefficients", "prediction_error"]
)
@pytest.mark.filterwarnings("ignore:Glyph")
def test_figures_take_and_return_axes(analyses, name):
    ax = Figure().subplots()
    assert getattr(xs.plot, name)(analyses["signal"], ax) is ax
    ax.figure.draw_without_rendering()
    if name in ("correlations", "roles"):
        assert [label.get_text() for label in ax.get_xticklabels()] == ODD


def test_scores_are_placed_by_position_where_it_is_known(analyses):
    assert xs.plot.scores(analyses["signal"], Figure().subplots()).get_xlabel() == "Chromosome"
    screening = xs.screen(*xs.datasets.simulate_screening(1)[:2], method="mrcc2")
    drawn = np.concatenate(
        [line.get_ydata() for line in xs.plot.scores(screening, Figure().subplots()).lines]
    )
    assert sorted(drawn) == sorted(screening.scores)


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
