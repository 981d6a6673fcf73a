"""Links become ways to reach URLs, of which only the new and the better are kept."""

from collections.abc import Iterable
from functools import cached_property

import pyarrow as pa

from mrcrawl.base.arrow import Batches
from mrcrawl.frontier.links import combine, links_to_follow, news
from mrcrawl.frontier.roots import load_scope
from mrcrawl.frontier.scope import Scope
from mrcrawl.mapreduce.job import CrawlJob, Keyed
from mrcrawl.store.messages import Found
from mrcrawl.store.tables import FOUND


class Job(CrawlJob):
    @cached_property
    def scope(self) -> Scope:
        return load_scope(self.task.snapshot, self.task.settings, self.task.rules)

    def mapper(self, _: None, bucket: int) -> Keyed:
        for found in links_to_follow(self.task, bucket, self.scope):
            yield from self.task.by_bucket(found)

    def reducer(self, bucket: int, tables: Iterable[pa.Table]) -> None:
        found = combine(Batches(tables).table(Found), self.task.settings)
        self.task.deltas.write(FOUND, bucket, news(self.task, bucket, found))


if __name__ == "__main__":
    Job.run()
