"""Recent entries of lists are checked all the time, and old ones ever more seldom."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any, Final, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, hosts_of, matching, moment
from mrcrawl.records import State
from mrcrawl.store.commit import Pass
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import URLS

RECENT_DAYS: Final = 45
_DAY: Final = 86400.0
_DATES: Final = ["published_at", "current_until", "first_fetched_at"]


class Ages(NamedTuple):
    """Masks and ages for rows of the URL table. A file goes by the page that offers it."""

    current: Any
    """It is recent or still open, as its dates show, or the day that its list gained it."""
    lately_found: Any
    """It may be recent, going by when it was first seen."""
    old: Any
    seconds: Any


def ages(rows: pa.Table, passes: Sequence[Pass], reader: TableReader) -> Ages:
    now = passes[-1].started_at
    parents = pc.unique(rows["parent"].drop_null())
    wanted = pa.table({"url": parents, "host": hosts_of(parents)}).drop_null()
    known = reader.find(URLS, wanted, ["url", "listing", "format", "parent", *_DATES])
    parent = matching(known, "url", rows["parent"])
    # A sitemap is a list too, but has no format.
    is_listed = pc.and_(parent["listing"], pc.is_valid(parent["format"])).fill_null(False)
    is_file = pc.and_not(pc.greater(rows["attachment"], 0), is_listed)
    is_file = pc.and_(is_file, pc.is_valid(parent["parent"]))
    published, until, found = (pc.if_else(is_file, parent[n], rows[n]) for n in _DATES)
    is_there = pc.and_not(among(rows["state"], [State.DONE]), pc.is_valid(rows["cause"]))
    is_entry = pc.and_(pc.or_(is_listed, is_file), is_there)
    limit = moment(now - RECENT_DAYS * _DAY)
    is_open = pc.greater_equal(until, moment(now)).fill_null(False)
    current = pc.or_(pc.greater(published, limit).fill_null(False), is_open)
    # What a list has gained since the first pass is new, whatever date it was taken to have.
    first_ended = moment(passes[1].started_at if len(passes) > 1 else now)
    unproven = pc.or_kleene(pc.is_null(published), pc.greater_equal(found, first_ended))
    lately_found = pc.and_kleene(unproven, pc.greater(found, limit)).fill_null(False)
    is_gained = pc.greater_equal(rows["found_at"], _next_pass(parent["first_fetched_at"], passes))
    current = pc.or_(current, pc.and_kleene(lately_found, is_gained).fill_null(False))
    born = pc.min_element_wise(published.cast(pa.int64()), found.cast(pa.int64()))
    return Ages(
        current=pc.or_(pc.and_(is_entry, current), pc.and_(is_there, is_open)),
        lately_found=pc.and_(is_entry, lately_found),
        old=pc.and_not(is_entry, pc.or_(current, lately_found)),
        seconds=pc.subtract(now, pc.divide(born, 1000.0)),
    )


def _next_pass(times: Any, passes: Sequence[Pass]) -> Any:
    """The start of the pass that followed each time."""
    starts = [one.started_at for one in passes]
    distinct = pc.unique(times).drop_null()
    seconds = pc.divide(distinct.cast(pa.int64()), 1000.0).to_pylist()
    later = (starts[min(bisect_right(starts, time + 0.001), len(starts) - 1)] for time in seconds)
    return pa.array([int(time * 1000) for time in later], times.type).take(
        pc.index_in(times, distinct)
    )
