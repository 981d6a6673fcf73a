"""The scores of the latest ranking, as columns of another table."""

from collections.abc import Callable

import pyarrow as pa

from mrcrawl.base.arrow import matching, with_columns
from mrcrawl.records import Rank
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.tables import RANKS, SITERANKS


def with_ranks(store: Snapshot, bucket: int) -> Callable[[pa.Table], pa.Table]:
    """A function that adds the scores to a bucket's rows. An unranked URL gets nulls."""
    ranks = store.read(RANKS, bucket).combine_chunks()

    def add(rows: pa.Table) -> pa.Table:
        found = matching(ranks, "url", rows["url"])
        return with_columns(rows, **{name: found[name] for name in Rank._fields[1:]})

    return add


def with_siteranks(store: Snapshot, bucket: int, hosts: pa.Table) -> pa.Table:
    """Add the score to a bucket's hosts. One that had no page at the ranking gets a null."""
    found = matching(store.read(SITERANKS, bucket), "host", hosts["host"])
    return with_columns(hosts, siterank=found["siterank"])
