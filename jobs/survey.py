"""What only a whole pass shows of a bucket's sites: troubles, noise and delisted entries."""

from mrcrawl.mapreduce.job import CrawlJob, Keyed
from mrcrawl.records import Trouble
from mrcrawl.store.tables import CHANGES, LEARNT, PROBLEMS, TROUBLES
from mrcrawl.watch.delisting import delistings
from mrcrawl.watch.health import Span, kept_troubles
from mrcrawl.watch.learning import lessons
from mrcrawl.watch.problems import problems_in
from mrcrawl.watch.survey import survey


class Job(CrawlJob):
    MAP_ONLY = True

    def mapper(self, _: None, bucket: int) -> Keyed:
        task, span = self.task, self.task.options(Span)
        found = survey(task.reader, bucket, task.settings, span, task.scope)
        # An earlier run of the pass may have found troubles that are over.
        over = {row.key for row in kept_troubles(task.reader, bucket, span.number)}
        over -= {row.key for row in found}
        task.deltas.write(TROUBLES, bucket, [*found, *(Trouble(key, span.number) for key in over)])
        problems = problems_in(task.reader, bucket, task.settings, span.number)
        task.deltas.write(PROBLEMS, bucket, problems)
        if span.number > 1:
            latest = task.reader, bucket, span.number, span.started_at
            task.deltas.write(LEARNT, bucket, lessons(*latest))
            task.deltas.spread(CHANGES, delistings(*latest))
        task.deltas.end_bucket()
        return iter(())


if __name__ == "__main__":
    Job.run()
