"""Links are followed through redirects, rid of repeats, and sorted into blocks of a matrix."""

from collections.abc import Iterable
from functools import cached_property

import pyarrow as pa

from mrcrawl.mapreduce.job import CrawlJob, Keyed
from mrcrawl.rank.graph import Shape, final_redirects, number_links, write_block


class Job(CrawlJob):
    @cached_property
    def redirects(self) -> pa.Table:
        return final_redirects(self.task.reader)

    def mapper(self, _: None, bucket: int) -> Keyed:
        yield from number_links(self.task.reader, bucket, self.redirects, self.task.options(Shape))

    def reducer(self, key: int, tables: Iterable[pa.Table]) -> None:
        write_block(self.task.deltas, key, tables)


if __name__ == "__main__":
    Job.run()
