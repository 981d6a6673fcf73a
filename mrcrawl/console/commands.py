"""The console's actions. Each is the command that a user would type, in a process of its own."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from typing import Final, NamedTuple

_ARGUMENTS: Final = {
    "crawl": ["--output"],
    # Seeds go to standard input, where nothing is taken for a flag or the name of a file.
    "inject": ["-", "--output"],
    "pause": [],
    "index": [],
}
_NEWS_SECONDS: Final = 30
_TAIL_BYTES: Final = 2000


class Outcome(NamedTuple):
    name: str
    failed: bool
    output: str
    ended_at: float


class Commands:
    def __init__(self, store: str) -> None:
        """`store` is an absolute path or a URI."""
        self._store = store
        self._lock = threading.Lock()
        self._running: dict[subprocess.Popen[bytes], str] = {}
        self._last: Outcome | None = None

    def start(self, name: str, typed: str = "", patience: float = 0.0) -> None:
        """Start a command, and wait for so many seconds at most."""
        words = [sys.executable, "-P", "-m", "mrcrawl", name, *_ARGUMENTS[name], self._store]
        with self._lock, tempfile.TemporaryFile() as given:
            if not typed and name in self._running.values():
                return
            given.write(typed.encode("utf-8-sig", errors="replace"))
            given.seek(0)
            # In a session of its own, so that Ctrl-C reaches it once, through `close`.
            process = subprocess.Popen(
                words,
                stdin=given,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                env={**os.environ, "PYTHONIOENCODING": "utf-8"},
                start_new_session=True,
            )
            self._running[process], self._last = name, None
        follower = threading.Thread(target=self._follow, args=(process, name), daemon=True)
        follower.start()
        follower.join(patience)

    def _follow(self, process: subprocess.Popen[bytes], name: str) -> None:
        tail: list[bytes] = []
        with process:
            for line in process.stderr or ():
                tail = [*tail[-7:], line[:_TAIL_BYTES]]
        output = b"".join(tail).decode(errors="replace").strip()
        output = output.replace("standard input, line", "Line").replace(" found in -.", " found.")
        with self._lock:
            del self._running[process]
            if process.returncode or name == "inject":
                self._last = Outcome(name, process.returncode != 0, output, time.time())

    def running(self) -> set[str]:
        with self._lock:
            return set(self._running.values())

    def news(self) -> Outcome | None:
        """A job's failure stays until the next command, since nobody may be watching."""
        last = self._last
        if last and last.name == "inject" and time.time() > last.ended_at + _NEWS_SECONDS:
            return None
        return last

    def close(self) -> None:
        """Have a crawl commit its round and end, and let seeds reach the store."""
        with self._lock:
            running = dict(self._running)
        for process, name in running.items():
            if name in ("crawl", "index"):
                process.terminate()
        with suppress(KeyboardInterrupt):
            for process in running:
                process.wait()
        for process in running:
            process.kill()
