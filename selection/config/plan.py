"""Turn validated settings into a `Plan`: load the data, split them, and set up the search. Nothing is fitted."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from joblib import effective_n_jobs
from sklearn.base import is_classifier

from selection.assess.estimates.permutation import work_in_searches
from selection.assess.scored_model import Options
from selection.base.errors import SelectionError, listing, notice
from selection.base.progress import at_the_command_line
from selection.base.resources import share
from selection.base.section import config_keys
from selection.compat.replays import with_old_engines
from selection.config.defaults import named_families, resolve_families
from selection.config.families import build_family, columns_named_in, implied_task, problems_of
from selection.config.keys import GROUPS
from selection.config.losses import build_loss
from selection.config.messages import raise_problems
from selection.config.schema import FamilySpec, FeaturesSpec, OuterSpec, Settings
from selection.core.adapting import unaimed_thresholds
from selection.core.family import Family
from selection.core.folds import Splits
from selection.core.losses import registered
from selection.core.losses.base import Loss, PooledLoss
from selection.core.problem import Problem
from selection.core.result import DataFacts, FoldFacts
from selection.core.sampling import Draw
from selection.core.strategies import STRATEGIES
from selection.core.strategies.base import Strategy
from selection.data.dataset import Dataset
from selection.data.load import load
from selection.data.parsing.reader import Precedent
from selection.data.sheet import find_name
from selection.data.spec import PATH_KEYS, DataSpec
from selection.data.splitting.repeats import with_repeats_grouped
from selection.data.splitting.split_data import SplitData
from selection.data.splitting.splits import check_groups_apart, make_splits
from selection.encoding import column_names
from selection.search import blend
from selection.search.methods import METHODS
from selection.search.methods.base import FeatureMethod
from selection.search.procedure import Procedure, Search, build_problem

# The sections whose `name` picks a registered class, and whose other keys are that class's.
_REGISTRIES: dict[str, Mapping[str, type]] = {"cv": STRATEGIES, "outer": STRATEGIES, "features": METHODS}
_COMMON_KEYS = ("name", "keep_repeats_together")  # which are not passed to that class


@dataclass(frozen=True)
class StoredInputs:
    """What a replay takes from the stored run, beside its config."""

    run_id: str
    splits: Splits
    data_hash: str
    allowed: Collection[str]  # the modules that its config may build objects from
    refitted: Collection[str] | None = None  # for a run of format 1: the families that had no engine, and get none now
    precedent: Precedent | None = None
    draws: Mapping[str, list[Draw]] | None = None  # of the families that were sampled
    earlier_runs: int | None = None  # that had scored its test rows


@dataclass(frozen=True)
class Plan:
    """All that a run needs, checked and ready to run."""

    settings: Settings  # resolved: families, loss and paths are spelled out
    data: SplitData
    search: Search
    options: Options  # for the assessments

    @property
    def further_searches(self) -> float:
        """The work of nested CV and of the permutation test, in searches on all rows."""
        splits = self.data.splits
        nested = sum(len(inner) * inner.rows for inner in splits.inner) / (len(splits.folds) * splits.folds.rows)
        return nested + work_in_searches(self.search, self.settings.permutations)

    @property
    def expected_bytes(self) -> float:
        """The forecast of the most memory that the run and its workers take, on this machine as it is now."""
        search, repeats = self.search, max(len(self.data.splits.inner), self.settings.permutations)
        at_once = min(repeats, effective_n_jobs(search.workers_for_repeats(repeats))) if repeats else 1
        return max(search.bytes_on_workers, (1 + at_once) * search.least_bytes if at_once > 1 else 0)

    def describe_data(self) -> DataFacts:
        return self.data.describe(self.settings.data.task == "auto", self.search.procedure.positive)

    def describe_folds(self) -> FoldFacts:
        return self.data.describe_folds(self.data.splits.folds, self.settings.cv.name)


def make_plan(settings: Settings, stored: StoredInputs | None = None) -> Plan:
    """Return the plan for these settings. A replay passes `stored`, and gets the stored run's splits."""
    allowed = stored.allowed if stored else None
    settings = _without_unused_keys(settings)
    if settings.budget and named_families(settings) and not stored:
        notice("budget is ignored, as it only picks default families, and the config names its own.")
    precedent = stored.precedent if stored else None
    named = set(columns_named_in([dict(spec) for spec in settings.families.values()]))
    dataset = load(settings.data, settings.seed, implied_task(settings, allowed), settings.test, precedent, named)
    check_groups_apart(dataset)
    if settings.cv.keep_repeats_together:
        dataset = with_repeats_grouped(dataset)
    strategies = strategies_of(settings)
    cv, outer = strategies["cv"], strategies.get("cv@outer")
    time_ordered = is_time_ordered(settings, strategies)
    if settings.permutations and time_ordered:
        raise SelectionError(
            "permutations: rows in time order depend on their neighbours, so shuffling them would make any model "
            "look significant. Set permutations=0, and compare the winner with the last value seen."
        )
    loss = build_loss(settings.loss, dataset.classifies, allowed)
    if stored:
        _check_same_data(dataset, settings.data, stored)
        splits = stored.splits
    else:
        fraction, most_rows = settings.test.fraction, settings.data.rows
        splits = make_splits(dataset, cv, outer, fraction, most_rows, time_ordered, settings.seed, loss.pools_ranks)
    data = SplitData(dataset, splits, pools_rows=isinstance(loss, PooledLoss) and not loss.averages_folds)
    rows, method = data.with_validation, _method(settings.features, dataset)

    @cache
    def problem() -> Problem:
        """Built once, but not before the named families are known to suit the task."""
        return build_problem(rows.X, rows.y, rows.groups, splits.folds, loss, settings.seed, rows.weights)

    specs = resolve_families(settings, dataset, problem, method, loss)
    settings, families = _resolved(settings, dataset, specs, loss, allowed)
    procedure = _procedure(settings, families, method, loss, stored)
    settings = _without_unused_samples(settings, procedure)
    grids = [replace(grid, positive=dataset.positive) for grid in procedure.grids]
    search = replace(procedure, grids=grids, positive=dataset.positive).on_problem(problem(), column_names(rows.X))
    _warn_of_unaimed_thresholds(search)
    if time_ordered:
        _warn_of_time_order(settings, dataset, strategies)
    procedure.loss.check_held_out(search.problem.held_out_y)
    return Plan(settings, data, search, options_of(settings))


