"""Time a command, follow its memory, and print figures beside their targets."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

MRCRAWL = [sys.executable, "-m", "mrcrawl"]
GIB = 1024


class Figure(NamedTuple):
    what: str
    value: str
    target: str = ""
    met: bool = True


def print_table(figures):
    """Print a Markdown row for each benchmark's name and figure. Return whether all are met."""
    print("| Benchmark | Work | Result | Target |\n|---|---|---|---|", flush=True)
    met = True
    for name, figure in figures:
        target = figure.target + ("" if figure.met else ": **missed**")
        print(f"| `{name}` | {figure.what} | {figure.value} | {target} |", flush=True)
        met &= figure.met
    return met


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    """Workers that nobody waits for count as last sampled, so it may be a little low."""
    mib: int
    """The peak of all its processes together, with shared pages counted once."""
    largest_mib: int
    """The peak of its largest process."""

    def __str__(self):
        digits = 1 + (self.seconds < 2)
        return f"{self.seconds:.{digits}f} s, {self.cpu_seconds:.1f} CPU s, {self.mib:,} MiB"


def kib_in(path, name):
    return int(Path(path).read_text().split(f"\n{name}:")[1].split()[0])


class Measured:
    """A running command, whose memory is sampled until `wait` returns."""

    def __init__(self, words, **popen):
        self._started, self._ended = time.monotonic(), threading.Event()
        self._total_kib = self._largest_kib = 0
        self._cpu_by_pid = {}
        self.process = subprocess.Popen(list(map(str, words)), **popen)
        threading.Thread(target=self._sample, daemon=True).start()

    def _sample(self):
        # Sampling takes CPU from the command, so it slows to once a second.
        while not self._ended.wait(min(1, 0.03 + (time.monotonic() - self._started) / 10)):
            total = 0
            with suppress(psutil.NoSuchProcess):
                parent = psutil.Process(self.process.pid)
                for member in [parent, *parent.children(recursive=True)]:
                    with suppress(OSError, IndexError, psutil.NoSuchProcess):
                        self._cpu_by_pid[member.pid] = sum(member.cpu_times()[:2])
                        total += kib_in(f"/proc/{member.pid}/smaps_rollup", "Pss")
                        peak = kib_in(f"/proc/{member.pid}/status", "VmHWM")
                        self._largest_kib = max(self._largest_kib, peak)
            self._total_kib = max(self._total_kib, total)

    def wait(self):
        _, status, usage = os.wait4(self.process.pid, 0)
        seconds = time.monotonic() - self._started
        self._ended.set()
        self.process.returncode = os.waitstatus_to_exitcode(status)
        cpu = max(usage.ru_utime + usage.ru_stime, sum(self._cpu_by_pid.copy().values()))
        return Usage(seconds, cpu, self._total_kib // 1024, self._largest_kib // 1024)


def timed(words, *, may_fail=False, stdout=subprocess.DEVNULL, **popen):
    """Run a command to its end. If it fails, so does the benchmark."""
    with tempfile.TemporaryFile() as errors:
        command = Measured(words, stdout=stdout, stderr=errors, **popen)
        usage = command.wait()
        if command.process.returncode and not may_fail:
            errors.seek(0)
            sys.exit(f"{shlex.join(command.process.args)} failed:\n{errors.read().decode()}")
    return usage


def mrcrawl(*words, **options):
    return timed([*MRCRAWL, *words], **options)


def on_store(command, store, **options):
    """Time a command as it is typed, in which STORE is the store and OUT an empty folder."""
    with tempfile.TemporaryDirectory(dir=store.parent) as out:
        words = [w.replace("STORE", str(store)).replace("OUT", out) for w in shlex.split(command)]
        return mrcrawl(*words, **options)


def scaled(count, options):
    return max(1, round(count * options.scale))


def fresh(path):
    """The path, without what an earlier run with --keep has left there."""
    shutil.rmtree(path, ignore_errors=True)
    return path
