"""One run as one zip file: its artifacts, perhaps its data, and a manifest with a digest of each of these.

The file may come from anyone. So it may hold only a run's own kinds of files, and is measured before it is unpacked.
"""

import json
import re
import tempfile
import zipfile
from pathlib import Path

from pyarrow import parquet

from selection.base import limits
from selection.base.errors import SelectionError, one_line
from selection.config.yaml_file import check_size
from selection.core.result import FORMAT, Result
from selection.data import frames
from selection.data.formats.files import file_hash
from selection.data.spec import PATH_KEYS
from selection.tracking.stored import ESSENTIAL, StoredRun

MANIFEST = "export.json"
DATA = "data"  # the folder of the data files, each as data/KEY/NAME
_NAME = r"(?!\.\.?(/|$))[^/\\]+"  # of a file or folder, which leads nowhere else
_MEMBER = re.compile(
    rf"""{MANIFEST} | (result|reading|draws)\.json | config\.yaml | splits\.npz | summary\.md | report\.html
    | tables/\w+\.(csv|parquet) | plots/\w+\.png
    | model/(MLmodel | reading\.json | model\.(skops|pkl) | \w+\.(yaml|txt))
    | {frames.ARTIFACT} | {DATA}/({"|".join(PATH_KEYS)})(/{_NAME})+""",
    re.VERBOSE | re.ASCII,
)


class ExportedRun(StoredRun):
    """A run whose files are in a temporary `folder`, which lasts as long as this object."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._temporary = tempfile.TemporaryDirectory(prefix="selection-")
        self.folder = Path(self._temporary.name)

    @property
    def id(self) -> str:
        return str(self.result_as_stored["run_id"])

    def has(self, name: str) -> bool:
        return (self.folder / name).exists()

    def artifact(self, name: str) -> Path:
        if not self.has(name):
            raise SelectionError(f"Run {self.id} was exported without its {name}.")
        return self.folder / name

    def files(self) -> dict[str, Path]:
        """Return its files by their names in the zip. Any that a user added to the run in MLflow are left out."""
        found = {file.relative_to(self.folder).as_posix(): file for file in sorted(self.folder.rglob("*"))}
        return {name: file for name, file in found.items() if file.is_file() and _MEMBER.fullmatch(name)}

    def write(self, output: Path) -> None:
        files = self.files()
        _check_size(output, sum(map(_unpacked_bytes, files.values())), len(files), "Export it without its data.")
        manifest = {"format": FORMAT, "name": self.name, "files": _digests(files)}
        draft = output.with_name(f"{output.name}.new")
        try:
            with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
                archive.writestr(MANIFEST, json.dumps(manifest, indent=1))
                for name, file in files.items():
                    archive.write(file, name)
            draft.replace(output)  # whole or not at all
        finally:
            draft.unlink(missing_ok=True)

    @classmethod
    def read(cls, file: Path) -> "ExportedRun":
        if not file.is_file():
            raise SelectionError(f"There is no file {file}. Give a run's id, or a file that selection export wrote.")
        run = cls("")
        run.store_file = file.absolute()
        try:
            with zipfile.ZipFile(file) as archive:
                run._unpack(archive, file)
            run._check_content(file)
        except SelectionError:
            raise
        except OSError as error:
            raise SelectionError(f"{file} cannot be unpacked: {error.strerror or error}.") from None
        except Exception as error:  # zip, JSON, YAML and Parquet each have their own
            raise _damaged(file, one_line(error)) from None
        return run

    def _unpack(self, archive: zipfile.ZipFile, file: Path) -> None:
        members = [each for each in archive.infolist() if not each.is_dir()]
        _check_size(file, _declared_bytes(archive), len(members))
        if MANIFEST not in archive.namelist():
            raise SelectionError(f"{file} is no exported run, as it has no {MANIFEST}. selection export writes one.")
        manifest = json.loads(archive.read(MANIFEST))
        _check_format(file, manifest["format"])  # first, as a newer one may hold other files
        if foreign := [each.filename for each in members if not _MEMBER.fullmatch(each.filename)]:
            raise _damaged(file, f"{foreign[0]!r} is no part of a run")
        archive.extractall(self.folder, [each for each in members if each.filename != MANIFEST])
        _check_format(file, self.result_as_stored["format"] if self.has("result.json") else FORMAT)
        expected, found = manifest["files"], _digests(self.files())
        if changed := sorted(name for name in expected | found if expected.get(name) != found.get(name)):
            raise _damaged(file, f"{changed[0]} is not as it was exported")
        self.name = str(manifest["name"])

    def _check_content(self, file: Path) -> None:
        if missing := sorted(name for name in ESSENTIAL if not self.has(name)):
            raise _damaged(file, f"it has no {missing[0]}")
        files = self.files()
        _check_size(file, sum(map(_unpacked_bytes, files.values())), len(files))
        for name in filter(self.has, ("config.yaml", "model/MLmodel")):
            with files[name].open("rb") as stream:
                check_size(stream, f"{file}: {name}")
        if missing := sorted((Result.__required_keys__ - self.result.keys()) | ({"schema"} - self.reading.keys())):
            raise _damaged(file, f"its run has no field {missing[0]!r}")
        if not re.fullmatch("[0-9a-f]{32}", self.id):
            raise _damaged(file, "its run has no id")
        paths = filter(None, (self.config["data"][key] for key in PATH_KEYS))
        if any(path != frames.ARTIFACT and not re.fullmatch(_NAME, path) for path in paths):
            raise _damaged(file, "its config names a folder outside it")


def carried_name(path: str | None, key: str) -> str | None:
    """Return a data file's name among the artifacts, if it came with a run and so lies in a temporary folder."""
    file = Path(path or "")
    is_temporary = file.resolve().is_relative_to(Path(tempfile.gettempdir()).resolve())
    return f"{DATA}/{key}/{file.name}" if is_temporary and file.match(f"selection-*/{DATA}/{key}/*") else None


def _digests(files: dict[str, Path]) -> dict[str, str]:
    return {name: file_hash(str(file), name) for name, file in files.items()}


def _declared_bytes(archive: zipfile.ZipFile) -> int:
    """Return the size that a zip says it unpacks to. Python holds it to that, but only for the usual compression."""
    if any(each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in archive.infolist()):
        raise zipfile.BadZipFile("it is compressed by another method than deflate")
    return sum(each.file_size for each in archive.infolist())


def _unpacked_bytes(file: Path) -> int:
    """Return at least what a file takes once it is read. Splits, models and tables are compressed themselves."""
    if file.suffix in (".npz", ".skops"):
        with zipfile.ZipFile(file) as archive:
            return _declared_bytes(archive)
    if file.suffix == ".parquet" and file.parent.name == "tables":
        table = parquet.read_metadata(file)
        return int(table.num_rows * table.num_columns)
    return file.stat().st_size


def _check_size(file: Path, size: int, files: int, fix: str = "Ask for an export without its data.") -> None:
    if size > limits.UNPACKED_BYTES or files > limits.EXPORTED_FILES:
        raise SelectionError(
            f"{file} is too large: it unpacks to {size / 2**30:,.1f} GiB in {files:,} files, and the limit is "
            f"{limits.UNPACKED_BYTES / 2**30:g} GiB in {limits.EXPORTED_FILES:,}. {fix}"
        )


def _check_format(file: Path, version: int) -> None:
    if version > FORMAT:
        raise SelectionError(f"{file} has format {version}, newer than this version's {FORMAT}. Upgrade selection.")


def _damaged(file: Path, cause: str) -> SelectionError:
    return SelectionError(f"{file} is damaged: {cause}. Ask for it to be exported again.")
