"""Loads and calls hooks, inside the child that `mrcrawl.rules.hook_process` starts."""

import difflib
import inspect
import io
import pickle
import socket
import sys
import threading
import traceback
from collections.abc import Iterator, Mapping, MappingView
from contextlib import suppress
from dataclasses import fields
from multiprocessing.connection import Connection
from types import ModuleType
from typing import Any, cast

from mrcrawl.rules.hook_process import Channel
from mrcrawl.rules.hooks import POINTS, HookError
from mrcrawl.urls.links import Link


class _Printed(io.RawIOBase):
    """Standard output, which the caller prints: in a task it must stay out of the shuffle."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._pieces.append(bytes(data))
        return len(data)

    def take(self) -> str:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces).decode(errors="replace")


class _PlainPickler(pickle.Pickler):
    """The caller cannot import a hook's own classes, so their objects become plain values."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type) and value in (Link, HookError, dict, list, int, str):
            return NotImplemented
        if isinstance(value, Link):
            return Link, tuple(value)
        if isinstance(value, HookError):
            return HookError, (str(value),)
        if isinstance(value, Mapping):
            return dict, (list(value.items()),)
        if isinstance(value, list | Iterator | MappingView):
            return list, (list(cast(Any, value)),)
        if isinstance(value, int):
            return int, (int(value),)
        return str, (str(value).encode(errors="replace").decode(),)


def serve(connection: Connection) -> None:
    sys.path[:] = connection.recv()
    printed = _Printed()
    sys.stdout = io.TextIOWrapper(cast(Any, printed), "utf-8", "replace", write_through=True)
    connection.send(None)
    channels = _channels(connection)

    def accept() -> None:
        for channel in channels:
            threading.Thread(target=_answer, args=(channel, printed), daemon=True).start()

    if first := next(channels, None):
        (acceptor := threading.Thread(target=accept, daemon=True)).start()
        _answer(first, printed)
        acceptor.join()


def _channels(connection: Connection) -> Iterator[Channel]:
    with socket.fromfd(connection.fileno(), socket.AF_UNIX, socket.SOCK_STREAM) as control:
        while handles := socket.recv_fds(control, 1, 1)[1]:
            yield Channel(socket.socket(fileno=handles[0]))


def _answer(channel: Channel, printed: _Printed) -> None:
    with suppress(EOFError, ConnectionError, pickle.UnpicklingError), channel.socket:
        while True:
            number, file, point, subject = channel.receive()
            try:
                answer = _call(number, point, subject) if point else _load(number, file, subject)
                data = _pickled(printed.take(), answer)
            except _WrongFileError as error:
                data = _pickled(printed.take(), HookError(str(error)))
            except BaseException as error:
                what = f"the hook {point}" if point else "the code"
                data = _pickled(printed.take(), HookError(f"{what} {_blame(error, file)}"))
            channel.socket.sendall(data)


def _pickled(*reply: object) -> memoryview:
    data = io.BytesIO()
    _PlainPickler(data, pickle.HIGHEST_PROTOCOL).dump(reply)
    return data.getbuffer()


def _call(number: int, point: str, subject: Any) -> Any:
    """Return the verdict on a link, or else the subject's values as the hook leaves them."""
    result = getattr(sys.modules[f"mrcrawl_hooks_{number}"], point)(subject)
    if point == "accept_link":
        return bool(result)
    changeable = () if point == "after_round" else fields(subject)
    return {field.name: getattr(subject, field.name) for field in changeable}


def _blame(error: BaseException, file: str) -> str:
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
    place = f"{file}, line {lines[-1]}" if lines else file
    text = " ".join(f"in {place} raised {type(error).__name__}: {error}".split())
    return text.encode(errors="replace").decode()[:300]


class _WrongFileError(Exception):
    pass


def _load(number: int, file: str, source: str) -> list[str]:
    """Run a file, and return the points at which it has hooks."""
    module = sys.modules[f"mrcrawl_hooks_{number}"] = ModuleType(f"mrcrawl_hooks_{number}")
    module.__file__ = file
    exec(compile(source, file, "exec"), vars(module))
    functions = {name: f for name, f in vars(module).items() if inspect.isfunction(f)}
    for name, function in functions.items():
        if name in POINTS:
            try:
                inspect.signature(function).bind(None)
            except TypeError:
                raise _WrongFileError(f"{name} in {file} must take one argument.") from None
        elif name[0] != "_" and (near := difflib.get_close_matches(name, POINTS, 1, 0.85)):
            raise _WrongFileError(f"{file} has a function {name}. Did you mean {near[0]}?")
    if not any(hasattr(module, point) for point in POINTS):
        raise _WrongFileError(f"{file} has none of the functions {', '.join(POINTS)}.")
    return [point for point in POINTS if getattr(module, point, None)]
