"""When a URL is fetched again."""

from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.arrow import among, moment, with_columns
from mrcrawl.records import State, URLInfo
from mrcrawl.settings import Settings
from mrcrawl.store.commit import Pass


def schedule(
    earlier: URLInfo, info: URLInfo, changed: bool, settings: Settings, counts: Counter[str]
) -> URLInfo:
    """Plan the next visit of a URL that has just been answered."""
    return info._replace(next_fetch_at=(info.fetched_at or 0.0) + settings.revisit_interval)


def tally(rows: pa.Table) -> Counter[str]:
    """What the policies need to know of all URLs. The commit's counts keep the sums."""
    return Counter()


def reopen(rows: pa.Table, new: Pass, settings: Settings, counts: Counter[str]) -> pa.Table:
    """Queue what a new pass fetches: failures, seeds, sitemaps, and pages whose time has come."""
    tried = pc.invert(among(rows["state"], [State.WAITING, State.SKIPPED]))
    ripe = pc.less_equal(rows["next_fetch_at"], moment(new.started_at)).fill_null(True)
    turned = pc.and_(rows["paged"], pc.equal(rows["state"], State.DONE))
    usual = pc.and_not(pc.or_(ripe, rows["listing"]), turned)
    due = pc.and_(tried, pc.or_(pc.or_(usual, new.refresh), rows["seeded"]))
    return with_columns(
        rows,
        due_at=pc.if_else(due, moment(0), rows["due_at"]),
        attempts=pc.if_else(due, 0, rows["attempts"]),
    )
