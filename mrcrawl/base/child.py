"""A Python child process that exchanges objects with its parent and dies with it.

Unlike multiprocessing, it never imports the caller's main script, which so needs no
`__main__` guard, and it leaves no helper process or semaphore behind after `kill -9`.
"""

import fcntl
import os
import pkgutil
import select
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe


class Child:
    """Runs `module:function(connection)` in a new interpreter."""

    def __init__(self, target: str, environment: Mapping[str, str] | None = None) -> None:
        self.connection, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, target, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env={
                    **os.environ,
                    "PYTHONPATH": os.pathsep.join(_import_path()),
                    **(environment or {}),
                },
            )

    def stop(self, grace: float = 0.0) -> int:
        """End the child, and return its exit status (minus the signal, if one killed it).

        It has `grace` seconds to end by itself.
        """
        if grace:
            self.connection.close()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(grace)
        self.process.kill()
        self.process.wait()
        assert self.process.stdin is not None
        self.process.stdin.close()
        self.connection.close()
        return self.process.returncode


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _import_path() -> list[str]:
    """The folders of PYTHONPATH as they were meant at start-up, before any change of directory."""
    return [folder for folder in sys.path if folder in _PYTHONPATH]


_PYTHONPATH = {
    os.path.abspath(folder)  # noqa: PTH100 (as the interpreter does, leaving links alone)
    for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep)
    if folder
}


def die_with_parent() -> None:
    """Have the kernel send SIGIO when the parent's end of standard input closes.

    On Linux that signal ends the process even while it is stuck in C code.
    """
    if sys.platform != "linux":
        signal.signal(signal.SIGIO, lambda *_: os._exit(1))
    fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(0, fcntl.F_SETFL, fcntl.fcntl(0, fcntl.F_GETFL) | os.O_ASYNC)
    if select.select([0], [], [], 0)[0]:  # It has closed already.
        os._exit(1)


if __name__ == "__main__":
    # A terminal and `timeout` signal the whole process group; the parent decides how to stop.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    die_with_parent()
    try:
        pkgutil.resolve_name(sys.argv[1])(Connection(int(sys.argv[2])))
    except (EOFError, ConnectionError):
        sys.exit(0)
