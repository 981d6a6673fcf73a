"""A real one-machine Hadoop cluster, and moto's S3 and EMR, as fixtures."""

import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import uuid
import venv
from pathlib import Path

import pytest
import requests

from mrcrawl.store.storage import open_storage

SCRIPTS = Path(__file__).parents[2] / "scripts"


class Hadoop:
    def __init__(self):
        self.home = Path(tempfile.mkdtemp(prefix="hadoop-"))
        # The nodes' PATH leads to a Python that has no package at all.
        venv.create(self.home / "python", symlinks=True)
        self.node_python = self.home / "python/bin/python3"
        self.bin = self.home / "hadoop/bin"

    def script(self, action):
        path = os.pathsep.join([str(self.node_python.parent), os.environ["PATH"]])
        command = [SCRIPTS / "hadoop-cluster.sh", action, self.home]
        subprocess.run(command, env=os.environ | {"PATH": path}, check=True)

    def close(self):
        self.script("stop")
        shutil.rmtree(self.home)

    def new_store(self):
        return f"hdfs:///crawls/{uuid.uuid4().hex}"

    def applications(self):
        """What YARN knows of every job so far, oldest first."""
        answer = self._ask("apps")["apps"] or {}
        return sorted(answer.get("app", []), key=lambda application: application["id"])

    def unfinished(self):
        return [found for found in self.applications() if found["finalStatus"] == "UNDEFINED"]

    def history(self, application):
        """The last event of each kind in a finished job's history file."""
        storage = open_storage("hdfs:///tmp/hadoop-yarn/staging/history")
        job = application["id"].replace("application", "job")
        [path] = (e.path for e in storage.list("") if job in e.path and e.path.endswith(".jhist"))
        events = map(json.loads, filter(bytes.strip, storage.read(path).splitlines()[2:]))
        return {event["type"]: next(iter(event["event"].values())) for event in events}

    def task_processes(self, *words):
        """The ids of this cluster's running Python tasks whose command has all these words."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                command = (process / "cmdline").read_text().split("\0")
                inside = (process / "cwd").readlink().is_relative_to(self.home)
            except OSError:
                continue
            if inside and "python" in command[0] and set(words) <= set(command):
                found.append(int(process.name))
        return found

    def _ask(self, resource):
        with requests.Session() as session:
            session.trust_env = False
            return session.get(f"http://127.0.0.1:8088/ws/v1/cluster/{resource}").json()


@functools.cache
def _started_hadoop(config):
    cluster = Hadoop()
    config.add_cleanup(cluster.close)
    cluster.script("start")
    return cluster


@pytest.fixture
def hadoop(request, monkeypatch):
    """The session's one cluster, with HADOOP_HOME set for this test and what it starts."""
    missing = [name for name in ("java", "mvn", "curl") if not shutil.which(name)]
    if missing or sys.platform != "linux":
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"Hadoop needs Linux, java, mvn and curl; missing: {missing}")
    cluster = _started_hadoop(request.config)
    for name in [name for name in os.environ if name.startswith(("HADOOP_", "YARN_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HADOOP_HOME", str(cluster.home / "hadoop"))
    monkeypatch.setenv("MRJOB_CONF", os.devnull)
    return cluster


class Aws:
    def __init__(self):
        from moto.server import ThreadedMotoServer

        self._server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        self._server.start()
        self.endpoint = "http://{}:{}".format(*self._server.get_host_and_port())

    def close(self):
        self._server.stop()

    def client(self, service):
        import boto3

        return boto3.Session().client(service)

    def new_store(self):
        bucket = uuid.uuid4().hex
        self.client("s3").create_bucket(Bucket=bucket)
        return f"s3://{bucket}/crawl"


@functools.cache
def _started_aws(config):
    server = Aws()
    config.add_cleanup(server.close)
    return server


@pytest.fixture
def aws(request, monkeypatch):
    """The session's one moto server, and an environment in which boto3 can reach nothing else."""
    import boto3
    from moto.s3.responses import S3Response

    put, lock = S3Response.put_object, threading.Lock()

    def atomic_put(response):
        """S3 tests a put's condition and stores its object in one step; moto takes two."""
        with lock:
            return put(response)

    monkeypatch.setattr(S3Response, "put_object", atomic_put)
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in {
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "MRJOB_CONF": os.devnull,
        "no_proxy": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, value)
    server = _started_aws(request.config)
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.endpoint)
    monkeypatch.setattr(boto3, "DEFAULT_SESSION", None)
    return server
