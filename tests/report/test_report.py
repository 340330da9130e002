"""The report: what it holds, that it is true to the run, and that users' text stays text."""

import math
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from helpers import LEAN, write
from pages import Page, artifacts_of
from pytest import approx
from samples import classes, numbers

from selection.base.numbers import Number
from selection.report.html.document import Document
from selection.report.plots import canvas, fonts
from selection.report.table import Table

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("store")]
CURVES = {"roc", "precision_recall", "calibration", "decision_curve", "confusion", "importance", "effects"}
ODD = "<script>alert(1)</script> $a_b$ & 5%"


def test_a_run_stores_the_report_that_the_command_writes(cli):
    result = cli.json(
        *classes(200).write(),
        "families=[logistic]",
        "features=forward",
        "cv@outer=kfold",
        "outer.folds=3",
        "cv.folds=3",
    )
    assert cli("report", result["run_id"][:6]).strip() == "report.html"
    assert Path("report.html").read_bytes() == (artifacts_of(result) / "report.html").read_bytes()
    page = Page()
    assert set(page.figures) == CURVES | {"grid", "path", "stability", "coefficient_path"}
    assert not page.soup.select("script, link, iframe, [href]") and all(
        each["src"].startswith("data:") for each in page.soup.select("[src]")
    )
    assert page.table("candidates")["error rate"].tolist() == approx(
        sorted(each["cv_error"] for each in result["candidates"])
    )
    assert page.table("metrics")["value"].tolist() == approx(list(result["metrics"].values()))
    assert page.table("coefficients")["coefficient"].tolist() == approx(
        [each["value"] for each in result["coefficients"]]
    )
    assert len(page.soup.find("h2", string="Bounds").parent.select("dd")) == len(result["bounds"])
    command = shlex.split(page.soup.find("h2", string="Reproduce").find_next("pre").string)
    assert "is reproduced" in cli(*command[1:], "tracking.enabled=false")


def test_what_was_not_stored_is_left_out_with_the_reason(cli):
    result = cli.json(*classes().write(), "families=[svm]", "test.fraction=0.3", *LEAN)
    stored = Page(artifacts_of(result) / "report.html")
    assert not stored.figures and "selection report draws" in stored.text
    cli("report", result["run_id"])
    assert set(Page().figures) == CURVES - {"calibration", "decision_curve"} | {"grid"}
    for words in (
        "calibration, the decision curve and the table of thresholds, as the winner gives no probabilities",
        "not linear",
    ):
        assert words in Page().text


def test_export_writes_tables_and_figures_for_a_paper(cli):
    result = cli.json(*numbers().write(), "families=[lasso]", "test.fraction=0.3", "tracking.model=false")
    written = {Path(line).name for line in cli("report", result["run_id"], "export=paper/").splitlines()}
    tables = {
        f"{name}.{kind}"
        for name in ("candidates", "metrics", "importance", "effects", "coefficients")
        for kind in ("csv", "md", "tex")
    }
    figures = {
        f"{name}.{kind}"
        for name in ("grid", "residuals", "importance", "effects", "coefficient_path")
        for kind in ("svg", "pdf")
    }
    assert (
        written
        == {file.name for file in Path("paper").iterdir()}
        == tables | figures | {"methods.md", "methods.tex", "captions.txt", "tables.tex"}
    )
    assert Path("paper/grid.pdf").read_bytes().startswith(b"%PDF") and not Path("report.html").exists()
    assert pd.read_csv("paper/candidates.csv")["RMSE"].pow(2).tolist() == approx(
        sorted(each["cv_error"] for each in result["candidates"])
    )


@pytest.mark.parametrize(
    ("sample", "family", "loss", "figure"),
    [
        (numbers(weights=(3, 6)), "ridge", "squared_error", math.sqrt),
        (classes(), "logistic", "zero_one", lambda error: error),
        (classes(), "logistic", "auc_error", lambda error: 1 - error),
    ],
)
def test_a_standard_error_is_in_the_units_of_its_error(cli, sample, family, loss, figure):
    result = cli.json(*sample.write(), f"families=[{family}]", f"loss={loss}", *LEAN)
    page = Page(artifacts_of(result) / "report.html")
    ranked = sorted(result["candidates"], key=lambda each: each["cv_error"])
    expected = [abs(figure(each["cv_error"] + each["se"]) - figure(each["cv_error"])) for each in ranked]
    assert page.table("candidates")["standard error"].tolist() == approx(expected)
    error, se = page.copy("candidates", "Markdown").splitlines()[2].split(" | ")[3:5]
    assert error.endswith("%") == se.endswith("%") == (loss == "zero_one")
    assert float(se.rstrip("%")) / (100 if loss == "zero_one" else 1) == approx(expected[0], rel=0.05)


@pytest.mark.parametrize(
    ("argument", "words"),
    [
        ("output=sample.csv", ".html file"),
        ("output=no/r.html", "folder that exists"),
        ("export=sample.csv", "is a file"),
    ],
)
def test_it_overwrites_no_data(cli, argument, words):
    numbers().write()
    assert words in cli.fails("report", "abc", argument)