def options_of(settings: Settings) -> Options:
    strategies = strategies_of(settings)
    cv, outer, time_ordered = strategies["cv"], strategies.get("cv@outer"), is_time_ordered(settings, strategies)
    return Options(
        delta=settings.bounds.delta,
        loss_cap=settings.bounds.loss_cap,
        bootstrap=settings.bootstrap,
        outer=settings.outer.name,
        dependence=_dependence(strategies, time_ordered),
        time_ordered=time_ordered,
        gap=cv.rows_left_out,
        outer_gap=outer.rows_left_out if outer else 0,
        permutations=settings.permutations,
        cv=cv,
        data=settings.data,
    )


def _without_unused_keys(settings: Settings) -> Settings:
    changes: dict[str, Any] = {}
    for key, registry in _REGISTRIES.items():
        section = getattr(settings, key)
        used = config_keys(registry[section.name]) if section.name else {}
        unused = [name for name in _given(section) if name not in used]
        for name in unused:
            notice(f"{key}.{name} is ignored, as {GROUPS[key]}={section.name or 'null'} does not use it.")
        changes[key] = section.model_copy(update=dict.fromkeys(unused))
    if settings.data.valid_path and not STRATEGIES[settings.cv.name].takes_validation_file:
        takers = " or ".join(f"cv={name}" for name, each in STRATEGIES.items() if each.takes_validation_file)
        notice(f"data.valid_path is ignored, as cv={settings.cv.name} does not use it. {takers} does.")
        changes["data"] = settings.data.model_copy(update={"valid_path": None})
    return settings.model_copy(update=changes)


def _given(section: OuterSpec | FeaturesSpec) -> dict[str, Any]:
    """Return the section's keys that are set, as arguments for its class. The others take that class's defaults."""
    return {key: value for key, value in section if key not in _COMMON_KEYS and value is not None}


def _outer_spec(settings: Settings) -> OuterSpec:
    """Return `outer` with `cv`'s gap and window as its defaults, as its folds stand for the model's later use."""
    outer, used = settings.outer, config_keys(STRATEGIES[settings.outer.name])
    unset = [key for key in ("gap", "window") if key in used and getattr(outer, key) is None]
    return outer.model_copy(update={key: getattr(settings.cv, key) for key in unset})


def strategies_of(settings: Settings) -> dict[str, Strategy]:
    """Return the CV strategy under the key "cv", and nested CV's outer one, if any, under "cv@outer"."""
    cv = {"cv": _strategy(settings.cv)}
    return cv | {"cv@outer": _strategy(_outer_spec(settings))} if settings.outer.name else cv


def is_time_ordered(settings: Settings, strategies: dict[str, Strategy]) -> bool:
    return bool(settings.data.time) or any(each.time_ordered for each in strategies.values())


def feature_method(section: FeaturesSpec) -> FeatureMethod:
    return METHODS[section.name](**_given(section))


def _strategy(section: OuterSpec) -> Strategy:
    return STRATEGIES[section.name](**_given(section))


def _method(section: FeaturesSpec, dataset: Dataset) -> FeatureMethod:
    """Return the feature method, with the names in `features.keep` turned into column indices."""
    if section.keep is None:
        return feature_method(section)
    label = f"{dataset.label}, among its features,"  # by the rules for a file's column names
    names = [find_name(name, dataset.features, "features.keep", label) for name in section.keep]
    return feature_method(section.model_copy(update={"keep": [dataset.features.index(name) for name in names]}))


