"""What can be said of a run's winner: estimates of its error, and bounds on it."""

from typing import TYPE_CHECKING

from selection.base.registry import Registry

if TYPE_CHECKING:  # `compare` uses this package's statistics, and must not load the search code
    from selection.assess.base import Assessment

# In the order of their fields in the result.
ASSESSMENTS: "Registry[Assessment]" = Registry(
    __name__,
    [
        "estimates.bootstrap.BiasCorrection",
        "estimates.nested.NestedCv",
        "estimates.test_rows.ErrorOnTestRows",
        "estimates.permutation.PermutationTest",
        "estimates.metrics.Metrics",
        "estimates.metrics.SourceOfMetrics",
        "explain.coefficients.Coefficients",
        "estimates.metrics.SurrogateRisks",
        "bounds.Bounds",
        "cautions.Cautions",
    ],
)
