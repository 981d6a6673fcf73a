"""The stored links become links between pages and redirects, each named by a number."""

from collections.abc import Iterable

import pyarrow as pa

from mrcrawl.mapreduce.job import CrawlJob, Keyed
from mrcrawl.rank.graph import name_sources, name_targets


class Job(CrawlJob):
    def mapper(self, _: None, bucket: int) -> Keyed:
        task = self.task
        yield from name_sources(task.reader, task.deltas, bucket, task.settings)

    def reducer(self, bucket: int, tables: Iterable[pa.Table]) -> None:
        name_targets(self.task.reader, self.task.deltas, bucket, tables)


if __name__ == "__main__":
    Job.run()
