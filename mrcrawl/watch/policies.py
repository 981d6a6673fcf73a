"""The revisit policies.

The last three share a budget of visits among pages, as in Cho and Garcia-Molina's "Effective
page refresh policies for web crawlers". Each takes the number of pages that change at each rate,
and returns how often a page of each rate is visited. Rates, visits and budget have one unit.
"""

import math
from collections.abc import Callable, Mapping
from typing import Final

_PATIENCE: Final = 0.2


def adaptive(interval: float, elapsed: float, changed: bool, first: float) -> float:
    """The interval grows by a fifth of each quiet spell, and a change brings it right down.

    Going by time rather than by visits, it learns nothing from a visit made a moment later.
    """
    return min(interval, first) / 2 if changed else interval + _PATIENCE * elapsed


def uniform(pages: Mapping[float, int], budget: float) -> dict[float, float]:
    return dict.fromkeys(pages, budget / sum(pages.values()))


def proportional(pages: Mapping[float, int], budget: float) -> dict[float, float]:
    changes = sum(rate * count for rate, count in pages.items())
    return {rate: budget * rate / changes for rate in pages}


def optimal(pages: Mapping[float, int], budget: float) -> dict[float, float]:
    """The most pages fresh, on average. One that changes too often to keep up with is given up.

    At the optimum, a further visit gains the same freshness wherever it is spent.
    """

    def visits(rate: float, gain: float) -> float:
        # With r changes between visits, the gain is (1 - (1 + r) exp(-r)) / rate.
        if gain * rate >= 1:
            return 0.0
        return rate / _root(lambda r: r - math.log1p(r) + math.log1p(-gain * rate), 1e-9, 100)

    def unspent(gain: float) -> float:
        return budget - sum(count * visits(rate, gain) for rate, count in pages.items())

    gain = _root(unspent, 1e-18 / max(pages), 1 / min(pages))
    # Visits fall to nothing so steeply that the last rate to get any takes what is left.
    shares = {rate: visits(rate, gain * (1 + 1e-9)) for rate in pages}
    last = max(rate for rate in pages if gain * (1 - 1e-9) * rate < 1)
    shares[last] += max(budget - sum(pages[rate] * shares[rate] for rate in pages), 0) / pages[last]
    return shares


def _root(rising: Callable[[float], float], low: float, high: float) -> float:
    """Bisection, on a logarithmic scale."""
    for _ in range(44):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if rising(middle) < 0 else (low, middle)
    return high


SHARING: Final = {"uniform": uniform, "proportional": proportional, "optimal": optimal}
