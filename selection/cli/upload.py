"""`selection upload`: add exported runs to the store, or the results that were kept on disk while it was down."""

from pathlib import Path

from selection.base.errors import log
from selection.cli.parser import Parser


def main(arguments: list[str]) -> int:
    parser = Parser("upload", "Add an exported run to the store, or send results that were kept while it was down.")
    parser.add_argument("paths", nargs="*", type=Path, metavar="FILE", help="default: all under .selection/pending")
    options = parser.read(arguments)
    from selection.tracking import upload
    from selection.tracking.opening import open_store

    paths = [path.expanduser() for path in options.paths] or upload.pending()
    if not paths:
        log.info(f"Nothing is waiting in {upload.PENDING}.")
    for path in paths:
        if path.is_file() or path.suffix.lower() == ".zip":
            from selection.jobs.export import add_to_store  # which loads the search code, for the report
            from selection.tracking.exported import ExportedRun

            print(add_to_store(ExportedRun.read(path), open_store(options.uri)))
        else:
            print(upload.upload(open_store(options.uri), path, again=True))
    return 0
