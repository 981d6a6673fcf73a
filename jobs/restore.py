"""WARC files become fetches in the mappers, which the reducers fold into the URL table."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from mrcrawl.base.arrow import to_table
from mrcrawl.download.handing_in import WarcFiles
from mrcrawl.mapreduce.job import CrawlJob, Keyed
from mrcrawl.records import Fetch
from mrcrawl.upkeep.gathering import (
    NOTES,
    Found,
    Note,
    Source,
    as_tables,
    from_other_file,
    from_own_file,
    place_of,
)
from mrcrawl.upkeep.restoring import BucketRestore, Restoring


class Job(CrawlJob):
    def mapper(self, _: None, value: Any) -> Keyed:
        task, source = self.task, Source(**value)
        for bucket in source.buckets:
            yield bucket, to_table(Fetch, [])
        if source.path is None:
            return
        options = task.options(Restoring)
        if options.importing:
            found = self._imported(source.path, source.name)
        else:
            found = from_own_file(task.storage, source.path, task.settings)
        for table in as_tables(found):
            for bucket, rows in task.by_bucket(table):
                if source.is_new or bucket in options.damaged:
                    yield bucket, rows

    def _imported(self, path: str, name: str) -> Iterator[Found]:
        task, counts = self.task, Counter[str]()
        is_outside = path.startswith("/") or "://" in path
        storage, path = place_of(path) if is_outside else (task.storage, path)
        warcs = WarcFiles(task.storage, task.plan.run, task.plan.number, 0, None, None)
        try:
            with storage.open(path) as stream:
                yield from from_other_file(stream, task.settings, warcs, task.receipt.warcs, counts)
        except BaseException as error:
            warcs.abandon(error)
            raise
        task.deltas.write(NOTES, 0, [Note(name, what, count) for what, count in counts.items()])

    def reducer(self, bucket: int, tables: Iterable[pa.Table]) -> None:
        task = self.task
        BucketRestore(
            bucket=bucket,
            reader=task.reader,
            deltas=task.deltas,
            settings=task.settings,
            options=task.options(Restoring),
            counts=task.plan.counts,
            events=task.receipt.events,
        ).run([table for table in tables if table.num_rows])


if __name__ == "__main__":
    Job.run()
