"""What EMR does with a step, since moto accepts steps and runs none."""

import json
import os
import subprocess
import tarfile
import threading
from pathlib import Path

from moto.core.responses import ActionResult
from moto.emr.models import emr_backends
from moto.emr.responses import ElasticMapReduceResponse

from mrcrawl.store.storage import open_storage

ACTIVE = ("PENDING", "RUNNING")


class Emr:
    """Gives each submitted step to `run_step`, which returns its new state."""

    def __init__(self, monkeypatch):
        self.backend = emr_backends["123456789012"]["us-east-1"]
        self.backend.clusters.clear()
        self.launches = []
        self.run_step = lambda cluster, step: "COMPLETED"
        launch = ElasticMapReduceResponse.run_job_flow

        def run_job_flow(response):
            self.launches.append(json.loads(response.body))
            return launch(response)

        def cancel_steps(response):
            for step in self.backend.clusters[response._get_param("ClusterId")].steps:
                if step.id in response._get_param("StepIds"):
                    step.state = "CANCELLED"
            return ActionResult({})

        monkeypatch.setattr(ElasticMapReduceResponse, "run_job_flow", run_job_flow)
        monkeypatch.setattr(ElasticMapReduceResponse, "cancel_steps", cancel_steps, raising=False)
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    @property
    def clusters(self):
        return list(self.backend.clusters.values())

    def close(self):
        self._ended.set()
        self._thread.join()

    def _serve(self):
        seen = set()
        while not self._ended.wait(0.01):
            for cluster in self.clusters:
                for step in [step for step in cluster.steps if step.id not in seen]:
                    seen.add(step.id)
                    step.start()
                    state = "FAILED"
                    try:
                        state = self.run_step(cluster, step)
                    finally:
                        if step.state in ACTIVE:
                            step.state = state


def fetch(uri):
    folder, _, name = uri.rpartition("/")
    return open_storage(folder).open(name)


class Streaming:
    """Runs a step's own arguments with Hadoop Streaming, on local copies of its S3 files."""

    def __init__(self, hadoop, folder):
        self.hadoop, self.folder = hadoop, folder
        self.path = f"{hadoop.node_python.parent}{os.pathsep}{os.environ['PATH']}"

    def __call__(self, cluster, step):
        program, *arguments = step.args
        assert (step.jar, program) == ("command-runner.jar", "hadoop-streaming")
        for archive in _take(arguments, "-archives").split(","):
            uri, _, name = archive.partition("#")
            if not (self.folder / name).exists():
                with fetch(uri) as file, tarfile.open(fileobj=file, mode="r|gz") as tar:
                    tar.extractall(self.folder / name, filter="data")
        local = self.folder / step.id
        source, target = (open_storage(_take(arguments, name)) for name in ("-input", "-output"))
        for entry in source.list(""):
            open_storage(str(local / "input")).write(entry.path, source.read(entry.path))
        [jar] = (self.hadoop.home / "hadoop").glob("*streaming*.jar")
        command = [self.hadoop.bin / "hadoop", "jar", jar, "-fs", "file:///", "-jt", "local"]
        command += [*arguments, "-input", local / "input", "-output", local / "output"]
        if subprocess.run(
            command, cwd=self.folder, env=os.environ | {"PATH": self.path}
        ).returncode:
            return "FAILED"
        for part in Path(local, "output").glob("[p_]*"):
            target.write(part.name, part.read_bytes())
        return "COMPLETED"


def _take(arguments, name):
    place = arguments.index(name)
    del arguments[place]
    return arguments.pop(place)
