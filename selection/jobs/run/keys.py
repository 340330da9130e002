"""The digests by which a sweep finds a job that has finished before."""

from collections.abc import Mapping
from pathlib import Path

from selection.base.hashing import digest
from selection.config.defaults import possible_families
from selection.config.keys import INCIDENTAL
from selection.config.plan import Plan
from selection.config.schema import Settings
from selection.data.spec import PATH_KEYS
from selection.jobs.provenance import code_identity


def job_key(plan: Plan, variables: Mapping[str, str]) -> str:
    """Return a digest of the resolved config, the data and the code."""
    return _key(plan.settings, variables, plan.data.dataset.hashes)


def request_key(settings: Settings, variables: Mapping[str, str]) -> str:
    """Return a digest of the config as it was given and of the code, which needs no data."""
    with_defaults = settings.model_copy(update={"families": possible_families(settings)})
    as_given = settings.model_dump(include={"families"}, exclude_unset=True), code_identity(settings)
    return _key(with_defaults, variables, as_given)


def _key(settings: Settings, variables: Mapping[str, str], more: object) -> str:
    relevant = settings.model_dump(exclude=set(INCIDENTAL))
    for key in filter(relevant["data"].get, PATH_KEYS):
        relevant["data"][key] = Path(relevant["data"][key]).name  # so that the folder may move
    stores = settings.tracking.model, settings.tracking.plots
    return digest(relevant, stores, more, code_identity(settings), dict(variables))[:32]
