"""Whether a site can still be watched, and if not, why."""

from collections.abc import Sequence
from enum import StrEnum
from itertools import groupby, pairwise
from statistics import median
from typing import Final, NamedTuple

from mrcrawl.records import Cause
from mrcrawl.watch.revisit import LAST_VISIT_FAILED

REMEMBERED_PASSES: Final = 30
BARRIERS: Final = (Cause.CHALLENGE, Cause.EMPTY, Cause.LOGGED_OUT)
"""One page with such a cause is enough to call its site blocked."""
_REFUSALS: Final = (
    *BARRIERS,
    Cause.DISALLOWED,
    Cause.PRIVATE_ADDRESS,
    Cause.REFUSED,
    Cause.SAYS_REFUSED,
)
_FEW: Final = 0.25
_LEAST_USUAL: Final = 3
_LEAST_SEEN: Final = 8


class Health(StrEnum):
    OK = "ok"
    FAILING = "failing"
    BLOCKED = "blocked"
    MOVED = "moved"
    QUIET = "quiet"


class Verdict(NamedTuple):
    health: Health = Health.OK
    reason: str | None = None


def trouble(cause: str | None, reason: str) -> Verdict:
    """A site that refuses is blocked, and one that cannot answer is failing."""
    health = Health.BLOCKED if cause in _REFUSALS else Health.FAILING
    return Verdict(health, reason.removeprefix(f"{LAST_VISIT_FAILED}: "))


def is_same_site(host: str, other: str) -> bool:
    return host.removeprefix("www.") == other.removeprefix("www.")


def periods(started_at: Sequence[float]) -> list[range]:
    """The numbers of the passes, grouped so that a second run on one morning joins the first."""
    gaps = [later - earlier for earlier, later in pairwise(started_at)]
    usual = median(gaps) if gaps else 0.0
    starts = [1, *(n for n, gap in enumerate(gaps, 2) if gap > usual / 10), len(started_at) + 1]
    return [range(start, end) for start, end in pairwise(starts)]


def quietness(new_pages: Sequence[int]) -> Verdict:
    """Judge a site by its new pages in each period after its first.

    A lull counts once it is longer than any before, so a site may rest at every weekend.
    """
    usual = median(new_pages[:-1]) if len(new_pages) > 1 else 0
    if usual < _LEAST_USUAL:
        # The present lull may be so long that it has become the median.
        busy = max((n for n, count in enumerate(new_pages) if count), default=-1) + 1
        usual = median(new_pages[:busy]) if busy else 0
    if usual < _LEAST_USUAL or sum(new_pages[:-1]) < _LEAST_SEEN or new_pages[-1] > _FEW * usual:
        return Verdict()
    spells = groupby(new_pages, lambda count: count <= _FEW * usual)
    *earlier, lull = [list(counts) for low, counts in spells if low]
    if len(lull) <= max(map(len, earlier), default=0):
        return Verdict()
    when = "pass" if len(lull) == 1 else f"{len(lull)} passes"
    return Verdict(
        Health.QUIET,
        f"far fewer new pages than usual: {sum(lull):,} in the last {when}, "
        f"against {usual:,.0f} a pass",
    )
