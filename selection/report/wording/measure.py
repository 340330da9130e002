"""A run's errors as the figure that people quote, such as the RMSE for a mean squared error.

An `error` is always in the loss's own units. A `width` is that of the figure's interval, and sets its digits.
"""

import math
from dataclasses import dataclass

from selection.base.numbers import Number, percentage_up, rounded_up
from selection.core.losses import LOSSES
from selection.core.losses.base import Reading
from selection.core.result import Result, fitted_target, ranked_places


@dataclass(frozen=True)
class Measure:
    """How to convert, name and round the errors of one loss."""

    reading: Reading  # the figure's name, and the function from an error to it
    of_log: bool = False  # the target was transformed to its logarithm
    qualifier: str = ""  # follows the name: " of log(price)", or " for yes"

    @classmethod
    def of(cls, result: Result, loss: str | None = None) -> "Measure":
        """Return the measure of the run's loss, or of another loss on the same rows."""
        loss, data = loss or result["loss"], result["data"]
        built_in = LOSSES.get(loss)
        reading = (built_in.reading or Reading(built_in.words, metric=loss)) if built_in else Reading(loss)
        if data["transform"]:
            return cls(reading, of_log=True, qualifier=f" of {fitted_target(data)}")
        if built_in and built_in.favours_a_class and data["positive"] is not None:
            return cls(reading, qualifier=f" for {data['positive']}")
        return cls(reading)

    @property
    def name(self) -> str:
        return self.reading.name + self.qualifier

    @property
    def unit(self) -> str:
        return self.reading.unit

    @property
    def is_the_loss(self) -> bool:
        """Whether its figure is the number that the run logs, at most as a percentage."""
        return self.reading.of_error(0.25) == 0.25

    def value(self, error: float) -> float:
        return self.reading.value(error)

    def text(self, error: float | None, width: float | None = None) -> str:
        return "–" if error is None else self.reading.text(error, width)

    def entry(self, error: float | None, width: float | None = None) -> Number:
        """Return an error as a table's entry. In CSV a percentage is a share, as a spreadsheet holds it."""
        return Number(None if error is None else self.reading.of_error(error), self.text(error, width))

    def interval_entry(self, error: float | None, low: float | None, high: float | None) -> Number:
        first, second = (self.entry(end).value for end in (low, high))
        ends = (first, second) if self.reading.rises_with_error else (second, first)
        return Number(self.entry(error).value, self.with_interval(error, low, high), ends)

    def se_entry(self, error: float | None, se: float | None) -> Number:
        """Return, as a table's entry, how far one standard error moves the figure."""
        if error is None or se is None:
            return Number(None, "–")
        shown = abs(self.value(error + se) - self.value(error))
        return Number(shown / 100 if self.reading.is_percentage else shown, self.reading.figure_text(shown, shown))

    def slope(self, first: float, second: float) -> float:
        """Return how far the figure moves for each unit of error between these two."""
        low = min(first, second)
        step = max(abs(second - first), 1e-6 * abs(low)) or 1e-12
        return abs(self.value(low + step) - self.value(low)) / step

    def amount(self, figure: str) -> str:
        """Return a difference of two figures in words: "0.04 AUC", or "4.0 points of error rate"."""
        return f"{figure} points of {self.name}" if self.reading.is_percentage else f"{figure} {self.name}"

    def at_most(self, error: float) -> str:
        return (percentage_up if self.reading.is_percentage else rounded_up)(self.value(error))

    def width(self, low: float | None, high: float | None) -> float | None:
        return None if low is None or high is None else abs(self.value(high) - self.value(low))

    def width_around(self, error: float, se: float | None) -> float | None:
        """Return the approximate width of the figure's 95% interval: four standard errors."""
        return None if se is None or not math.isfinite(error) else self.width(error, error + 4 * se)

    def ranking_width(self, result: Result) -> float | None:
        """Return one width to round all candidates by: that of the best one with a standard error above 0."""
        ranked = (result["candidates"][index] for index in ranked_places(result))
        return next((self.width_around(each["cv_error"] or 0, each["se"]) for each in ranked if each["se"]), None)

    def span(self, low: float, high: float) -> str:
        """Return an interval of errors as "low to high" in the figure, which may fall as the error rises."""
        if self.reading.is_percentage and 0 < low < high / 1000:  # as for a small fraction of one error
            low = 0
        ends = (low, high) if self.reading.rises_with_error else (high, low)
        return " to ".join(self.text(end, self.width(low, high)) for end in ends)

    def with_interval(self, error: float | None, low: float | None, high: float | None) -> str:
        text = self.text(error, self.width(low, high))
        return text if low is None or high is None else f"{text} ({self.span(low, high)})"


def loss_words(result: Result) -> str:
    """Return the run's loss as it reads in a sentence."""
    return (LOSSES[result["loss"]].words if result["loss"] in LOSSES else result["loss"]) + Measure.of(result).qualifier


def loss_text(result: Result) -> str:
    """Return the loss's config name, with all that makes it another quantity: transform, positive class, weights."""
    text, data = result["loss"], result["data"]
    if data["transform"]:
        text += f" of {fitted_target(data)}"
    if data["positive"] is not None and (result["loss"] not in LOSSES or LOSSES[result["loss"]].favours_a_class):
        text += f" for {data['positive']}"
    return f"{text} weighted by {data['weight']}" if data["weight"] else text
