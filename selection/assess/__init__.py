"""The registry of assessments, each of which says one thing of a run's winner: an estimate, a bound, a caution."""

from typing import TYPE_CHECKING

from selection.base.registry import Registry

if TYPE_CHECKING:  # `compare` uses this package's statistics, and must not load the search code
    from selection.assess.base import Assessment

# They run in this order, which is that of their fields in the result. Later ones read what earlier ones found.
ASSESSMENTS: "Registry[Assessment]" = Registry(
    __name__,
    [
        "estimates.bootstrap.BiasCorrection",
        "estimates.nested.NestedCv",
        "estimates.test_rows.ErrorOnTestRows",
        "estimates.permutation.PermutationTest",
        "estimates.metrics.Metrics",
        "estimates.metrics.MetricIntervals",
        "estimates.metrics.SourceOfMetrics",
        "explain.threshold.DecisionThreshold",
        "explain.importance.Importance",
        "explain.importance.SourceOfImportance",
        "explain.coefficients.Coefficients",
        "estimates.metrics.SurrogateRisks",
        "bounds.Bounds",
        "cautions.Cautions",
    ],
)
