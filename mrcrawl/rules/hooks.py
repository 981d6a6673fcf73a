"""Users' Python functions, called at named points of a crawl."""

import json
import threading
import tokenize
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Final

from mrcrawl.base.errors import CrawlError, UsageError
from mrcrawl.rules.hook_process import HookProcess
from mrcrawl.urls.links import Link

POINTS: Final = ("accept_link", "before_request", "after_response", "after_parse", "after_round")


@dataclass(frozen=True, slots=True)
class FoundLink:
    url: str
    anchor: str
    parent: str | None
    depth: int


@dataclass(slots=True)
class OutgoingRequest:
    url: str
    method: str
    headers: dict[str, str]
    body: bytes | None


@dataclass(slots=True)
class IncomingResponse:
    url: str
    status: int
    headers: dict[str, str]
    body: bytes


@dataclass(slots=True)
class ParsedPage:
    url: str
    format: str
    body: bytes
    title: str
    text: str
    main_text: str
    fields: dict[str, Any]
    links: list[Link | str]


class HookError(Exception):
    """Its message names the hook, and goes into the row that it has cost."""


class Hooks:
    """The hooks of some files, each given by its name and source.

    One that raises costs a row. One that hangs, or ends its process, stops the run with a
    CrawlError: it would cost every URL the time limit, and no verdict of ours would be right.
    """

    def __init__(self, sources: Sequence[tuple[str, str]] = (), seconds: float = 0.0) -> None:
        self._sources, self._seconds = sources, seconds
        self._files: dict[str, list[int]] = {}
        self._lock = threading.RLock()
        self._process: HookProcess | None = None
        self._failure: str | None = None
        self._under_way: dict[int, str] = {}
        """The hook that each thread is waiting for."""
        if sources:
            self._running()

    def __contains__(self, point: str) -> bool:
        return point in self._files

    def call(self, point: str, subject: Any) -> None:
        """Call each file's hook in turn."""
        for number in self._files.get(point, ()):
            for name, value in self._ask(self._running(), number, point, subject).items():
                setattr(subject, name, value)

    def refusal(self, link: FoundLink) -> str | None:
        try:
            for number in self._files.get("accept_link", ()):
                if not self._ask(self._running(), number, "accept_link", link):
                    return f"refused by the hook accept_link in {self._sources[number][0]}"
        except HookError as error:
            return str(error)
        return None

    def close(self) -> None:
        """End their process. The next call starts another."""
        with self._lock:
            if self._process:
                self._stop()
            self._process = self._failure = None

    def _running(self) -> HookProcess:
        with self._lock:
            if self._process is None:
                self._process = process = HookProcess(self._seconds)
                self._stop = weakref.finalize(self, process.stop)
                files: dict[str, list[int]] = {}
                try:
                    for number, (_, source) in enumerate(self._sources):
                        for point in self._ask(process, number, None, source):
                            files.setdefault(point, []).append(number)
                except (HookError, CrawlError) as error:
                    self.close()
                    raise UsageError(f"hooks: {error}") from None
                self._files = files
            return self._process

    def _ask(self, process: HookProcess, number: int, point: str | None, subject: Any) -> Any:
        """Call a file's hook, or with no `point` load the file."""
        file, thread = self._sources[number][0], threading.get_ident()
        name = self._under_way[thread] = f"hook {point} in {file}" if point else f"code in {file}"
        try:
            answer = process.ask(number, file, point, subject)
        except (TimeoutError, ConnectionError) as error:
            with self._lock:
                if process is self._process:
                    self._failure = self._failure or self._describe(name, subject, error)
            process.stop(grace=0)
            raise CrawlError(self._failure or "The hooks have been stopped.") from None
        finally:
            del self._under_way[thread]
        if isinstance(answer, HookError):
            raise answer
        return answer

    def _describe(self, name: str, subject: Any, error: OSError) -> str:
        limit = f"ran past the time limit of {self._seconds:g} s (hook_timeout)"
        what = limit if isinstance(error, TimeoutError) else "ended its process"
        place = f" on {subject.url[:200]}" if hasattr(subject, "url") else ""
        # One hook that holds the interpreter holds up the others.
        others = sorted(set(self._under_way.copy().values()) - {name})
        also = "".join(f" The {other} was running too." for other in others)
        return f"The {name} {what}{place}.{also} Mend it, and run the command again."


def pack(paths: Iterable[Path]) -> bytes:
    """Read the files, for tasks on any machine to load."""
    sources = []
    for path in paths:
        try:
            with tokenize.open(path) as file:
                sources.append((path.name, file.read()))
        except OSError as error:
            raise UsageError(f"hooks: cannot read {path}: {error.strerror}.") from None
        except (SyntaxError, UnicodeError):
            raise UsageError(f"hooks: {path} is not in UTF-8; save it so.") from None
    return json.dumps(sources).encode()


@lru_cache(maxsize=4)
def load(packed: bytes, seconds: float) -> Hooks:
    """`seconds` is the time limit for loading a file, and for each call."""
    return Hooks(json.loads(packed), seconds)
