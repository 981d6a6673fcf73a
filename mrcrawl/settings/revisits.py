"""The settings for revisits."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mrcrawl.settings.values import Duration, Folded, Section


class RevisitSettings(Section):
    revisit_policy: Annotated[Literal["adaptive", "uniform", "proportional", "optimal"], Folded] = (
        "adaptive"
    )
    """How the time between visits to a page is chosen. Seeds and lists are due in every pass."""
    revisit_interval: Duration = 86400.0
    """Time from a page's first visit to its second; with uniform, between any two."""
    min_revisit_interval: Duration = 3600.0
    """No policy chooses a shorter time."""
    max_revisit_interval: Duration = 30 * 86400.0
    """No policy chooses a longer time."""
    revisit_budget: float | None = Field(default=None, gt=0, le=1e12)
    """Visits a day that proportional and optimal share out. By default, as many as uniform."""

    @model_validator(mode="after")
    def _bounds_are_in_order(self) -> Self:
        shortest, longest = self.revisit_bounds
        if shortest > longest:
            raise ValueError("min_revisit_interval is longer than max_revisit_interval")
        return self

    @property
    def revisit_bounds(self) -> tuple[float, float]:
        """A bound that was left at its default gives way to the times that were given."""
        given = self.model_fields_set
        shortest, longest = self.min_revisit_interval, self.max_revisit_interval
        if "min_revisit_interval" not in given:
            shortest = min(shortest, self.revisit_interval, longest)
        if "max_revisit_interval" not in given:
            longest = max(longest, self.revisit_interval, shortest)
        return shortest, longest
