"""`selection upload`: send the results that were kept on disk while the store was down."""

from pathlib import Path

from selection.base.errors import log
from selection.cli.parser import Parser


def main(arguments: list[str]) -> int:
    parser = Parser("upload", "Send results that were kept on disk while the store was down.")
    parser.add_argument("folders", nargs="*", type=Path, help="default: all under .selection/pending")
    options = parser.read(arguments)
    from selection.tracking import upload
    from selection.tracking.opening import open_store

    folders = options.folders or upload.pending()
    if not folders:
        log.info(f"Nothing is waiting in {upload.PENDING}.")
    for folder in folders:
        print(upload.upload(open_store(options.uri), folder, again=True))
    return 0
