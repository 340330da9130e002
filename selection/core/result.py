"""The record of a run: what `selection.run` returns, `format=json` prints and `result.json` stores.

Its fields are public: add to them, and never change one. docs/runs.md says what they mean. A number
that is undefined, such as the error of a failed fit, is None.
"""

from typing import Any, Literal, NotRequired, TypedDict, final

from selection.core.estimates import EstimateKind, RowsKind, estimates_in

FORMAT = 3  # of results and stored runs

Params = dict[str, Any]
Per = Literal["row", "group"]  # what an error is a mean over
Shuffled = Literal["rows", "groups", "within_groups"]
BoundKind = Literal["guarantee", "approximate", "diagnostic"]
Direction = Literal["up", "down", "mixed"]


class DataFacts(TypedDict):
    """What a run read, and what it made of the columns."""

    rows: int
    dropped_rows: int
    task: str
    features: list[str]
    source: str
    target: str
    classes: list[Any] | None
    positive: Any
    transform: str | None
    weight: str | None
    selection_rows: int
    group: str | None  # the column
    groups: int | None
    categorical: list[str]
    missing_values: int
    dropped: dict[str, int]
    left_out: dict[str, str]
    guessed: dict[str, str]
    hashes: dict[str, str]
    summary: str


class FoldFacts(TypedDict):
    strategy: str
    folds: int
    stratified: bool
    validation_rows: int
    per: Per | None
    hash: str


class Model(TypedDict):
    family: str
    params: Params
    features: list[str]


class Scored(Model):
    """A model with its cross-validation error, that error's standard error, and the engine that computed it."""

    cv_error: float | None
    se: float | None
    engine: str | None


class Best(Model):
    """The winner. `used_features` leaves out those of its `features` that the final model ignores."""

    cv_error: float
    se: float | None
    engine: str
    used_features: list[str]
    scaled: bool  # its numeric columns are in standard deviations
    training_error: float | None
    rmse: float | None
    r2: float | None


class CandidateEntry(Scored):
    failure: str | None
    tied_with_best: bool


class PathStep(Scored):
    """One step of a feature search. `changed` is the feature that it added or removed."""

    changed: str | None


class BlendMember(Model):
    weight: float


class Baseline(TypedDict):
    """The errors of guessing without features: the best constant and, for rows in time order, the last value seen."""

    cv_error: float
    last_value_error: float | None
    guess: Any  # the best constant on all fitted rows, if it is one number or class


class EngineUse(TypedDict):
    family: str
    engine: str
    cells: int  # the number of fits
    refitted: int  # how many of those the engine left to plain refitting
    reason: str | None


class RankedFeature(TypedDict):
    feature: str
    # A filter gives one of these: mutual information, or the F statistic.
    bits: NotRequired[float]
    f: NotRequired[float]


class Bootstrap(TypedDict):
    """The bias-corrected estimate of the winner's error, with its interval."""

    error: float
    low: float | None
    high: float | None


class Frequency(TypedDict):
    feature: str
    share: float  # of the outer folds whose winner uses the feature


class OuterFold(TypedDict):
    """The winner within one outer fold of nested cross-validation, and its error on that fold's held-out rows."""

    error: float | None
    family: str
    params: Params
    features: list[str]
    used_features: list[str]
    inner_error: float
    engine: str


class Nested(TypedDict):
    """The estimate from nested cross-validation, and how much the outer folds' winners agree."""

    error: float | None
    se: float | None
    low: float | None
    high: float | None
    baseline_error: float
    last_value_error: float | None
    cv: FoldFacts
    stability: float | None
    frequency: list[Frequency]
    folds: list[OuterFold]


class TestEstimate(TypedDict):
    rows: int
    error: float | None
    low: float | None
    high: float | None
    baseline_error: float
    last_value_error: float | None
    hash: str
    earlier_runs: int | None


