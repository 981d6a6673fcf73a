"""The store's record of what is running on a cluster, which outlives a driver that dies.

A driver writes a record and then checks its lease, before it submits anything. Its successor
takes the lease and then reads the records. So one of the two always sees the other.
"""

import json
import pkgutil
import re
from pathlib import Path
from typing import Final, NamedTuple

from mrcrawl.store.storage import Storage

_STOPPERS: Final = {
    "hadoop": "mrcrawl.runners.hadoop:stop",
    "emr": "mrcrawl.runners.emr:stop",
}
_RECORD: Final = re.compile(r"running/(j-[0-9A-Z]+|mrcrawl-[0-9a-f]{32})")
"""A cluster's or a job's. Any other file in that folder is not ours."""


class Running(NamedTuple):
    """A job, or with no folder an EMR cluster."""

    runner: str
    tag: str
    """What finds the job in YARN."""
    conf_paths: list[str] | None
    """The mrjob.conf that it was started with. None stands for mrjob's usual places."""
    folder: str | None = None
    cluster_id: str | None = None
    region: str | None = None
    ends_cluster: bool = False
    """The cluster was started for this run alone."""

    def record(self, storage: Storage) -> None:
        storage.publish(f"running/{self.tag}", json.dumps(self._asdict()).encode())

    def forget(self, storage: Storage) -> None:
        storage.delete(f"running/{self.tag}")

    def stop(self, storage: Storage) -> None:
        """Return once none of its tasks runs, or ever will."""
        if self.folder:
            # A submission that is still on its way then finds nothing to work on.
            storage.delete(f"{self.folder}/input")
        pkgutil.resolve_name(_STOPPERS[self.runner])(self)
        self.forget(storage)


def stop_abandoned(storage: Storage) -> None:
    """End whatever earlier drivers left running. The caller holds the lease."""
    # Clusters sort first, and the end of one ends its jobs.
    for path in sorted(filter(_RECORD.fullmatch, (e.path for e in storage.list("running")))):
        try:
            running = Running(**json.loads(storage.read(path)))
        except (TypeError, ValueError):
            continue
        # The record may come from another machine.
        here = [path for path in running.conf_paths or () if Path(path).is_file()]
        running._replace(conf_paths=here or None).stop(storage)
