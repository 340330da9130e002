"""`selection report`: write the HTML report of stored runs, or export its tables and figures to a folder."""

from pathlib import Path

from selection.base.errors import SelectionError
from selection.cli.parser import Parser
from selection.cli.runs import read_with_runs, stored_runs
from selection.report.text import for_terminal


def main(arguments: list[str]) -> int:
    parser = Parser("report", "Write a stored run's report as one HTML file. Several runs are compared.")
    parser.add_argument("--output", "-o", type=Path, metavar="FILE", help="default, without export: report.html")
    parser.add_argument(
        "--export", type=Path, metavar="FOLDER", help="tables as CSV, Markdown and LaTeX; figures as SVG and PDF"
    )
    options = read_with_runs(parser, arguments)
    folder = options.export and options.export.expanduser()
    default_page = None if folder else Path("report.html")
    page = options.output.expanduser() if options.output else default_page
    if page and (page.suffix.lower() not in (".html", ".htm") or not (page.parent.is_dir() or page.parent == folder)):
        parser.error("output must be an .html file in a folder that exists. For SVG and PDF figures, use export=FOLDER")
    if folder and folder.exists() and not folder.is_dir():
        parser.error(f"export={folder} is a file. Name a folder")
    runs = stored_runs(options)
    from selection.jobs.report import stored_document

    document = stored_document(runs, options.delta, ["svg", "pdf"] if folder else ["svg"])
    try:
        written = document.export(folder) if folder else []
        if page:
            page.write_text(document.html(), encoding="utf-8")
    except OSError as error:
        raise SelectionError(f"{error.filename} cannot be written ({error.strerror}). Name another place.") from None
    print(for_terminal("\n".join(str(file) for file in (*written, page) if file)))
    return 0
