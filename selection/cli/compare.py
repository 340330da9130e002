"""`selection compare`: print a ranking of stored runs with their paired differences, and optionally plot it."""

import json
from pathlib import Path

from selection.cli.parser import Parser
from selection.cli.runs import read_with_runs, stored_runs


def main(arguments: list[str]) -> int:
    parser = Parser("compare", "Rank runs, with paired differences where they share data and folds.", formats=True)
    parser.add_argument("--plot", type=Path, metavar="FILE", help="also draw the comparison: .png, .svg or .pdf")
    options = read_with_runs(parser, arguments)
    plot = options.plot and options.plot.expanduser()
    if plot and (plot.suffix.lower() not in (".png", ".svg", ".pdf") or not plot.parent.is_dir()):
        parser.error("plot must be a .png, .svg or .pdf file in a folder that exists")
    runs = stored_runs(options)
    from selection.jobs.compare import compare

    compared = compare(runs, options.delta)
    print(json.dumps(compared.record, allow_nan=False) if options.format == "json" else compared.text())
    if plot:
        from selection.report.plots import comparison_picture  # Matplotlib is slow to import

        file_format = plot.suffix.lower()[1:]
        plot.write_bytes(comparison_picture(compared, [file_format]).files[file_format])
    return 0
