"""The child process in which hooks run, so that one that hangs can be ended.

A thread cannot be: not while it is blocked, and not while C code such as `re` holds the
interpreter. Each call under way has a socket of its own, and a thread in the child.
"""

import pickle
import socket
import sys
import threading
from typing import Any, Final

from mrcrawl.base.child import Child

_MOST_CALLS: Final = 100
"""At once. Further threads wait their turn."""
_START_SECONDS: Final = 120
_FLUSH_SECONDS: Final = 1.5


class Channel:
    """Carries pickles over a socket."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket, self._incoming = connection, connection.makefile("rb")

    def receive(self) -> Any:
        return pickle.load(self._incoming)

    def close(self) -> None:
        self._incoming.close()
        self.socket.close()


class HookProcess:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._child = Child("mrcrawl.rules.hook_server:serve")
        self._turns = threading.Semaphore(_MOST_CALLS)
        self._lock = threading.Lock()
        self._child.connection.send(sys.path)
        if self._child.connection.poll(_START_SECONDS):
            self._child.connection.recv()
        self._first = self._open()
        """The child's main thread serves it, so what a file opens on loading suits lone calls."""
        self._idle = [self._first]

    def ask(self, *request: object) -> Any:
        """Raises TimeoutError at the time limit, and another OSError if the child has ended."""
        with self._turns:
            with self._lock:
                channel = self._idle.pop() if self._idle else self._open()
            try:
                channel.socket.sendall(pickle.dumps(request))
                printed, answer = channel.receive()
            except BaseException as error:
                channel.close()
                if isinstance(error, EOFError | pickle.UnpicklingError):
                    raise ConnectionResetError from None
                raise
            with self._lock:
                self._idle.insert(len(self._idle) if channel is self._first else 0, channel)
        if printed:
            print(printed, end="")
        return answer

    def stop(self, grace: float = _FLUSH_SECONDS) -> None:
        """By default the child gets a moment to write what hooks have left in their buffers."""
        with self._lock:
            while self._idle:
                self._idle.pop().close()
            self._child.stop(grace)

    def _open(self) -> Channel:
        if self._child.connection.closed:
            raise ConnectionResetError
        ours, theirs = socket.socketpair()
        control = socket.fromfd(self._child.connection.fileno(), socket.AF_UNIX, socket.SOCK_STREAM)
        with theirs, control:
            socket.send_fds(control, [b"."], [theirs.fileno()])
        ours.settimeout(self._seconds)
        return Channel(ours)