def test_users_text_stays_text(cli):
    sample = classes()
    frame = pd.DataFrame({ODD: sample.X[:, 2], "=1+1": sample.X[:, 0], "y": [f"<i>{each}</i>" for each in sample.y]})
    frame.to_csv("t.csv", index=False)
    result = cli.json(
        "data.path=t.csv", "data.target=y", "families=[logistic]", "test.fraction=0.3", "tracking.model=false"
    )
    page = Page(artifacts_of(result) / "report.html")
    assert not page.soup.select("script, i") and ODD in page.section("Finding")
    assert page.table("coefficients")["term"].tolist() == ["intercept", ODD, "'=1+1"]
    assert r"\textless{}script\textgreater{}alert(1)\textless{}/script\textgreater{} \$a\_b\$ \& 5\%" in page.copy(
        "coefficients", "LaTeX"
    )
    assert (
        "<script" not in page.copy("coefficients", "Markdown") and "&lt;i&gt;1&lt;/i&gt;" in page.figures["confusion"]
    )


def test_a_table_in_each_format():
    table = Table("t", "", ["name", "error"], [["[a]|b", Number(0.12345, "12%")]])
    assert table.csv() == "name,error\n[a]|b,0.12345\n"
    assert table.markdown().splitlines() == ["| name | error |", "| --- | ---: |", r"| \[a\]\|b | 12% |"]
    assert table.latex().splitlines()[1::4] == [r"\begin{tabular}{lr}", r"{[}a{]}\textbar{}b & 12\% \\"]


def test_a_letter_without_a_font_is_spelled_out_and_never_a_box(cli, monkeypatch):
    from matplotlib.text import Text

    drawn, save = {}, canvas.saved

    def noting(figure, formats):
        for each in formats:
            drawn.setdefault(each, []).extend(text.get_text() for text in figure.findobj(Text))
        return save(figure, formats)

    monkeypatch.setattr(canvas, "saved", noting)
    monkeypatch.setattr(fonts, "_with_installed", lambda wanted: fonts.Fonts(lacking=wanted))
    write("t.csv", "体重,Ύψος\n" + "".join(f"{row % 9},{row}.5\n" for row in range(30)))
    cli("data.path=t.csv", "data.target=Ύψος", "families=[linear]", "tracking.model=false")
    assert {"体重", "Ύψος"} <= set(drawn["svg"]) and {"TiZhong", "Ύψος"} <= set(drawn["png"])
    assert not re.search("[体重]", "".join(drawn["png"])) and "No installed font" in cli.err


def test_an_installed_font_is_found_for_letters_that_the_default_lacks(monkeypatch):
    from matplotlib import get_data_path

    monkeypatch.setattr(fonts.font_manager, "findSystemFonts", lambda: [f"{get_data_path()}/fonts/ttf/STIXGeneral.ttf"])
    assert fonts.Fonts.for_text("aⒶ龘") == fonts.Fonts((fonts.DEFAULT, "STIXGeneral"), frozenset("龘"))


def test_a_long_or_wide_table_is_set_to_fit_the_page():
    long = Table("t", "", ["a"], [["x"]] * 60).latex()
    assert r"\begin{longtable}{l}" in long and r"\endhead" in long
    wide = Table("t", "", ["a", "b", "c"], [["some words " * 9, "more words " * 5, Number(1, "1")]]).latex()
    shares = [float(share) for share in re.findall(r"([\d.]+)\\linewidth", wide)]
    assert shares == sorted(shares, reverse=True) and len(shares) == 3 and 0.9 < sum(shares) <= 1


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_of_several_reports_compiles_in_one_paper_with_the_packages_that_it_names():
    rows = [['5" & {more}_#1', Number(-1, "−1")]]
    tables = [Table("short", 'A "caption"', ["a", "b"], rows), Table("long", "Long", ["a" * 50, "b" * 50], rows * 60)]
    for run_id in "a" * 32, "b" * 32:
        Document("", "", [("", tables)], [run_id]).export(Path(run_id[0]))
    files = "a/tables.tex", "b/tables.tex", "a/short.tex", "a/long.tex"
    needed = {line for file in files for line in re.findall(r"% Needs (\S+})", Path(file).read_text())}
    body = "".join(rf"\input{{{file}}}" for file in files)
    write("paper.tex", rf"\documentclass{{article}}{''.join(needed)}\begin{{document}}{body}\end{{document}}")
    for _ in range(2):  # the second pass reads the labels
        done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], capture_output=True, text=True, check=True)
    assert "multiply" not in done.stdout and Path("paper.aux").read_text().count(r"\newlabel{tab:") == 4


def test_each_familys_best_leads_and_bounds_that_do_not_apply_are_folded(cli):
    result = cli.json(*numbers().write(), "families=[lasso,knn,ridge]", "test.fraction=0.3", "permutations=19", *LEAN)
    page = Page(artifacts_of(result) / "report.html")
    errors = pd.DataFrame(result["candidates"]).groupby("family")["cv_error"].min().sort_values()
    first = page.table("candidates")[:3]
    assert first["family"].tolist() == errors.index.tolist() and first["RMSE"].pow(2).tolist() == approx(
        errors.tolist()
    )
    folded = page.soup.find("h2", string="Bounds").parent.select("details dd")
    assert len(folded) == sum(bound["value"] is None for bound in result["bounds"]) > 0
    assert "on the 43 rows that chose the winner" in page.text and "on the test rows" in page.section("Finding")
    assert "the least p that 19 shuffles can give" in page.section("Finding")