class Permutation(TypedDict):
    """The permutation test: the search repeated on `count` shuffles of the target."""

    count: int
    p: float
    shuffled: Shuffled
    median_error: float | None  # of the winners on shuffled targets


ClassCount = TypedDict("ClassCount", {"class": Any, "rows": int, "predicted": int, "correct": int})


class MetricsSource(TypedDict):
    kind: RowsKind  # which rows the result's `metrics` are computed on
    rows: int
    optimistic: bool
    uneven_folds: bool  # their classes differ so much that scores do not rank well across them
    class_counts: list[ClassCount]


Threshold = TypedDict("Threshold", {"value": float, "class": Any, "of": Literal["probability", "score"], "tuned": bool})


class FeatureImportance(TypedDict):
    """The rise in the loss when the feature is shuffled, and which way the prediction goes as the feature rises."""

    feature: str
    increase: float
    low: float | None
    high: float | None
    direction: Direction | None


class ImportanceSource(TypedDict):
    rows: int  # sampled from those that the metrics are on
    repeats: int
    unmeasured: int  # of the features that the winner uses
    correlated: list[list[str]]  # sets of features that share their importance


class Contrast(TypedDict):
    """A level's coefficient less that of its category's `reference` level; or the intercept at all the references."""

    reference: str | None
    value: float
    odds_ratio: float | None


Coefficient = TypedDict(
    "Coefficient",
    {
        "feature": str | None,  # None for the intercept
        "level": str | None,
        "value": float,
        "class": Any,
        "link": str,
        "odds_ratio": float | None,
        "contrast": Contrast | None,  # None for a number
    },
)


class Bound(TypedDict):
    """One theoretical bound on an error, or the reason why it does not apply."""

    name: str
    kind: BoundKind
    value: float | None
    reason: str | None  # why it does not apply
    covers: str
    delta: float | None
    of: str | None
    n: int | None
    k: int | None
    ln_k: float | None
    baseline: float | None  # the best constant's value of the same quantity
    vacuous: bool | None
    rows_needed: int | None
    # What only some bounds have.
    approximate_because: NotRequired[str]
    warning: NotRequired[str]  # why it is not to be relied on
    gamma: NotRequired[float]
    trails_best_by: NotRequired[float | None]
    training_error: NotRequired[float]
    dimension: NotRequired[int]
    parameters: NotRequired[int]
    rank: NotRequired[int]
    margin: NotRequired[float]
    diameter: NotRequired[float]
    support_fraction: NotRequired[float]


class Environment(TypedDict):
    versions: dict[str, str]
    code: str
    machine: str
    git_commit: str | None
    git_dirty: bool


class Estimate(TypedDict):
    """The estimate to report, with its interval: the first that the run has of `estimates.PREFERRED`."""

    kind: EstimateKind
    error: float | None
    low: float | None
    high: float | None
    per: Per | None


class Caution(TypedDict):
    name: str
    text: str


class Evaluated(TypedDict):
    """The run whose winner an evaluation scored."""

    run_id: str
    data: DataFacts


@final
class Result(TypedDict):
    format: int
    run_id: str | None
    name: str
    loss: str
    rule: str
    seed: int
    delta: float
    data: DataFacts
    cv: FoldFacts
    features: str
    best: Best
    baseline: Baseline
    candidates: list[CandidateEntry]
    blend: list[BlendMember] | None
    engines: list[EngineUse]
    path: list[PathStep]
    ranking: list[RankedFeature]
    # One field for each assessment.
    bootstrap: Bootstrap | None
    nested: Nested | None
    test: TestEstimate | None
    permutation: Permutation | None
    metrics: dict[str, float | None] | None
    metric_intervals: dict[str, list[float] | None] | None
    metrics_source: MetricsSource | None
    threshold: Threshold | None
    importance: list[FeatureImportance] | None
    importance_source: ImportanceSource | None
    coefficients: list[Coefficient] | None
    surrogates: dict[str, float] | None
    bounds: list[Bound]
    cautions: list[Caution]
    notices: list[str]
    environment: Environment
    estimate: Estimate | None
    evaluates: Evaluated | None


