"""`selection compare`"""

import json
import re
from pathlib import Path
from typing import Any

from selection.base.errors import SelectionError, did_you_mean
from selection.cli.parser import Parser


def main(arguments: list[str]) -> int:
    parser = Parser("compare", "Rank runs, with paired differences where they share data and folds.", formats=True)
    parser.add_argument("run_ids", nargs="*", metavar="RUN_ID")
    parser.add_argument("--experiment", metavar="NAME", help="all finished runs of an experiment")
    parser.add_argument("--sweep", metavar="ID", help="all finished runs of a sweep, by the id that it printed")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="also draw the comparison: .png, .svg or .pdf")
    parser.add_argument("--delta", type=float, default=0.05, help="intervals and tests err this often (default 0.05)")
    options = parser.read(arguments)
    if not (options.run_ids or options.experiment or options.sweep):
        parser.error("Give run ids, experiment=NAME or sweep=ID")
    if options.plot and (
        options.plot.suffix.lower() not in (".png", ".svg", ".pdf") or not options.plot.parent.is_dir()
    ):
        parser.error("plot must be a .png, .svg or .pdf file in a folder that exists")
    from selection.jobs.compare import compare
    from selection.report.comparison import comparison_text
    from selection.theory.bounds import check
    from selection.tracking.opening import open_store

    check(options.delta)
    compared, results = compare(_runs(open_store(options.uri, create=False), options), options.delta)
    print(json.dumps(compared, allow_nan=False) if options.format == "json" else comparison_text(compared, results))
    if options.plot:
        from selection.report.plots.comparison import draw_comparison  # Matplotlib is slow to import

        draw_comparison(compared, results, options.plot)
    return 0


def _runs(store: Any, options: Any) -> list[Any]:
    from selection.tracking import names
    from selection.tracking.stored import StoredRun

    runs, found = [StoredRun.by_id(store, run_id) for run_id in options.run_ids], []
    if options.experiment:
        known = {each.name: each.experiment_id for each in store.experiments()}
        if options.experiment not in known:
            hint = did_you_mean(options.experiment, known)
            raise SelectionError(f"There is no experiment {options.experiment!r} in {store.location}.{hint}")
        query = f"attributes.status = 'FINISHED' and tags.`{names.FORMAT_TAG}` != ''"
        found += store.search([known[options.experiment]], query)
    if options.sweep:
        if not re.fullmatch(r"\d{8}-\d{6}-[0-9a-f]{4}", options.sweep):
            raise SelectionError(f"{options.sweep!r} is not a sweep's id. They look like 20260131-235959-1a2b.")
        found += store.finished(names.SWEEP_TAG, options.sweep, part=True)
    runs += [StoredRun(store, run) for run in reversed(found)]
    if not runs:
        raise SelectionError(f"No finished run in {store.location} matches. Check the name or id.")
    return list({run.id: run for run in runs}.values())
