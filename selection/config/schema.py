"""Every config key, with its type and range."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from selection.base.ranges import grid_values
from selection.base.section import Count, Section, Text, Texts
from selection.data.spec import DataSpec

LossName = Literal["squared_error", "absolute_error", "zero_one", "log_loss", "brier", "balanced_error", "auc_error"]
StrategyName = Literal["holdout", "kfold", "loo", "group", "time"]


def _workers(count: int) -> int:
    if count == 0:
        raise ValueError("use a number of workers, or -1 for all cores")
    return count


class FamilySpec(Section):
    estimator: dict[str, Any] = Field(default_factory=dict)
    grid: Annotated[
        dict[str, Annotated[list[Any], BeforeValidator(grid_values)]], BeforeValidator(lambda grid: grid or {})
    ] = Field(default_factory=dict)
    scale: bool = False


class FeaturesSpec(Section):
    name: Literal["all", "forward", "backward", "mutual_info"] = "all"
    max_features: Count | None = None
    keep: Texts | None = None
    k: Annotated[list[Count], BeforeValidator(grid_values), Field(min_length=1)] | None = None


class CvSpec(Section):
    name: StrategyName | None = None
    folds: Annotated[int, Field(ge=2)] | None = None
    repeats: Annotated[int, Field(ge=1, le=1000)] | None = None
    fraction: Annotated[float, Field(gt=0, lt=1)] | None = None
    stratify: bool | None = None


class TestSpec(Section):
    fraction: Annotated[float, Field(ge=0, lt=1)] = 0


class BoundsSpec(Section):
    delta: Annotated[float, Field(gt=0, lt=1)] = 0.05
    loss_cap: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None


class TrackingSpec(Section):
    enabled: bool = True
    uri: Text | None = None
    model: bool = True
    plots: bool = True


class Settings(Section):
    """A new key needs a default here that keeps old behaviour: stored configs lack it."""

    name: Text = "selection"
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    data: DataSpec = DataSpec()
    families: dict[str, FamilySpec] = Field(default_factory=dict)
    features: FeaturesSpec = FeaturesSpec()
    cv: CvSpec = CvSpec(name="kfold")
    outer: CvSpec = CvSpec()
    test: TestSpec = TestSpec()
    loss: LossName | None = None
    rule: Literal["best", "one_se"] = "best"
    bootstrap: bool = True
    bounds: BoundsSpec = BoundsSpec()
    engine: Literal["auto", "refit"] = "auto"
    n_jobs: Annotated[int, AfterValidator(_workers)] | None = 1
    dask: Text | None = None
    tracking: TrackingSpec = TrackingSpec()
    format: Literal["table", "json"] = "table"
    dry_run: bool = False
    resume: bool = True

    @property
    def timed(self) -> bool:
        return bool(self.data.time) or "time" in (self.cv.name, self.outer.name)


# Keys that say how a run is carried out and shown, and cannot change a number.
INCIDENTAL = ("n_jobs", "dask", "tracking", "format", "dry_run", "resume")
