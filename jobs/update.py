"""Answers are parsed and filtered in the mappers, and merged into the URL table in the reducers."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import pyarrow as pa

from mrcrawl.base.arrow import Batches, holds, to_table
from mrcrawl.frontier.bucket import BucketUpdate
from mrcrawl.frontier.merge import Results
from mrcrawl.frontier.outlinks import combining
from mrcrawl.mapreduce.inputs import UpdateInput, UpdateOptions
from mrcrawl.mapreduce.job import CrawlJob, Keyed
from mrcrawl.pages.canonical import claims, judged_claims
from mrcrawl.pages.copies import TextChange, regroup
from mrcrawl.records import Copy, Outlink, Parsed
from mrcrawl.store.tables import ANSWERS, CLAIMS, COPIES, TEXTS

from . import filter
from .parse import parse


class Job(CrawlJob):
    @cached_property
    def wanted(self) -> UpdateOptions:
        return self.task.options(UpdateOptions)

    def mapper(self, _: None, value: Any) -> Keyed:
        task, work = self.task, UpdateInput(**value)
        for bucket in work.buckets:
            # A reducer reads its bucket's answers itself, but runs only if it is sent something.
            yield bucket, to_table(Outlink, [])
        for table in self._rows(work):
            yield from task.by_bucket(table, "digest" if holds(table, TextChange) else "host")

    def _rows(self, work: UpdateInput) -> Iterator[pa.Table]:
        task = self.task
        for pages in parse(task, work.slices, self.wanted.reparse):
            yield pages.text_changes
            if self.wanted.reparse:
                yield pages.parsed
                yield filter.from_stored_pages(task, pages.links, pages.sources, rescore=False)
            else:
                yield from filter.from_new_pages(
                    task, pages.links, pages.sources, pages.changes, pages.parsed
                )
        for bucket in work.buckets:
            yield from task.reader.scan(COPIES, bucket)
            yield to_table(Copy, judged_claims(task.reader, task.rules, bucket))
            yield from filter.from_bucket(task, bucket, self.wanted)

    def reducer(self, bucket: int, tables: Iterable[pa.Table]) -> None:
        task, batches = self.task, Batches(combining(tables, self.task.settings))
        task.deltas.compact(bucket)
        if changes := batches.rows(TextChange):
            known = task.reader.rows(TEXTS, bucket, {change.digest for change in changes})
            texts, copies = regroup(known, changes)
            task.deltas.write(TEXTS, bucket, texts)
            task.deltas.write(COPIES, bucket, copies)
        update = BucketUpdate(
            bucket=bucket,
            reader=task.reader,
            deltas=task.deltas,
            receipt=task.receipt,
            settings=task.settings,
            scope=task.scope,
            rules=task.rules,
            hooks=task.hooks,
            passes=task.plan.passes,
            counts=task.plan.counts,
            review=self.wanted.review,
        )
        fetches = self.fetches(bucket)
        before, after = update.run(Results(fetches, *map(batches.table, (Parsed, Copy, Outlink))))
        has_any = task.plan.counts["canonical links"] > 0
        task.deltas.write(CLAIMS, bucket, claims(task.reader, bucket, before, after, has_any))

    def fetches(self, bucket: int) -> pa.Table:
        return self.task.reader.read(ANSWERS, bucket)


if __name__ == "__main__":
    Job.run()
