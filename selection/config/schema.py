"""Every config key, with its type and range, as pydantic models. `Settings`, at the end, is the whole config."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    GetPydanticSchema,
    PlainSerializer,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    create_model,
)
from pydantic_core import PydanticCustomError

from selection.base import limits
from selection.base.ranges import grid_values
from selection.base.section import Section, Text, config_keys
from selection.config.keys import DELTA
from selection.core.strategies import STRATEGIES
from selection.data.spec import DataSpec, TestSpec
from selection.search.methods import METHODS


def _one_of(registry: Mapping[str, type]) -> Any:
    return Literal[tuple(registry)]


def _section_for(registry: Mapping[str, type], default: str | None) -> Any:
    """Return a model with a `name` from the registry, and every key that one of its classes declares."""
    types: dict[str, Any] = {}
    for option in registry.values():
        types |= config_keys(option)
    fields: dict[str, Any] = {"name": (_one_of(registry) if default else _one_of(registry) | None, default)}
    fields |= {key: (written_as | None, None) for key, written_as in types.items()}
    return create_model("Options", __base__=Section, **fields)


def _workers(given: Any, check: ValidatorFunctionWrapHandler) -> Any:
    """Validate `n_jobs` with one message, where a union would give one for each of its types."""
    with suppress(ValidationError):
        if (count := check(given)) != 0:
            return count
    raise PydanticCustomError("workers", "Input should be a number of workers, -1 for all cores, or 'auto'")


def _grids(given: Any, check: ValidatorFunctionWrapHandler) -> Any:
    return [check(each or {}) for each in given] if given and isinstance(given, list) else check(given or {})


_AS_IT_IS = PlainSerializer(lambda value: value)
_Axes = dict[str, Annotated[list[Any], BeforeValidator(grid_values)]]  # one grid: the values of each parameter
_Grids = Annotated[Any, GetPydanticSchema(lambda _, make: make(_Axes)), WrapValidator(_grids), _AS_IT_IS]


class FamilySpec(Section):
    """One entry of `families`: an estimator, the pipeline steps before it, and the grid to try."""

    estimator: dict[str, Any] = Field(default_factory=dict)
    steps: Annotated[dict[str, Any], BeforeValidator(lambda steps: steps or {})] = Field(default_factory=dict)
    grid: _Grids = Field(default_factory=dict)
    scale: bool = False
    impute: Literal["auto"] | bool = "auto"
    encode: Literal["auto"] | bool = "auto"
    sample: Annotated[int, Field(ge=1, le=limits.GRID_POINTS)] | None = None  # how many grid points to draw

    @property
    def grids(self) -> list[dict[str, list[Any]]]:
        """`grid` as a list, whether it holds one grid or several."""
        return self.grid if isinstance(self.grid, list) else [self.grid]


class FeaturesSpec(_section_for(METHODS, default="all")):  # type: ignore[misc]
    """The feature method, and its keys."""


class OuterSpec(_section_for(STRATEGIES, default=None)):  # type: ignore[misc]
    """The CV strategy of nested CV's outer folds, and its keys. Without a `name`, there is no nested CV."""


class CvSpec(OuterSpec):
    """The CV strategy that chooses the winner, and its keys."""

    keep_repeats_together: bool = False  # in every split, whatever the strategy


class BoundsSpec(Section):
    delta: Annotated[float, Field(gt=0, lt=1)] = DELTA
    loss_cap: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None


class TrackingSpec(Section):
    enabled: bool = True
    uri: Text | None = None
    artifacts: Text | None = None
    model: bool = True
    plots: bool = True


class Settings(Section):
    """The whole config. A new key needs a default here that keeps old behaviour, as stored configs lack it."""

    name: Text = "selection"
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    data: DataSpec = DataSpec()
    families: dict[str, FamilySpec] = Field(default_factory=dict)
    budget: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None  # counted seconds, for default families
    blend: bool = False
    features: FeaturesSpec = FeaturesSpec()
    cv: CvSpec = CvSpec(name="kfold")
    outer: OuterSpec = OuterSpec()
    test: TestSpec = TestSpec()
    loss: Any = None  # a name, or a function by its `_target_`; `config.losses` checks it
    rule: Literal["best", "one_se"] = "best"
    bootstrap: bool = True
    permutations: Annotated[int, Field(ge=0, le=limits.PERMUTATIONS)] = 0
    bounds: BoundsSpec = BoundsSpec()
    engine: Literal["auto", "refit"] = "auto"
    n_jobs: Annotated[int | Literal["auto"] | None, WrapValidator(_workers)] = "auto"
    timeout: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None  # seconds, for one job of a sweep
    dask: Text | None = None
    tracking: TrackingSpec = TrackingSpec()
    format: Literal["table", "json"] = "table"
    verbose: bool = False
    dry_run: bool = False
    resume: bool = True
