"""`selection export`: write a stored run as one file, for a colleague or a reviewer."""

from pathlib import Path

from selection.cli.parser import Parser
from selection.cli.runs import add_data_paths, data_paths, stored_run
from selection.report.text import for_terminal


def main(arguments: list[str]) -> int:
    description = "Write a run as one zip file, which other commands take for its id."
    parser = Parser("export", description)
    parser.add_argument("run_id")
    parser.add_argument("--output", "-o", type=Path, default=Path("run.zip"), metavar="FILE", help="default: run.zip")
    parser.add_argument("--with_data", choices=["true", "false"], default="false", help="also the files that it read")
    add_data_paths(parser)
    options = parser.read(arguments)
    output, with_data = options.output.expanduser(), options.with_data == "true"
    if output.suffix.lower() != ".zip" or not output.parent.is_dir():
        parser.error("output must be a .zip file in a folder that exists")
    if data_paths(options) and not with_data:
        parser.error("A data file is named, but would not be included. Add with_data=true")
    run = stored_run(options.run_id, options.uri)
    from selection.jobs.export import export

    export(run, output, with_data, data_paths(options))
    print(for_terminal(str(output)))
    return 0
