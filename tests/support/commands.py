"""The command line in this process, and a clock that a test can move."""

import json
import time

import pytest

from mrcrawl.cli.main import main

HOUR = 3600


class Command:
    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, *words, status=0):
        """Run a command, and return what it printed, as `out` and `err`."""
        code = main([str(word) for word in words])
        printed = self._capsys.readouterr()
        assert code == status, printed.err
        return printed

    def crawl(self, store, *words, status=0):
        """Crawl inline and without pauses, and return the summary."""
        quick = ["--runner=inline", "--delay=0", "--buckets=1"]
        return self("crawl", "-o", store, *quick, *words, status=status).err

    def status(self, store):
        return json.loads(self("status", store, "--json").out)


class Clock:
    hours = 0
    """How far `time.time` is ahead."""

    def time(self):
        return time.time()

    def sleep(self, seconds):
        self.hours += seconds / HOUR


@pytest.fixture
def command(capsys):
    return Command(capsys)


@pytest.fixture
def clock(monkeypatch):
    """The driver's waits between rounds only move it on."""
    clock, true_time = Clock(), time.time
    monkeypatch.setattr(time, "time", lambda: true_time() + clock.hours * HOUR)
    monkeypatch.setattr("mrcrawl.driver.run.time", clock)
    return clock
