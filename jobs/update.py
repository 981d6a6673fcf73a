"""A round's outcomes, pages and new links are merged into the URL table."""

from collections.abc import Iterable

import pyarrow as pa

from mrcrawl.base.arrow import Batches, to_table
from mrcrawl.frontier.merge import merge
from mrcrawl.mapreduce.job import CrawlJob, Keyed
from mrcrawl.store.messages import Found
from mrcrawl.store.tables import UPDATES


class Job(CrawlJob):
    def mapper(self, _: None, part: tuple[str | None, int]) -> Keyed:
        folder, bucket = part
        if folder is None:
            # The bucket has no news, but is to be reviewed or compacted.
            yield bucket, to_table(Found, [])
            return
        table = UPDATES[folder]
        files = self.task.commit.fresh(table, bucket)
        yield from self.task.by_bucket(self.task.snapshot.read(table, bucket, files=files))

    def reducer(self, bucket: int, tables: Iterable[pa.Table]) -> None:
        events = Batches(tables)
        self.task.deltas.compact(bucket)
        merge(self.task, bucket, events, events.table(Found))


if __name__ == "__main__":
    Job.run()
