"""Each bucket's tables are written anew, without the rows that go or have been replaced."""

from mrcrawl.mapreduce.job import CrawlJob, Keyed
from mrcrawl.store.tables import PARQUET
from mrcrawl.upkeep.removal import Removal, sieve_for
from mrcrawl.upkeep.repacking import MOVES, moved


class Job(CrawlJob):
    MAP_ONLY = True

    def mapper(self, _: None, bucket: int) -> Keyed:
        task = self.task
        sieve = sieve_for(task.options(Removal), task.reader, bucket)
        moves = task.reader.read(MOVES, bucket)
        for table in PARQUET:
            for rows in task.reader.scan(table, bucket):
                task.deltas.write(table, bucket, moved(sieve(table, rows), moves))
            task.deltas.end_bucket()
        return iter(())


if __name__ == "__main__":
    Job.run()
