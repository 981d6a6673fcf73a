"""The stored bodies become answers again, for the parse job to read."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import Batches, conform, with_columns
from mrcrawl.mapreduce.job import CrawlJob, Keyed
from mrcrawl.records import Outcome
from mrcrawl.store.messages import Answer
from mrcrawl.store.tables import ANSWERS, URLS


class Job(CrawlJob):
    def mapper(self, _: None, bucket: int) -> Keyed:
        for rows in self.task.snapshot.scan(URLS, bucket):
            rows = rows.filter(pc.is_valid(rows["record_id"]))
            outcome = pa.repeat(Outcome.OK.value, rows.num_rows)
            answers = with_columns(
                rows,
                outcome=outcome,
                fetched_at=rows["record_at"],
                previous_id=rows["record_id"],
                work=rows["warc_length"],
            )
            yield from self.task.by_bucket(conform(Answer, answers), "warc_file")

    def reducer(self, bucket: int, tables: Iterable[pa.Table]) -> None:
        answers = Batches(tables).table(Answer)
        order = [("warc_file", "ascending"), ("warc_offset", "ascending")]
        self.task.deltas.write(ANSWERS, bucket, answers.sort_by(order))
        self.task.receipt.work[bucket] += pc.sum(answers["work"]).as_py()


if __name__ == "__main__":
    Job.run()
