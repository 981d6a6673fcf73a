"""Slices of WARC become pages and links, and pages with the same text are marked as copies."""

from collections.abc import Iterable

import pyarrow as pa

from mrcrawl.base.arrow import Batches, to_table
from mrcrawl.mapreduce.job import CrawlJob, Keyed
from mrcrawl.pages.copies import regroup
from mrcrawl.pages.reading import Reading
from mrcrawl.pages.slices import Slice, slice_of
from mrcrawl.store.messages import TextChange
from mrcrawl.store.tables import COPIES, PARSED, TEXTS


class Job(CrawlJob):
    def mapper(self, _: None, slices: list[Slice]) -> Keyed:
        reading = Reading(self.task)
        reading.read([answer for part in slices for answer in slice_of(self.task.snapshot, *part)])
        self.task.deltas.write(PARSED, slices[0][0], reading.parsed)
        yield from self.task.by_bucket(to_table(TextChange, reading.changes), "digest")

    def reducer(self, bucket: int, tables: Iterable[pa.Table]) -> None:
        changes = Batches(tables).rows(TextChange)
        known = self.task.snapshot.rows(TEXTS, bucket, {change.digest for change in changes})
        texts, copies = regroup(known, changes)
        self.task.deltas.write(TEXTS, bucket, texts)
        self.task.deltas.write(COPIES, bucket, copies)


if __name__ == "__main__":
    Job.run()
