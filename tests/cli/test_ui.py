"""The MLflow UI in a real browser."""

import os
import re
import shutil
import subprocess

import pytest
from helpers import COMMAND, LEAN, free_port, running, write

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


def test_a_sweep_is_opened_compared_and_its_plot_shown(cli, store):
    from playwright.sync_api import expect, sync_playwright

    run_id = cli.lines("-m", "experiments=svm_c", "cv=holdout,kfold", "test.fraction=0.25", "tracking.model=false")[1][
        "run_id"
    ]
    write("odd.csv", f"{ODD_NAME},y\n" + "".join(f"{i % 7},{i}.5\n" for i in range(30)))
    odd_run = cli.json("data.path=odd.csv", "data.target=y", "families=[linear]", *LEAN)["run_id"]
    with (
        running([*COMMAND, "ui", f"port={free_port()}"], stdout=subprocess.PIPE, text=True) as ui,
        sync_playwright() as playwright,
    ):
        link = next(line for line in ui.stdout if line.startswith("svm_c: ")).split()[1]
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS).new_page(
            viewport={"width": 1900, "height": 900}
        )
        expect.set_options(timeout=60_000)
        page.set_default_timeout(60_000)
        page.goto(link)
        for name in ("cv=holdout", "cv=kfold"):
            row = page.get_by_role("row").filter(has=page.get_by_role("link", name=name, exact=True))
            row.get_by_role("checkbox").first.check()
        page.get_by_role("button", name="Compare", exact=True).click()
        expect(page.get_by_text(re.compile("Comparing 2 Runs", re.IGNORECASE)).first).to_be_visible()
        expect(page.get_by_text("bound/cv_normal", exact=True).last).to_be_attached()

        page.goto(link.replace("/runs?", f"/runs/{run_id}?"))
        expect(page.get_by_text(f"selection reproduce {run_id}")).to_be_visible()
        if picture := os.environ.get("SELECTION_SCREENSHOT"):
            page.get_by_role("button", name="Close").last.click()  # the assistant's panel
            page.get_by_text("Show more").click()
            page.set_viewport_size({"width": 1500, "height": 900})
            page.wait_for_timeout(2000)
            page.screenshot(path=picture)
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_text("plots", exact=True).click()
        page.get_by_text("grid.png", exact=True).click()
        page.wait_for_function("[...document.images].some(image => image.naturalWidth == 700)")
        page.get_by_text("tables", exact=True).click()
        page.get_by_text("candidates.csv", exact=True).click()
        expect(page.get_by_text("tied_with_best")).to_be_attached()

        page.goto(link.replace("/1/runs?", f"/2/runs/{odd_run}?"))
        expect(page.get_by_text(f"all 1: {ODD_NAME}")).to_be_attached()