def fitted_target(data: DataFacts) -> str:
    """Return the target's name on the scale that the models see, such as log(price)."""
    return f"{data['transform']}({data['target']})" if data["transform"] else data["target"]


def training_data(result: Result) -> DataFacts:
    """Return the data that the winner was chosen on, which are not an evaluation's own."""
    return result["evaluates"]["data"] if result["evaluates"] else result["data"]


def winner_place(result: Result) -> int:
    """Return the winner's position among the candidates."""
    best = result["best"]
    identity = best["family"], best["params"], best["cv_error"]
    return [(each["family"], each["params"], each["cv_error"]) for each in result["candidates"]].index(identity)


def is_a_choice(result: Result) -> bool:
    """Whether anything else could have won. A filter with one size has a path of one step."""
    return len(result["candidates"]) > 1 or len(result["path"]) > 1


def baselines(result: Result) -> tuple[float, float | None]:
    """Return the errors of the best constant and of the last value seen, on the rows of the estimate to report."""
    part: Any = next(iter(estimates_in(result).values()), {})
    if "baseline_error" in part:  # an estimate on the run's own folds has none of its own
        return part["baseline_error"], part["last_value_error"]
    return result["baseline"]["cv_error"], result["baseline"]["last_value_error"]


def ranked_places(result: Result) -> list[int]:
    """Return the positions of the candidates that did not fail, by rising error."""
    errors = {
        index: each["cv_error"] for index, each in enumerate(result["candidates"]) if each["cv_error"] is not None
    }
    return sorted(errors, key=errors.__getitem__)


class PlannedFamily(TypedDict):
    family: str
    grid: list[Params]
    engine: str
    reason: str | None
    fits: int
    refitted: int


@final
class DryRun(TypedDict):
    """What `dry_run=true` gives in place of a result."""

    format: int
    dry_run: bool
    loss: str
    data: DataFacts
    cv: FoldFacts
    outer: FoldFacts | None
    test_rows: int
    families: list[PlannedFamily]
    subsets: int
    fits: int
    seconds: float
    memory: int  # bytes


Pairing = TypedDict(
    "Pairing",
    {
        "with": str,
        "folds": str,
        "n": int,
        "difference": float,
        "low": float | None,
        "high": float | None,
        "p": float,
        "p_holm": float,
        "differs": bool,
    },
)


class ComparedRun(TypedDict):
    """One run in a comparison. `paired` is a paired test of its error against another run's."""

    run_id: str
    name: str
    settings: dict[str, Any]
    loss: str
    best: Best
    baseline: Baseline
    estimate: Estimate | None
    nested_error: float | None
    paired: Pairing | None
    unpaired: str | None  # why not
    data: str  # runs are ranked only among those with the same `data` and loss
    ranked_by: str
    rank: int


ProcedurePairing = TypedDict(
    "ProcedurePairing",
    {
        "with": str,  # the other procedure's name
        "difference": float,
        "low": float | None,
        "high": float | None,
        "p": float,
        "p_holm": float,
        "differs": bool,
    },
)


class ComparedProcedure(TypedDict):
    """The runs on one data set and loss that differ only in their seed. Without an estimate, it has no rank."""

    name: str
    data: str
    loss: str
    settings: dict[str, Any]
    run_ids: list[str]
    rank: int | None
    kind: EstimateKind | None
    error: float | None
    low: float | None
    high: float | None
    seed_sd: float | None
    paired: ProcedurePairing | None


class Friedman(TypedDict):
    statistic: float
    p: float
    critical_difference: float


class Comparison(TypedDict):
    """What `selection compare` gives."""

    format: int
    ranked_by: str
    delta: float
    runs: list[ComparedRun]
    procedures: list[ComparedProcedure]
    friedman: Friedman | None
