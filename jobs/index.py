"""The texts of links go to their targets' buckets, where each shard takes in what has changed."""

from collections.abc import Iterable

import pyarrow as pa

from mrcrawl.mapreduce.job import CrawlJob, Keyed
from mrcrawl.pages.values import Columns, current_values
from mrcrawl.search.anchors import NO_ANCHORS, counted_anchors
from mrcrawl.search.conditions import facts_of
from mrcrawl.search.update import IndexOptions, update_shard


class Job(CrawlJob):
    def mapper(self, _: None, bucket: int) -> Keyed:
        # A bucket has a shard even if no link leads into it.
        yield bucket, NO_ANCHORS
        for anchors in counted_anchors(self.task.reader, bucket):
            yield from self.task.by_bucket(anchors)

    def reducer(self, bucket: int, tables: Iterable[pa.Table]) -> None:
        task, options = self.task, self.task.options(IndexOptions)
        values = current_values(task.reader, Columns(task.settings, options.fields), bucket)
        facts = {url: facts_of(fields) for url, fields in values}
        update_shard(task.reader, task.deltas, task.receipt, bucket, tables, options, facts)


if __name__ == "__main__":
    Job.run()
