"""The versions of restored URLs are compared, and their changes noted."""

from mrcrawl.mapreduce.job import CrawlJob, Keyed
from mrcrawl.pages.versions import Versions
from mrcrawl.store.tables import CHANGES
from mrcrawl.upkeep.history import missing_changes


class Job(CrawlJob):
    MAP_ONLY = True

    def mapper(self, _: None, bucket: int) -> Keyed:
        task = self.task
        versions = Versions(task.reader, task.rules, task.settings, task.hooks, pass_number=0)
        for changes in missing_changes(task.reader, bucket, versions):
            task.deltas.write(CHANGES, bucket, changes)
        task.deltas.end_bucket()
        return iter(())


if __name__ == "__main__":
    Job.run()
