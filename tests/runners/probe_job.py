"""A job that does as its input lines say, to try the cluster runners without a crawl."""

import json
import os
import sys
import threading
import time

from mrjob.job import MRJob


class Shuffle:
    """A number is spelt as a crawl's jobs spell a bucket."""

    def write(self, key, value):
        from mrcrawl.mapreduce.job import salted

        reducers = int(os.environ["mapreduce_job_reduces"])  # noqa: SIM112
        spelt = salted(key, reducers) if isinstance(key, int) else json.dumps(key).encode()
        return spelt + b"\t" + json.dumps([key, value]).encode()

    def read(self, line):
        return json.loads(line.partition(b"\t")[2])


def _virtual_mb_with_threads(count):
    """Of this task's JVM and Python, while that many threads allocate as a download's do."""
    import mrcrawl.jobs.download  # noqa: F401
    import psutil
    import pyarrow as pa

    def work():
        held = bytes(100_000), pa.array(range(10_000))
        time.sleep(8)  # YARN looks every three seconds.
        return held

    threads = [threading.Thread(target=work) for _ in range(count)]
    for thread in threads:
        thread.start()
    python = psutil.Process()
    java = next(process for process in python.parents() if process.name() == "java")
    sizes = [process.memory_info().vms >> 20 for process in (java, python)]
    for thread in threads:
        thread.join()
    return sizes


class Job(MRJob):
    INTERNAL_PROTOCOL = Shuffle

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
        elif command == "await":
            while not open_storage(self.options.store).exists(value):
                time.sleep(0.2)
            yield command, value
        elif command == "work":
            from mrcrawl.mapreduce import job

            job._HEARTBEAT_SECONDS = 1
            with job.heartbeat(lambda _: self.set_status("working")):
                time.sleep(float(value))
            yield command, attempt
        elif command == "threads":
            yield command, _virtual_mb_with_threads(int(value))
        elif command == "hang":
            time.sleep(600 if attempt.endswith("_0") else 0)
            yield command, attempt
        elif command == "buckets":
            yield from ((bucket, None) for bucket in range(int(value)))
        elif command == "getenv":
            yield value, os.environ.get(value)
        elif command == "read":
            yield value, open_storage(self.options.store).read(value).decode()
        elif command == "python":
            yield command, sys.prefix
        else:
            yield command, attempt

    def reducer(self, key, values):
        reducer = int(os.environ["mapreduce_task_partition"])  # noqa: SIM112
        yield key, reducer if isinstance(key, int) else sorted(values)


if __name__ == "__main__":
    Job.run()
