"""Whether a site is watched in full, and if not, why."""

import hashlib
from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import groupby, pairwise
from statistics import median
from typing import Final, NamedTuple

import pyarrow.compute as pc
from pydantic import BaseModel

from mrcrawl.base.arrow import to_rows
from mrcrawl.records import Cause, Trouble
from mrcrawl.store.commit import Commit, Pass
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import HOSTS, ROBOTS, TROUBLES, URLS
from mrcrawl.watch.revisit import LAST_VISIT_FAILED

CURRENT_DAYS: Final = 14
"""For so long after a link was found, its site is not well without what it leads to."""
BARRIERS: Final = (Cause.CHALLENGE, Cause.EMPTY, Cause.LOGGED_OUT)
"""One page with such a cause is enough to call its site blocked."""
LOGINS: Final = (Cause.LOGIN_FORM, Cause.LOGIN_WALL)
_REFUSALS: Final = (
    *BARRIERS,
    *LOGINS,
    Cause.CODE_PAGE,
    Cause.DISALLOWED,
    Cause.PRIVATE_ADDRESS,
    Cause.REFUSED,
    Cause.SAYS_REFUSED,
)
_REMEMBERED_PASSES: Final = 30
_FEW: Final = 0.25
_LEAST_USUAL: Final = 3
_LEAST_SEEN: Final = 8


class Health(StrEnum):
    """The worst first."""

    BLOCKED = "blocked"
    FAILING = "failing"
    MOVED = "moved"
    INCOMPLETE = "incomplete"
    QUIET = "quiet"
    OK = "ok"


class Sign(StrEnum):
    """The causes of a health that are neither a request's `Cause` nor a page's `Gap`."""

    NOT_FOUND = "not found"
    MOVED = "moved"
    QUIET = "quiet"
    PAGING_FAILED = "paging failed"
    PAGING_DISALLOWED = "paging disallowed"
    PAGING_CAPPED = "paging capped"
    LEFT = "left"
    BROKEN_ENTRIES = "broken entries"
    FILE_ELSEWHERE = "file elsewhere"
    FILE_LOGIN = "file behind login"
    FILE_CODE = "file behind code"
    FILE_FAILED = "file failed"
    CUT = "cut"
    ENCRYPTED = "encrypted"
    UNKNOWN_FORMAT = "unknown format"
    UNREADABLE = "unreadable"
    UNCHECKED = "unchecked"
    """Not a cause but a count, which a site that is well may have too."""


class Verdict(NamedTuple):
    health: Health
    cause: str
    reason: str | None = None
    target: str | None = None


class Span(BaseModel):
    """What a survey needs to know of the passes."""

    number: int
    starts: list[float]
    """Of the latest pass, and before it those in which a link that is still current was found."""
    periods: list[tuple[int, int]]
    """The latest finished ones, each as its first pass and the one after its last."""
    running: bool

    @property
    def started_at(self) -> float:
        return self.starts[-1]

    @property
    def since(self) -> float:
        """A link that was found before this is no longer current."""
        return self.started_at - CURRENT_DAYS * 86400


def span_of(passes: Sequence[Pass], running: bool) -> Span:
    since = passes[-1].started_at - CURRENT_DAYS * 86400
    finished = periods([one.started_at for one in passes if one.finished_at])
    return Span(
        number=len(passes),
        starts=[one.started_at for one in passes if one.started_at >= since],
        periods=[(period.start, period.stop) for period in finished[-_REMEMBERED_PASSES:]],
        running=running,
    )


def sources_of(commit: Commit) -> str:
    """A digest that holds for as long as a survey of the commit's latest pass does."""
    tables = [sorted(commit.tables.get(t.folder, {}).items()) for t in (URLS, HOSTS, ROBOTS)]
    sources = repr((tables, commit.passes[-1].finished_at))
    return hashlib.sha256(sources.encode()).hexdigest()[:16]


def kept_troubles(reader: TableReader, bucket: int, number: int) -> Iterator[Trouble]:
    for piece in reader.scan(TROUBLES, bucket):
        yield from to_rows(Trouble, piece.filter(pc.equal(piece["pass_number"], number)))


def trouble(cause: str | None, reason: str | None) -> Verdict:
    """A site that refuses is blocked, and one that cannot answer is failing."""
    reason = reason and reason.removeprefix(f"{LAST_VISIT_FAILED}: ")
    health = Health.BLOCKED if cause in _REFUSALS else Health.FAILING
    return Verdict(health, cause or Sign.NOT_FOUND, reason)


def periods(started_at: Sequence[float]) -> list[range]:
    """The numbers of the passes, grouped so that a second run on one morning joins the first."""
    gaps = [later - earlier for earlier, later in pairwise(started_at)]
    usual = median(gaps) if gaps else 0.0
    starts = [1, *(n for n, gap in enumerate(gaps, 2) if gap > usual / 10), len(started_at) + 1]
    return [range(start, end) for start, end in pairwise(starts)]


def quietness(new_pages: Sequence[int]) -> Verdict | None:
    """Judge a site by its new pages in each period after its first.

    A lull counts once it is longer than any before, so a site may rest at every weekend.
    """
    usual = median(new_pages[:-1]) if len(new_pages) > 1 else 0
    if usual < _LEAST_USUAL:
        # The present lull may be so long that it has become the median.
        busy = max((n for n, count in enumerate(new_pages) if count), default=-1) + 1
        usual = median(new_pages[:busy]) if busy else 0
    if usual < _LEAST_USUAL or sum(new_pages[:-1]) < _LEAST_SEEN or new_pages[-1] > _FEW * usual:
        return None
    spells = groupby(new_pages, lambda count: count <= _FEW * usual)
    *earlier, lull = [list(counts) for low, counts in spells if low]
    if len(lull) <= max(map(len, earlier), default=0):
        return None
    when = "pass" if len(lull) == 1 else f"{len(lull)} passes"
    return Verdict(
        Health.QUIET,
        Sign.QUIET,
        f"far fewer new pages than usual: {sum(lull):,} in the last {when}, "
        f"against {usual:,.0f} a pass",
    )
