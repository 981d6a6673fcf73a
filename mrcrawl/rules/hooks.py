"""Users' Python functions, called at named points of a crawl."""

import difflib
import inspect
import json
import sys
import tokenize
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any, Final

from mrcrawl.base.errors import UsageError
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
    def __init__(self, modules: Iterable[ModuleType] = ()) -> None:
        self._functions: dict[str, list[tuple[str, Callable[[Any], Any]]]] = {}
        for module in modules:
            for point in POINTS:
                if function := getattr(module, point, None):
                    self._functions.setdefault(point, []).append((str(module.__file__), function))

    def __contains__(self, point: str) -> bool:
        return point in self._functions

    def call(self, point: str, subject: Any) -> None:
        """Call each file's hook in turn."""
        for file, function in self._functions.get(point, ()):
            _guarded(point, file, function, subject)

    def refusal(self, link: FoundLink) -> str | None:
        try:
            for file, function in self._functions.get("accept_link", ()):
                if not _guarded("accept_link", file, function, link):
                    return f"refused by the hook accept_link in {file}"
        except HookError as error:
            return str(error)
        return None


def _guarded(point: str, file: str, function: Callable[[Any], Any], subject: Any) -> Any:
    try:
        return function(subject)
    except (Exception, SystemExit) as error:
        raise HookError(f"the hook {point} {_blame(error, file)}") from error


def _blame(error: BaseException, file: str) -> str:
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
    place = f"{file}, line {lines[-1]}" if lines else file
    text = " ".join(f"in {place} raised {type(error).__name__}: {error}".split())
    return text.encode(errors="replace").decode()[:300]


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
def load(packed: bytes) -> Hooks:
    return Hooks(_module(number, *source) for number, source in enumerate(json.loads(packed)))


def _module(number: int, file: str, source: str) -> ModuleType:
    module = sys.modules[f"mrcrawl_hooks_{number}"] = ModuleType(f"mrcrawl_hooks_{number}")
    module.__file__ = file
    try:
        exec(compile(source, file, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise UsageError(f"hooks: the code {_blame(error, file)}") from None
    functions = {name: f for name, f in vars(module).items() if inspect.isfunction(f)}
    for name, function in functions.items():
        if name in POINTS:
            try:
                inspect.signature(function).bind(None)
            except TypeError:
                raise UsageError(f"hooks: {name} in {file} must take one argument.") from None
        elif name[0] != "_" and (near := difflib.get_close_matches(name, POINTS, 1, 0.85)):
            raise UsageError(f"hooks: {file} has a function {name}. Did you mean {near[0]}?")
    if not any(hasattr(module, point) for point in POINTS):
        raise UsageError(f"hooks: {file} has none of the functions {', '.join(POINTS)}.")
    return module
