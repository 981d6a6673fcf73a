"""Running the probe job as the driver would run a real one."""

import json
import uuid
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import probe_job

from mrcrawl.runners import environment
from mrcrawl.runners.runner import Submission, open_runner
from mrcrawl.settings import Settings
from mrcrawl.store.storage import WORK_FOLDER

_archives = environment.archives


def _with_probe(*arguments):
    code, libraries = _archives(*arguments)
    members = code.members | {"mrcrawl/jobs/probe.py": Path(probe_job.__file__)}
    return [environment.Archive(code.name, members), libraries]


@contextmanager
def opened(storage, archives=_with_probe, **settings):
    with (
        mock.patch("mrcrawl.runners.cluster.job_class", lambda _: probe_job.Job),
        mock.patch.object(environment, "archives", archives),
        storage.lease() as lease,
        open_runner(storage, Settings(**settings), lease) as runner,
    ):
        yield runner


def probe(runner, *inputs, reducers=1, small=False, watch=lambda: None):
    submission = Submission(
        name="probe",
        title=f"mrcrawl probe {inputs[0][:20]}",
        arguments=[f"--store={runner.storage.uri}"],
        inputs=[text.encode() + b"\n" for text in inputs],
        reducers=reducers,
        folder=f"{WORK_FOLDER}/jobs/{uuid.uuid4().hex}",
        small=small,
        watch=watch,
    )
    return dict(map(json.loads, line.split(b"\t")) for line in runner.run(submission))
