"""The replaced bodies of restored URLs become earlier versions in the pages table."""

from mrcrawl.mapreduce.job import CrawlJob, Keyed
from mrcrawl.pages.answers import earlier_answers
from mrcrawl.store.tables import PAGES
from mrcrawl.upkeep.history import unread_versions

from .parse import reading_for


class Job(CrawlJob):
    MAP_ONLY = True

    def mapper(self, _: None, bucket: int) -> Keyed:
        task = self.task
        answers = earlier_answers(task.reader, bucket, unread_versions(task.reader, bucket))
        for batch in reading_for(task).read(answers):
            task.deltas.write(PAGES, bucket, batch.pages)
        task.deltas.end_bucket()
        return iter(())


if __name__ == "__main__":
    Job.run()
