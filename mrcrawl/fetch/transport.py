"""requests' adapter, with connections that keep a deadline, the guard and the exact target."""

import http.client
import io
import re
import socket
import ssl
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import IO, Any, Final

from requests import PreparedRequest
from requests.adapters import HTTPAdapter
from urllib3 import HTTPConnectionPool, HTTPSConnectionPool, PoolManager
from urllib3.connection import HTTPConnection, HTTPSConnection

from mrcrawl.fetch import network
from mrcrawl.urls.normalize import origin_of

MAX_HEAD_BYTES: Final = 256 * 2**10
_POLL_SECONDS: Final = 0.25
_HEADER_LINE: Final = re.compile(rb"([\w!#$%&'*+.^`|~-]+)[ \t]*:")
_STATUS_LINE: Final = re.compile(rb"HTTP/\d(?:\.\d)? +[1-9]\d\d(?!\S)")
_FOLD: Final = re.compile(rb"\r?\n[ \t]+")


class AbortedError(Exception):
    """The download was told to stop."""


class HeadTooLongError(Exception):
    pass


@dataclass(slots=True)
class Exchange:
    """The request that a thread is making, as its connection needs to know it."""

    target: str
    deadline: float
    private_allowed: bool
    proxied: bool
    abort: threading.Event
    address: str | None = None
    head: list[bytes] = field(default_factory=list)
    """The status line and header lines, as they came."""

    def left(self) -> float:
        if self.abort.is_set():
            raise AbortedError
        if (seconds := self.deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return seconds


class _Current(threading.local):
    exchange: Exchange


current: Final = _Current()


class _TimedReader(io.RawIOBase):
    """A socket's timeout bounds one read; this bounds them all together."""

    def __init__(self, sock: socket.socket) -> None:
        self._sock, self._exchange = sock, current.exchange
        # Keeps the socket open when http.client closes it ahead of the body.
        self._file = sock.makefile("rb", buffering=0)
        sock.settimeout(_POLL_SECONDS)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            self._exchange.left()
            try:
                return self._sock.recv_into(buffer)
            except TimeoutError:
                continue

    def close(self) -> None:
        self._file.close()
        super().close()


def _read_head(file: IO[bytes]) -> list[bytes]:
    """The lines of the final response's head, less those that a browser would pass over."""
    head: list[bytes] = []
    size = 0
    while line := file.readline(MAX_HEAD_BYTES):
        if (size := size + len(line)) >= MAX_HEAD_BYTES:
            raise HeadTooLongError
        if not head:
            if line.strip() and not _STATUS_LINE.match(line):
                raise http.client.BadStatusLine("")
            head += [line] if line.strip() else []
        elif match := _HEADER_LINE.match(line):
            head.append(match[1] + line[match.end() - 1 :])
        elif line.strip(b"\r\n"):
            head += [line] if line[0] in b" \t" and len(head) > 1 else []
        elif head[0].split()[1].startswith(b"1"):  # Such as 103 Early Hints.
            head = []
        else:
            return [*head, line]
    raise http.client.IncompleteRead(b"") if head else http.client.RemoteDisconnected("")


class _Response(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        self._sock = sock
        super().__init__(self, *args, **kwargs)  # type: ignore[arg-type]

    def makefile(self, _: str) -> io.BufferedReader:
        return io.BufferedReader(_TimedReader(self._sock), 2**16)

    def begin(self) -> None:
        """http.client's own keeps no lines for the WARC, and stops at a bad one or the 101st."""
        head = current.exchange.head = _read_head(self.fp)
        version, status, *_ = head[0].split()
        self.code = self.status = int(status)
        self.reason, self.version = "", 11 if version == b"HTTP/1.1" else 10
        self.headers = self.msg = headers = http.client.HTTPMessage()
        for line in _FOLD.sub(b" ", b"".join(head[1:-1])).decode("latin-1").split("\n")[:-1]:
            name, _, value = line.partition(":")
            headers.set_raw(name, value.strip(" \t\r"))
        self.chunked = headers.get("Transfer-Encoding", "").lower().endswith("chunked")
        self.chunk_left = self.length = None
        if self.status in (204, 304) or self._method == "HEAD":  # type: ignore[attr-defined]
            self.chunked, self.length = False, 0
        elif not self.chunked and (length := headers.get("Content-Length", "")).isdecimal():
            self.length = int(length[:30])
        unbounded = self.length is None and not self.chunked
        self.will_close = unbounded or self._check_close()  # type: ignore[attr-defined]

    def _read_next_chunk_size(self) -> int:
        """http.client takes a negative size, and then fails or reads without a limit."""
        size: int = super()._read_next_chunk_size()  # type: ignore[misc]
        if size < 0:
            raise http.client.HTTPException("a chunk has a negative size")
        return size


class _Connection(HTTPConnection):
    response_class = _Response
    address: str | None = None

    def _new_conn(self) -> socket.socket:
        exchange = current.exchange
        addresses = network.addresses_of(self._dns_host, exchange.left())
        if not exchange.proxied:
            addresses = network.allowed(addresses, exchange.private_allowed)
        sock, self.address = network.connect_first(addresses, self.port, exchange.deadline)
        try:
            sock.settimeout(exchange.left())
        except BaseException:
            sock.close()
            raise
        return sock

    def request(self, method: str, url: str, *args: Any, **kwargs: Any) -> None:
        exchange = current.exchange
        exchange.left()
        if self.sock is not None and self.address and not exchange.proxied:
            network.allowed([self.address], exchange.private_allowed)
        # urllib3 escapes a target in its own way, which can change what is asked for.
        super().request(method, exchange.target, *args, **kwargs)
        if not exchange.proxied:
            exchange.address = self.address


class _TlsConnection(_Connection, HTTPSConnection):
    def _tunnel(self) -> None:
        super()._tunnel()
        self.sock.settimeout(current.exchange.left())


class _Pool(HTTPConnectionPool):
    ConnectionCls = _Connection


class _TlsPool(HTTPSConnectionPool):
    ConnectionCls = _TlsConnection


class Adapter(HTTPAdapter):
    """One host's connections. `send` returns urllib3's response, with the body still unread."""

    def __init__(self, tls: Callable[[], ssl.SSLContext]) -> None:
        super().__init__(pool_connections=2, pool_maxsize=1)
        self._tls = tls
        self._pools: dict[str, HTTPConnectionPool] = {}

    def get_connection_with_tls_context(
        self, request: PreparedRequest, verify: Any, proxies: Any = None, cert: Any = None
    ) -> HTTPConnectionPool:
        origin = origin_of(str(request.url))
        if origin not in self._pools:
            self.close()
            manager: PoolManager = (
                self.proxy_manager_for(proxies["all"]) if proxies else self.poolmanager
            )
            manager.pool_classes_by_scheme = {"http": _Pool, "https": _TlsPool}
            tls = {"ssl_context": self._tls()} if origin.startswith("https") else {}
            self._pools[origin] = manager.connection_from_url(origin, pool_kwargs=tls)
        return self._pools[origin]

    def cert_verify(self, *_: Any, **__: Any) -> None:
        """The TLS context does the verifying."""

    def request_url(self, *_: Any, **__: Any) -> str:
        """The connection sends `Exchange.target` in place of this."""
        return "/"

    def build_response(self, req: PreparedRequest, resp: Any) -> Any:
        return resp

    def close(self) -> None:
        while self._pools:
            self._pools.popitem()[1].close()
        super().close()
