"""When a URL is fetched again."""

from typing import Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.arrow import among, moment, with_columns
from mrcrawl.records import State, URLInfo
from mrcrawl.settings import Settings
from mrcrawl.store.commit import Pass

_INTERVAL_SECONDS: Final = 86400.0


def schedule(earlier: URLInfo, info: URLInfo, settings: Settings) -> URLInfo:
    """Plan the next visit of a URL that has just been answered."""
    return info._replace(next_fetch_at=(info.fetched_at or 0.0) + _INTERVAL_SECONDS)


def reopen(rows: pa.Table, new: Pass) -> pa.Table:
    """Queue what a new pass fetches: failures, seeds, sitemaps, and pages whose time has come."""
    tried = pc.invert(among(rows["state"], [State.WAITING, State.SKIPPED]))
    sitemap = pc.and_(rows["needed"], pc.is_null(rows["format"]))
    ripe = pc.less_equal(rows["next_fetch_at"], moment(new.started_at)).fill_null(True)
    due = pc.and_(tried, pc.or_(pc.or_(ripe, new.refresh), pc.or_(rows["seeded"], sitemap)))
    return with_columns(
        rows,
        due_at=pc.if_else(due, moment(0), rows["due_at"]),
        attempts=pc.if_else(due, 0, rows["attempts"]),
    )
