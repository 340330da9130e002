"""The MLflow UI in a real browser."""

import re
import shutil
import subprocess
from contextlib import ExitStack
from functools import cache

import pandas as pd
import pytest
from helpers import COMMAND, LEAN, free_port, running
from samples import classes, numbers

from selection.report.wording.finding import Finding

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
ODD_NAME = "<b>x</b> | *y* _z_ [a](b) `c`"
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
]

pytestmark = [
    pytest.mark.slow,
    pytest.mark.browser,
    pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed"),
]


@pytest.fixture
def page():
    from playwright.sync_api import expect, sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        # In a narrower window, MLflow's assistant pushes a run's description below its details.
        wide = browser.new_page(viewport={"width": 1760, "height": 900})
        expect.set_options(timeout=60_000)
        wide.set_default_timeout(60_000)
        yield wide


@pytest.fixture(scope="module")
def project(_empty_store, tmp_path_factory):
    """A folder with a store, and a function that starts `selection ui` there once and gives its first link."""
    folder = tmp_path_factory.mktemp("ui")
    shutil.copy(_empty_store, folder)
    with ExitStack() as started:

        @cache
        def first_link():
            command = [*COMMAND, "ui", f"port={free_port()}"]
            process = started.enter_context(running(command, cwd=folder, stdout=subprocess.PIPE, text=True))
            return next(line for line in process.stdout if ": http" in line).split()[1]

        yield folder, first_link


@pytest.fixture
def ui(project, monkeypatch):
    folder, first_link = project
    monkeypatch.chdir(folder)
    return first_link


def shown_in_full(page, text):
    """Whether nothing covers or clips the line, as MLflow's fold would."""
    box = page.locator("strong", has_text=text).first.bounding_box()
    at = [box["x"] + 5, box["y"] + box["height"] - 3]
    return page.evaluate("([x, y]) => document.elementFromPoint(x, y).textContent", at).startswith(text)


def test_the_printed_link_leads_to_the_best_run_its_number_its_report_and_its_model(cli, ui, page):
    from playwright.sync_api import expect

    sample = classes(300, shares=(0.92,))
    pd.DataFrame({ODD_NAME: sample.X[:, 2], "x": sample.X[:, 0], "y": sample.y}).to_csv("rare.csv", index=False)
    data = "data.path=rare.csv", "data.target=y", "test.fraction=0.3"
    cli(*data, "families=[logistic]", *LEAN)  # of the same experiment, and not of the sweep
    all_runs = ui()
    results = cli.lines("-m", *data, "families=[knn]", "cv.folds=range(2,9)")
    link = re.search(r"Runs: (\S+)", cli.err)[1]
    ranked = cli.json("compare", re.search(r"sweep=\S+", cli.err)[0])["procedures"]
    best = next(result for result in results if result["run_id"] in ranked[0]["run_ids"])
    names = [f"cv.folds={each['settings']['cv.folds']}" for each in ranked]
    assert link.startswith(all_runs.partition("#")[0])

    page.goto(link)
    rows = page.get_by_role("link", name=re.compile(r"^cv.folds=\d$"))
    expect(rows).to_have_count(7)
    by_height = sorted(rows.all(), key=lambda row: row.bounding_box()["y"])
    errors = {name: each["error"] for name, each in zip(names, ranked, strict=True)}
    assert [errors[row.inner_text()] for row in by_height] == list(errors.values())
    for column in ("selection.procedure", "selection.estimate", "selection.best", "cv.folds"):
        expect(page.get_by_role("columnheader").get_by_text(column, exact=True)).to_be_in_viewport()

    page.get_by_role("link", name=names[0], exact=True).click()
    expect(page.get_by_text(Finding.of(best).report)).to_be_in_viewport()
    expect(page.get_by_text(best["cautions"][0]["text"])).to_be_attached()
    assert shown_in_full(page, "Report") and shown_in_full(page, "Winner")
    fold = page.get_by_text("Show more").bounding_box()["y"]
    assert page.locator("strong", has_text="Features").bounding_box()["y"] < fold - 15
    expect(page.get_by_text(f"Features: {ODD_NAME}, x")).to_be_attached()

    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("report.html", exact=True).click()
    report = page.frame_locator("iframe")
    expect(report.get_by_text(Finding.of(best).report)).to_be_visible()
    assert report.locator("#figure-roc img").evaluate("image => image.decode().then(() => image.naturalWidth)") > 300
    page.get_by_text("tables", exact=True).click()
    page.get_by_text("candidates.csv", exact=True).click()
    expect(page.get_by_text("tied_with_best")).to_be_attached()

    page.goto(link.partition("/runs?")[0] + "/models?workflowType=machine_learning")
    page.get_by_role("link", name=f"knn-{best['run_id'][:7]}").click()
    expect(page.get_by_role("button", name="Register model")).to_be_visible()
    expect(page.get_by_role("link", name=names[0], exact=True).first).to_be_visible()
    expect(page.get_by_text("estimate", exact=True).first).to_be_attached()
    to_report = page.get_by_role("link", name="the run's report").get_attribute("href")
    page.goto(link.partition("#")[0] + to_report)
    expect(report.get_by_text(Finding.of(best).report)).to_be_visible()

    page.goto(all_runs)
    page.reload()
    expect(page.get_by_role("link", name=re.compile(r"^cv.folds=\d$|^\w{7} rare.csv"))).to_have_count(8)


