"""A real one-machine Hadoop cluster, and moto's S3 and EMR, as fixtures."""

import functools
import http.client
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import uuid
import venv
from collections import defaultdict
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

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
    for name, value in {
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_DEFAULT_REGION": "us-east-1",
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


class Relay(BaseHTTPRequestHandler):
    """Passes requests on to `server.target`, but for those to which `server.fault` gives a fate.

    It is given the method, with an AWS operation's name if there is one, and returns None,
    "unheard", "unanswered", "cut" (in mid-body), or a status and a body to answer with.
    """

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fate = self.server.fault(self.headers.get("X-Amz-Target", self.command).split(".")[-1])
        if fate == "unheard":
            return
        if isinstance(fate, tuple):
            status, data = fate
            headers = [("Content-Length", len(data))]
        else:
            with closing(http.client.HTTPConnection(self.server.target)) as connection:
                connection.request(self.command, self.path, body, self.headers)
                answer = connection.getresponse()
                status, headers, data = answer.status, answer.getheaders(), answer.read()
        if fate != "unanswered":
            self.send_response_only(status)
            for name, value in headers:
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data[: len(data) // 2] if fate == "cut" else data)

    def handle(self):
        """Close each connection after one request."""
        self.handle_one_request()

    protocol_version = "HTTP/1.1"
    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay


@contextmanager
def serving(handler, **attributes):
    """A server on loopback, with its `host:port` as `address`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        vars(server).update(attributes, address=f"127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def faulty_aws(aws, monkeypatch):
    """A faulty network before moto: its `faults[operation]` lists the next requests' fates."""
    faults = defaultdict(list)

    def fault(operation):
        return faults[operation].pop(0) if faults[operation] else None

    target = aws.endpoint.removeprefix("http://")
    with serving(Relay, target=target, fault=fault, faults=faults) as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{server.address}")
        monkeypatch.setattr("mrcrawl.store.remote._RETRY_PAUSES", (0.01,) * 8)
        monkeypatch.setattr("botocore.endpoint.time", SimpleNamespace(sleep=lambda _: None))
        yield server
