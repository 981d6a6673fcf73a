"""A job that does as its input lines say, to try the cluster runners without a crawl."""

import os
import sys
import time

from mrjob.job import MRJob


class Job(MRJob):
    def configure_args(self):
        super().configure_args()
        self.add_passthru_arg("--store")

    def mapper(self, _, line):
        from mrcrawl.store.storage import open_storage

        command, _, value = line.partition(" ")
        attempt = os.environ["mapreduce_task_attempt_id"]  # noqa: SIM112
        if command == "hoard":
            hoard = b"x" * (int(value) * 2**20)
            time.sleep(60)
            yield command, len(hoard)
        elif command == "sleep":
            time.sleep(float(value))
        elif command == "getenv":
            yield value, os.environ.get(value)
        elif command == "read":
            yield value, open_storage(self.options.store).read(value).decode()
        elif command == "python":
            yield command, sys.prefix
        else:
            yield command, attempt

    def reducer(self, key, values):
        yield key, sorted(values)


if __name__ == "__main__":
    Job.run()
