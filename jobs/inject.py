"""Seeds become rows of the URL table."""

from collections.abc import Iterable

import pyarrow as pa

from mrcrawl.base.arrow import Batches
from mrcrawl.frontier.links import combine, from_seeds, news
from mrcrawl.frontier.merge import merge
from mrcrawl.mapreduce.job import CrawlJob, Keyed
from mrcrawl.store.inbox import read_waiting
from mrcrawl.store.messages import Found


class Job(CrawlJob):
    def mapper(self, _: None, path: str) -> Keyed:
        yield from self.task.by_bucket(from_seeds(read_waiting(self.task.storage, path)))

    def reducer(self, bucket: int, tables: Iterable[pa.Table]) -> None:
        seeds = combine(Batches(tables).table(Found), self.task.settings)
        merge(self.task, bucket, Batches([]), news(self.task, bucket, seeds))


if __name__ == "__main__":
    Job.run()
