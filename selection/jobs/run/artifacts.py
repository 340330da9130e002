"""Write a run's artifacts to a folder: its result, config, splits, tables, plots, report and final model."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import yaml

from selection.assess.study import Study
from selection.assess.training_record import TrainingRecord
from selection.base.errors import notice, one_line
from selection.base.interrupts import interruptible, without_exit
from selection.base.paths import copy_files
from selection.base.secrets import redact
from selection.base.workers import single_threaded
from selection.config.schema import Settings
from selection.core.result import Result
from selection.data import frames
from selection.data.spec import PATH_KEYS
from selection.jobs.provenance import estimator_libraries
from selection.jobs.report import protocol
from selection.jobs.run.tables import evidence_tables, plot_tables
from selection.models.wrappers import FromLog, WinnerPipeline
from selection.report.html.document import LeftOut, Picture
from selection.report.html.run_report import PLOTS, run_report
from selection.report.stored_tables import StoredTables, write_sections
from selection.report.terminal.summary import markdown_summary
from selection.tracking.exported import carried_name
from selection.tracking.model import Serialised, save_model, serialised
from selection.tracking.split_file import save_splits

_NOT_DRAWN = "the run did not draw them; selection report draws those whose inputs it stored"
_AFTER_A_SWEEP = ("importance", "effects")  # figures that would slow a quick job by a sixth


def stored_settings(settings: Settings) -> dict[str, Any]:
    """Return the settings as they are stored: without passwords, or the temporary path of data that the run carries."""
    stored = settings.model_dump()
    for key in ("uri", "artifacts"):
        if uri := stored["tracking"][key]:
            stored["tracking"][key] = redact(uri)
    if frames.is_saved_frame(settings.data.path):
        stored["data"]["path"] = frames.ARTIFACT
    for key in PATH_KEYS:
        if carried_name(stored["data"][key], key):
            stored["data"][key] = Path(stored["data"][key]).name
    return stored


@dataclass(frozen=True)
class SlowParts:
    """The artifacts that take longest, and need neither MLflow nor the run's id. None is one that is not yet made."""

    pictures: dict[str, Picture | LeftOut] | None = None
    model: Serialised | None = None

    @classmethod
    def of(cls, settings: Settings, study: Study, result: Result) -> "SlowParts":
        pictures = None
        with single_threaded(), tempfile.TemporaryDirectory(prefix="selection-") as folder:
            if settings.tracking.plots:
                tables = StoredTables(Path(folder))
                tables.write(evidence_tables(study) | plot_tables(study), previews=False)
                pictures = _draw(result, tables)
        return cls(pictures, serialised(_final_model(study)) if settings.tracking.model else None)


def write_artifacts(
    settings: Settings,
    study: Study,
    result: Result,
    store_file: Path | None,
    made: SlowParts,
    in_sweep: bool,
    folder: Path,
) -> None:
    tables = StoredTables(folder / "tables")
    tables.write(evidence_tables(study), previews=True)
    training = TrainingRecord.of(study.data, study.problem, study.used_features, study.training_shares)
    tables.write({"training": training.rows}, previews=False)
    write_sections(result, tables.folder)
    save_splits(study.data.splits, folder / "splits.npz")
    if frames.is_saved_frame(settings.data.path):
        copy_files(Path(str(settings.data.path)), folder / frames.ARTIFACT)
    for key in PATH_KEYS:
        if name := carried_name(path := getattr(settings.data, key), key):
            copy_files(Path(path), folder / name)
    pictures: Mapping[str, Picture | LeftOut] = {"plots": LeftOut("the plots", _NOT_DRAWN)}
    if settings.tracking.plots:
        with _optional("plots"):
            tables.write(plot_tables(study), previews=False)
            pictures = made.pictures or _draw(result, tables, in_sweep)
            _write_pngs(pictures, folder / "plots")
    dataset = study.data.dataset
    if settings.tracking.model:
        with _optional("model"):
            model = _final_model(study)
            packed = made.model or serialised(model)
            save_model(model, packed, dataset, settings.data, estimator_libraries(settings), folder / "model")
    if draws := {grid.name: grid.draws for grid in study.search.procedure.grids if grid.draws}:
        (folder / "draws.json").write_text(json.dumps(draws), encoding="utf-8")
    reading = {"schema": asdict(dataset.schema), "training": training.facts, "old_rules": dataset.old_rules}
    write_pages(result, stored_settings(settings), reading, pictures, store_file, folder)


def write_pages(
    result: Result,
    config: dict[str, Any],
    reading: dict[str, Any],
    pictures: Mapping[str, Picture | LeftOut],
    store_file: Path | None,
    folder: Path,
) -> None:
    """Write the artifacts that are text."""
    with _optional("report"):
        report = run_report(result, protocol(result, config), StoredTables(folder / "tables"), pictures)
        (folder / "report.html").write_text(report.html(), encoding="utf-8")
    # For a replay to find data that have moved.
    places = {"folder": str(Path.cwd()), "store_folder": str(store_file.parent) if store_file else None}
    texts = {
        "result.json": json.dumps(result, allow_nan=False),
        "config.yaml": yaml.safe_dump(config, sort_keys=False, allow_unicode=True),
        "reading.json": json.dumps(reading | places),
        "summary.md": markdown_summary(result),
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")


def _draw(result: Result, tables: StoredTables, in_sweep: bool = False) -> dict[str, Picture | LeftOut]:
    """Draw each plot once: as SVG for the report, as PNG for a file of its own, or both."""
    from selection.report import plots  # Matplotlib is slow to import

    uses = {"svg": PLOTS, "png": plots.STORED}
    wanted = {name: [kind for kind, names in uses.items() if name in names] for name in (*PLOTS, *plots.STORED)}
    later = [name for name in _AFTER_A_SWEEP if in_sweep and result["importance"]]
    drawn = plots.pictures(result, tables, {name: kinds for name, kinds in wanted.items() if name not in later})
    return drawn | {name: LeftOut(name, "a sweep leaves them to selection report") for name in later}


def _write_pngs(pictures: Mapping[str, Picture | LeftOut], folder: Path) -> None:
    folder.mkdir()
    for name, picture in pictures.items():
        if isinstance(picture, Picture) and "png" in picture.files:
            (folder / f"{name}.png").write_bytes(picture.files["png"])


def _final_model(study: Study) -> Any:
    """Return the final model, wrapped to undo the target's log transform if there is one."""
    if study.data.dataset.transform is None:
        return study.model
    prepare, (name, model) = study.model.steps
    return WinnerPipeline([prepare, (name, FromLog(model))])


@contextmanager
def _optional(artifact: str) -> Iterator[None]:
    """Turn a failure into a notice, for an artifact that is not worth losing the result for."""
    try:
        with single_threaded(), interruptible(), without_exit():
            yield
    except Exception as error:
        notice(f"The run's {artifact} could not be stored: {one_line(error)}")
