"""The scores of the latest ranking, as columns of another table."""

from collections.abc import Callable
from functools import cache

import pyarrow as pa

from mrcrawl.base.arrow import matching, with_columns
from mrcrawl.base.lookup import Lookup
from mrcrawl.records import Rank
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.tables import RANKS, SITERANKS


def with_ranks(store: Snapshot, bucket: int) -> Callable[[pa.Table], pa.Table]:
    """A function that adds the scores to a bucket's rows. An unranked URL gets nulls."""

    @cache
    def scores(is_needed: bool) -> tuple[Lookup, pa.Table]:
        ranks = store.read(RANKS, bucket, keys=None if is_needed else []).combine_chunks()
        return Lookup(ranks["url"]), ranks.drop_columns("url")

    def add(rows: pa.Table) -> pa.Table:
        urls, ranks = scores(len(rows) > 0)
        found = ranks.take(urls.places(rows["url"]))
        return with_columns(rows, **{name: found[name] for name in Rank._fields[1:]})

    return add


def with_siteranks(store: Snapshot, bucket: int, hosts: pa.Table) -> pa.Table:
    """Add the score to a bucket's hosts. One that had no page at the ranking gets a null."""
    found = matching(store.read(SITERANKS, bucket), "host", hosts["host"])
    return with_columns(hosts, siterank=found["siterank"])
