"""Each bucket of the URL table gives the troubles by which its sites' health is told."""

from mrcrawl.mapreduce.job import CrawlJob, Keyed
from mrcrawl.records import Trouble
from mrcrawl.store.tables import TROUBLES
from mrcrawl.watch.health import Span, pass_key
from mrcrawl.watch.survey import survey


class Job(CrawlJob):
    MAP_ONLY = True

    def mapper(self, _: None, bucket: int) -> Keyed:
        task, span = self.task, self.task.options(Span)
        found = survey(task.reader, bucket, task.settings, span, task.scope.covers)
        key = pass_key(span.number)
        if not found and task.reader.rows(TROUBLES, bucket, [key]):
            found = [Trouble(key)]
        task.deltas.write(TROUBLES, bucket, found)
        task.deltas.end_bucket()
        return iter(())


if __name__ == "__main__":
    Job.run()