def read_uncut(page, text):
    """Whether a cell of the table holds this text, within the window and with none of it cut off."""
    from playwright.sync_api import expect

    cell = page.get_by_role("gridcell", name=text, exact=True).first
    expect(cell).to_be_in_viewport(ratio=1)
    return cell.evaluate("cell => [cell, ...cell.querySelectorAll('*')].every(e => e.scrollWidth <= e.clientWidth + 1)")


@pytest.mark.thorough
def test_large_and_tiny_errors_are_read_from_the_table_and_the_view_is_found_after_back(cli, ui, page):
    from playwright.sync_api import expect

    sample = numbers()
    for name, scale in ("large", 3e5), ("tiny", 1e-7):
        pd.DataFrame({"x": sample.X[:, 0], "y": sample.y * scale}).to_csv(f"{name}.csv", index=False)
    ui()
    sweep = "name=scales", "data.path=large.csv,tiny.csv", "data.target=y", "families=[ridge]", "cv.folds=3", *LEAN
    table = cli("-m", *sweep, "+families.ridge.estimator.solver=auto,lbfgs", status=1)
    links = re.findall(r"Runs: (\S+)", cli.err)
    printed = [re.split(" {2,}", line) for line in table.splitlines() if line.startswith("#1")]
    assert re.match(r"\d{3},\d{3} ", printed[0][2]) and "e-07 " in printed[1][2]
    for link, row in zip(links, printed, strict=True):
        _, _, error, winner, _ = row
        page.goto(link)
        assert all(read_uncut(page, text) for text in (f"RMSE {error}, bias-corrected", winner))

    page.get_by_role("link", name=re.compile("tiny.csv .*lbfgs")).click()
    expect(page.get_by_text("Every candidate failed").first).to_be_in_viewport()
    expect(page.get_by_text("run the same command again")).to_be_in_viewport()
    page.go_back()
    expect(page.get_by_role("link", name=re.compile("tiny.csv .*auto"))).to_be_visible()
    page.get_by_role("button", name=re.compile("Sweep|Views")).click()
    page.get_by_role("menu").get_by_text(re.compile("Sweep .*tiny.csv")).click()
    assert read_uncut(page, f"RMSE {error}, bias-corrected")

    page.goto(f"{links[0]}&compareRunsMode=CHART")
    expect(page.get_by_role("heading", level=4, name=re.compile("error|estimate")).first).to_have_text("cv_error")
    expect(page.get_by_role("heading", name="cv_error", exact=True)).to_be_in_viewport()
