"""Running the probe job as the driver would run a real one."""

import json
import uuid
from contextlib import contextmanager
from unittest import mock

from cluster import probe_job

from mrcrawl.runners.runner import Submission, open_runner
from mrcrawl.settings import Settings


@contextmanager
def opened(storage, **settings):
    with (
        mock.patch("mrcrawl.runners.cluster.job_class", lambda _: probe_job.Job),
        storage.lease() as lease,
        open_runner(storage, Settings(**settings), lease) as runner,
    ):
        yield runner


def probe(runner, *inputs, reducers=1, small=False, watch=lambda: None):
    submission = Submission(
        "probe",
        [f"--store={runner.storage.uri}"],
        [text.encode() + b"\n" for text in inputs],
        reducers,
        f"tmp/jobs/{uuid.uuid4().hex}",
        small,
        watch,
    )
    return dict(map(json.loads, line.split(b"\t")) for line in runner.run(submission))