def _check_same_data(dataset: Dataset, spec: DataSpec, stored: StoredInputs) -> None:
    """Refuse a replay whose embedded data have changed. A file's hash was checked when the file was found."""
    if not spec.path and dataset.hashes["path"] != stored.data_hash:
        raise SelectionError(
            f"The embedded data {spec.source} have another hash than when run {stored.run_id} was made."
        )


def _procedure(
    settings: Settings, families: list[Family], method: FeatureMethod, loss: Loss, stored: StoredInputs | None
) -> Procedure:
    n_jobs = settings.n_jobs
    is_automatic = n_jobs == "auto" and not settings.dask
    if settings.dask:
        n_jobs = -1
    elif own := share.get():  # which a sweep has worked out from `n_jobs`
        n_jobs = own.cores
    elif n_jobs == "auto":  # another launcher's jobs and a user's program share the cores with others
        n_jobs = -1 if at_the_command_line.get() else 1
    options: dict[str, Any] = {"loss": loss, "rule": settings.rule, "engine": settings.engine}
    options["draws"], refitted = (stored.draws, stored.refitted) if stored else (None, None)
    procedure = Procedure.of(families, features=method, n_jobs=n_jobs, random_state=settings.seed, **options)
    grids = procedure.grids
    if refitted is not None:
        grids = with_old_engines(grids, refitted)
    if settings.blend and blend.NAME in settings.families:
        raise SelectionError(f"blend=true adds a family named {blend.NAME}, as one of yours is. Rename your own.")
    return replace(procedure, grids=grids, blends=settings.blend, spares_short_work=is_automatic, keeps_outputs=True)


def _without_unused_samples(settings: Settings, procedure: Procedure) -> Settings:
    """Unset `sample` in families whose whole grid runs, as the report and a replay take it to mean a draw."""
    families = dict(settings.families)
    for grid in procedure.grids:
        if not grid.draws:
            families[grid.name] = families[grid.name].model_copy(update={"sample": None})
    return settings.model_copy(update={"families": families})


def _resolved(
    settings: Settings, dataset: Dataset, specs: dict[str, FamilySpec], loss: Loss, allowed: Collection[str] | None
) -> tuple[Settings, list[Family]]:
    """Return the settings with the families, the loss and the paths spelled out; and those families, built."""
    families = [build_family(name, spec, allowed) for name, spec in specs.items()]
    _check_task(families, dataset)
    # Validation could not see the families that the task has picked, nor know which class it would take.
    unchecked = {name: spec for name, spec in specs.items() if spec != settings.families.get(name)}
    raise_problems([problem for name, spec in unchecked.items() for problem in problems_of(name, spec, loss, allowed)])
    written = loss.name if settings.loss is None or registered(settings.loss) else settings.loss
    resolved = {"families": specs, "data": _with_absolute_paths(settings.data), "loss": written}
    return settings.model_copy(update=resolved), families


def _with_absolute_paths(spec: DataSpec) -> DataSpec:
    changes: dict[str, str | None] = {}
    for key in PATH_KEYS:
        if path := getattr(spec, key):
            changes[key] = str(Path(path).expanduser().absolute())
    if spec.path:
        changes["source"] = None
    return spec.model_copy(update=changes)


def _check_task(families: list[Family], dataset: Dataset) -> None:
    wrong = [family.name for family in families if is_classifier(family.estimator) != dataset.classifies]
    if wrong and dataset.classifies:
        raise SelectionError(
            f"The target {dataset.target!r} holds classes, but {listing(wrong)} predicts numbers. "
            "Use classifiers, such as 'families=[logistic,svm]'."
        )
    if wrong:
        raise SelectionError(
            f"The target {dataset.target!r} is continuous, but {listing(wrong)} is a classifier. "
            "Use regressors, such as 'families=[linear,lwr]', or data.task=classification if its numbers are labels."
        )


def _warn_of_unaimed_thresholds(search: Search) -> None:
    """Warn of a decision threshold that is not for the positive class. Only `data.positive` changes that."""
    positive, classes = search.procedure.positive, search.problem.classes
    if classes is None or positive is None:
        return
    for grid in search.procedure.grids:
        if positive != classes[1] and unaimed_thresholds(grid.build(0)):
            notice(f"The threshold of {grid.name} is not for the rarer class, {positive!r}. data.positive aims it.")


def _warn_of_time_order(settings: Settings, dataset: Dataset, strategies: dict[str, Strategy]) -> None:
    for key, strategy in strategies.items():
        is_replaced = key == "cv" and dataset.valid is not None
        if settings.data.time and not strategy.time_ordered and not is_replaced:
            notice(f"{key}={strategy.name} mixes past and future rows; {key}=time keeps the order of data.time.")
    if not settings.data.time:
        notice("data.time is not set, so the rows are taken to be in time order already.")


def _dependence(strategies: dict[str, Strategy], time_ordered: bool) -> str | None:
    """Return why the rows cannot be taken as independent, or None if they can."""
    if time_ordered:
        return "time-ordered rows are not independent"
    for key, strategy in strategies.items():
        if not strategy.independent_rows:
            return f"{key}={strategy.name} does not take its rows to be independent"
    return None
