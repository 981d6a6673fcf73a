"""Hadoop on three workers that can be cut off, and the sites that they crawl."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import pytest

SCRIPTS = Path(__file__).parents[2] / "scripts/hadoop"
TOOLS = ["java", "mvn", "curl", "ip", "nft", "nsenter", "unshare", "pgrep"]
WORKERS = {f"10.77.0.{10 + number}": f"worker{number}" for number in (1, 2, 3)}


class Request(NamedTuple):
    start: float
    end: float
    node: str
    """A worker's name, or another client's address."""
    host: str
    path: str


class Nodes:
    def __init__(self, folder):
        self.home, self._log = folder / "nodes", folder / "requests.log"
        self._log.touch()

    def script(self, action, *arguments):
        return [SCRIPTS / "nodes.sh", action, self.home, *map(str, arguments)]

    def on_driver(self, *command):
        """A command line that runs a command on the driver's node."""
        return self.script("exec", "driver", "env", f"MRJOB_CONF={os.devnull}", *command)

    def mrcrawl(self, *arguments):
        return self.on_driver(sys.executable, "-m", "mrcrawl", *arguments)

    def cut(self, worker):
        """From now on it reaches the sites, and nothing else."""
        subprocess.run(self.script("cut", worker), check=True)

    def heal(self, worker):
        subprocess.run(self.script("heal", worker), check=True)

    def requests(self, since=0.0):
        """What the sites have answered, in the order in which it was asked."""
        lines = (line.split() for line in self._log.read_text().split("\n")[:-1])
        requests = (
            Request(float(start), float(end), WORKERS.get(client, client), host, path)
            for start, end, client, host, path in lines
        )
        return sorted(request for request in requests if request.start >= since)

    def serve_sites(self):
        """Start the sites, which end with their node."""
        command = self.script("exec", "web", sys.executable, SCRIPTS / "sites.py", self._log)
        ask = self.on_driver("curl", "-sf", "-m", "5", "http://site1.test/robots.txt")
        sites = subprocess.Popen(command)
        while subprocess.run(ask, stdout=subprocess.DEVNULL).returncode:
            assert sites.poll() is None, "the sites did not start"
            time.sleep(0.2)
        return sites


def too_soon(requests, delay):
    """The pairs of requests to one host that overlap, or have less than its pause between them."""
    by_host = defaultdict(list)
    for request in requests:
        by_host[request.host].append(request)
    return [
        (before, after)
        for host, asked in by_host.items()
        for before, after in pairwise(asked)
        # The log counts milliseconds.
        if after.start - before.end + 0.002 < max(delay, 2 if host.endswith("0.test") else 0)
    ]


def lacking():
    """What this machine lacks to run the nodes."""
    if sys.platform != "linux" or os.geteuid():
        return ["root on Linux"]
    python = "python{}.{}".format(*sys.version_info)
    missing = [tool for tool in TOOLS if not shutil.which(tool)]
    if not shutil.which(python, path="/usr/bin"):
        missing.append(f"/usr/bin/{python}")
    if not missing and subprocess.run(["unshare", "--net", "--mount", "true"]).returncode:
        missing.append("the right to make namespaces")
    return missing


@contextmanager
def started():
    with tempfile.TemporaryDirectory(prefix="nodes-") as folder:
        cluster = Nodes(Path(folder))
        try:
            subprocess.run(cluster.script("start"), env=os.environ | {"WORKERS": "3"}, check=True)
            sites = cluster.serve_sites()
            yield cluster
        finally:
            subprocess.run(cluster.script("stop"), check=True)
        sites.wait()


@pytest.fixture
def nodes():
    if missing := lacking():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"The nodes need {', '.join(missing)}")
    with started() as cluster:
        yield cluster
