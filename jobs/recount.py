"""The URL table is counted afresh in the mappers, and its copies are marked in the reducers."""

from collections.abc import Iterable

import pyarrow as pa

from mrcrawl.base.arrow import Batches, to_table
from mrcrawl.frontier.merge import filled, tally
from mrcrawl.mapreduce.job import CrawlJob, Keyed
from mrcrawl.store.tables import COPIES, TEXTS, URLS
from mrcrawl.upkeep.recounting import Member, members_of, regrouped, settled
from mrcrawl.upkeep.restoring import RESTORED


class Job(CrawlJob):
    def mapper(self, _: None, bucket: int) -> Keyed:
        task, restored = self.task, self.task.reader.read(RESTORED, bucket)
        yield bucket, to_table(Member, [])
        for piece in task.reader.scan(URLS, bucket):
            rows, changed = settled(piece, restored)
            task.deltas.write(URLS, bucket, rows.filter(changed))
            task.receipt.counts.update(tally(rows))
            task.receipt.queued[bucket] += filled(rows["due_at"])
            for members in members_of(rows):
                yield from task.by_bucket(members, "digest")
        task.deltas.end_bucket()

    def reducer(self, bucket: int, tables: Iterable[pa.Table]) -> None:
        task = self.task
        texts, copies = regrouped(task.reader.rows(TEXTS, bucket), Batches(tables).rows(Member))
        task.deltas.write(TEXTS, bucket, texts)
        task.deltas.write(COPIES, bucket, copies)


if __name__ == "__main__":
    Job.run()
