"""Each fetch list becomes a WARC file, and outcomes and host state by bucket."""

from collections.abc import Iterable

import pyarrow as pa

from mrcrawl.base.arrow import Batches
from mrcrawl.download.fetch_list import download_list
from mrcrawl.mapreduce.job import CrawlJob, Keyed
from mrcrawl.parse.process import supervisor
from mrcrawl.store.tables import FETCHES, HOSTS, ROBOTS


class Job(CrawlJob):
    def mapper(self, _: None, number: int) -> Keyed:
        if self.task.settings.runner in ("local", "inline"):
            supervisor.warm_up()  # This process parses next, and mostly waits until then.
        for rows in download_list(self.task, number, self.retried):
            yield from self.task.by_bucket(rows)

    def reducer(self, bucket: int, tables: Iterable[pa.Table]) -> None:
        batches = Batches(tables)
        for table in (FETCHES, HOSTS, ROBOTS):
            self.task.deltas.write(table, bucket, batches.table(table.record))
        self.task.receipt.due[bucket] = 0.0


if __name__ == "__main__":
    Job.run()
