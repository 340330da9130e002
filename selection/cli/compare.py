"""`selection compare`: say which procedure among stored runs is better, and optionally plot the comparison."""

import json
from pathlib import Path

from selection.base.errors import SelectionError
from selection.cli.parser import Parser
from selection.cli.runs import read_with_runs, stored_runs


def main(arguments: list[str]) -> int:
    parser = Parser("compare", "Say which procedure is better, and whether the difference is real.", formats=True)
    parser.add_argument("--plot", type=Path, metavar="FILE", help="also draw the comparison: .png, .svg or .pdf")
    options = read_with_runs(parser, arguments)
    plot = options.plot and options.plot.expanduser()
    if plot and (plot.suffix.lower() not in (".png", ".svg", ".pdf") or not plot.parent.is_dir()):
        parser.error("plot must be a .png, .svg or .pdf file in a folder that exists")
    runs = stored_runs(options)
    from selection.jobs.compare import compare_stored
    from selection.jobs.compare.record import record_of
    from selection.report.terminal.comparison import comparison_text
    from selection.report.terminal.console import line_width

    compared = compare_stored(runs, options.delta)
    if options.format == "json":
        print(json.dumps(record_of(compared, runs), allow_nan=False))
    else:
        print(comparison_text(compared, line_width()))
    if plot:
        from selection.report.plots import comparison_pictures  # Matplotlib is slow to import

        file_format = plot.suffix.lower()[1:]
        if not (pictures := comparison_pictures(compared, [file_format], in_one=True)):
            raise SelectionError(f"{plot} is not drawn, as no procedure has an estimate. Add the key that is named.")
        plot.write_bytes(pictures[0].files[file_format])
    return 0
