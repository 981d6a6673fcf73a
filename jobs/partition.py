"""The due URLs become fetch lists."""

from collections.abc import Iterable

import pyarrow as pa

from mrcrawl.base.arrow import Batches
from mrcrawl.frontier.partition import choose, write_lists
from mrcrawl.mapreduce.job import CrawlJob, Keyed
from mrcrawl.store.messages import Candidate


class Job(CrawlJob):
    def mapper(self, _: None, bucket: int) -> Keyed:
        candidates, self.task.receipt.due[bucket] = choose(self.task, bucket)
        if candidates.num_rows:
            # One reducer sees the whole round, which is bounded, and so can share it out evenly.
            yield 0, candidates

    def reducer(self, _: int, tables: Iterable[pa.Table]) -> None:
        write_lists(self.task, Batches(tables).table(Candidate))


if __name__ == "__main__":
    Job.run()
