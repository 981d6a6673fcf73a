"""The settings for revisits."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from mrcrawl.settings.values import Duration, Folded, Section


def _time_of_day(typed: str) -> str:
    if not (parts := re.fullmatch(r"\s*([01]?[0-9]|2[0-3])[:：.]([0-5][0-9])\s*", typed)):
        raise ValueError("write a time of day such as 07:00 or 18:30")
    return f"{parts[1]:0>2}:{parts[2]}"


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
    daily_at: Annotated[str, AfterValidator(_time_of_day)] | None = None
    """While `mrcrawl serve` runs, it crawls and notifies at this local time, such as 07:00."""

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
