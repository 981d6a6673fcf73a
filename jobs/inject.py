"""Seeds become outlinks, which the update job's reducer merges into the URL table."""

import pyarrow as pa

from mrcrawl.base.arrow import to_table
from mrcrawl.frontier.outlinks import from_seeds
from mrcrawl.mapreduce.job import Keyed
from mrcrawl.records import Fetch
from mrcrawl.store.inbox import read_waiting

from . import update


class Job(update.Job):
    def mapper(self, _: None, path: str) -> Keyed:
        yield from self.task.by_bucket(from_seeds(read_waiting(self.task.storage, path)))

    def fetches(self, bucket: int) -> pa.Table:
        """Pending answers wait for an update, which parses them."""
        return to_table(Fetch, [])


if __name__ == "__main__":
    Job.run()
