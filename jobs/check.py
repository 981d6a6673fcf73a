"""Each file is read to its end, and those that are missing or damaged are noted."""

from typing import Any

from mrcrawl.mapreduce.job import CrawlJob, Keyed
from mrcrawl.store.commit import FileRef
from mrcrawl.upkeep.faults import FAULTS, Fault, fault_of


class Job(CrawlJob):
    MAP_ONLY = True

    def mapper(self, _: None, value: Any) -> Keyed:
        file = FileRef(*value)
        if fault := fault_of(self.task.storage, file):
            self.task.deltas.write(FAULTS, 0, [Fault(file.path, fault)])
        return iter(())


if __name__ == "__main__":
    Job.run()
