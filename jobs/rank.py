"""The matrix becomes scores: one reducer iterates for the pages, and one for the hosts.

A job for each iteration would cost a cluster half an hour for what takes a reducer seconds.
"""

from collections.abc import Iterable

import pyarrow as pa

from mrcrawl.base.arrow import to_table
from mrcrawl.mapreduce.job import CrawlJob, Keyed
from mrcrawl.rank.graph import Edge, Shape
from mrcrawl.rank.results import HOST_SCORES, PAGE_SCORES, rank_hosts, rank_pages


class Job(CrawlJob):
    def mapper(self, _: None, kind: int) -> Keyed:
        # The blocks are already in the store, so they need not pass through the shuffle.
        yield kind, to_table(Edge, [])

    def reducer(self, kind: int, _: Iterable[pa.Table]) -> None:
        task, rank = self.task, {PAGE_SCORES: rank_pages, HOST_SCORES: rank_hosts}[kind]
        task.receipt.events.update(rank(task.reader, task.deltas, task.options(Shape)))


if __name__ == "__main__":
    Job.run()
