"""Each bucket's rows are shared out among several, so that no bucket outgrows a task's memory."""

import pyarrow.compute as pc

from mrcrawl.base.arrow import bucket_of, by_bucket
from mrcrawl.mapreduce.inputs import SplitOptions
from mrcrawl.mapreduce.job import CrawlJob, Keyed
from mrcrawl.store.tables import LASTING, URLS
from mrcrawl.urls.normalize import site_of


class Job(CrawlJob):
    MAP_ONLY = True

    def mapper(self, _: None, bucket: int) -> Keyed:
        # All the rows of a key are in one old bucket, so two tasks never write the same key.
        task, buckets = self.task, self.task.options(SplitOptions).buckets

        def new_bucket(key: str) -> int:
            return bucket_of(site_of(key), buckets)

        for table in LASTING:
            for piece in task.reader.scan(table, bucket):
                for number, rows in by_bucket(piece, table.bucket_keys(piece), new_bucket):
                    task.deltas.write(table, number, rows)
                    if table is URLS:
                        task.receipt.queued[number] += pc.count(rows["due_at"]).as_py()
            task.deltas.end_bucket()
        return iter(())


if __name__ == "__main__":
    Job.run()
