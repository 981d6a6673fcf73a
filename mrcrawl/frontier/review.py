"""Changes to all rows of a table: for a new pass, a new order, or a clock that was wrong."""

from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, moment, with_columns
from mrcrawl.records import Cause, State
from mrcrawl.store.tables import HOSTS, ROBOTS, SERVERS, URLS, Table
from mrcrawl.watch import revisit

_TIMES: Final[dict[Table, dict[str, list[str]]]] = {
    URLS: {"fetched_at": ["next_fetch_at"], "found_at": [], "first_fetched_at": [], "due_at": []},
    HOSTS: {"answered_at": ["hold_until", "rest_until"], "delay_read_at": []},
    SERVERS: {"answered_at": ["ready_at"]},
    ROBOTS: {"fetched_at": []},
}
"""The times that cannot be in the future, each with those that were counted from it."""
_REVIEWED: Final = ("state", "reason", "cause", "score", "attempts", "spelling", *_TIMES[URLS])


def rewound(table: Table, rows: pa.Table, now: float) -> pa.Table:
    """Bring what a clock that ran ahead has dated back to the present."""
    for name, later in _TIMES[table].items():
        ahead = pc.subtract(rows[name], moment(now))
        ahead = pc.max_element_wise(ahead.cast(pa.int64()), 0).cast(ahead.type)
        rows = with_columns(rows, **{n: pc.subtract(rows[n], ahead) for n in (name, *later)})
    return rows


def without_scores(rows: pa.Table) -> pa.Table:
    waiting = pc.and_not(pc.equal(rows["state"], State.WAITING), rows["seeded"])
    return with_columns(rows, score=pc.if_else(waiting, 0.0, rows["score"]))


def with_other_formats(rows: pa.Table) -> pa.Table:
    """Let the URLs whose downloads were broken off be queued again."""
    broken_off = among(rows["cause"], [Cause.OTHER_FORMAT])
    return with_columns(rows, cause=pc.if_else(broken_off, None, rows["cause"]))


def retried(rows: pa.Table, hosts: Any) -> pa.Table:
    """Queue the URLs of some hosts whose last try failed."""
    due = pc.and_(among(rows["host"], hosts), revisit.has_failed(rows))
    return with_columns(
        rows,
        due_at=pc.if_else(due, moment(0), rows["due_at"]),
        attempts=pc.if_else(due, 0, rows["attempts"]),
    )


def differing(old: pa.Table, new: pa.Table) -> Any:
    """A mask of the rows that a review has changed."""
    differs = pa.scalar(False)
    for name in _REVIEWED:
        one_is_null = pc.xor(pc.is_null(old[name]), pc.is_null(new[name]))
        differs = pc.or_(differs, pc.coalesce(pc.not_equal(old[name], new[name]), one_is_null))
    return differs
