"""Find a sweep's jobs that have finished before, with one question to the store and without parsing their data.

A run is found by the key of what was asked for, and counts if its data files still have their hashes. This is only
a shortcut: any other job reads its data, and may then still find a finished run, by the key of what it resolves to.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from unittest.mock import patch

from selection.base.errors import SelectionError
from selection.config.schema import Settings
from selection.core.result import Result
from selection.data.formats.files import file_hash
from selection.data.spec import PATH_KEYS
from selection.jobs.data_files import is_same_data
from selection.jobs.run import Job, Outcome
from selection.jobs.run.keys import request_key
from selection.tracking.opening import open_store


def finished_before(jobs: list[Job], sweep: str) -> dict[int, Outcome]:
    """Return the outcome of each job that need not run, by its position. Their runs become part of this sweep."""
    resumable = {at: job for at, job in enumerate(jobs) if uses_store(job.settings) and job.settings.resume}
    if not resumable:
        return {}
    from selection.tracking.resuming import add_to_sweep, finished_by_request

    finished, hash_of = cache(finished_by_request), cache(file_hash)
    outcomes = {}
    for position, job in resumable.items():
        # The job will meet any fault too, and report it.
        with suppress(SelectionError), patch.dict(os.environ, job.variables):
            store = open_store(job.settings.tracking.uri)
            by_request = finished(store, job.settings.name)
            alike = by_request.get(request_key(job.settings, job.variables), []) if by_request else []
            for run in alike:
                if run.is_complete() and _read_the_same(run.result, job.settings, hash_of):
                    add_to_sweep(run, sweep)
                    link = store.location.link(run.run.info.experiment_id, run.id)
                    outcomes[position] = Outcome(run.result, link, earlier=run)
                    break
    return outcomes


def uses_store(settings: Settings) -> bool:
    return settings.tracking.enabled and not settings.dry_run


def _read_the_same(result: Result, settings: Settings, hash_of: Callable[[str, str], str]) -> bool:
    """Whether the job's files are those that the result came from. Embedded data go with the code."""
    paths = {
        key: path for key in PATH_KEYS if key in result["data"]["hashes"] and (path := getattr(settings.data, key))
    }
    return all(is_same_data(result["data"], key, hash_of(path, f"data.{key}")) for key, path in paths.items())
