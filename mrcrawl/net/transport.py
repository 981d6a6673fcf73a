"""requests' adapter, with connections that keep a deadline, the guard and the exact target."""

import http.client
import io
import socket
import ssl
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partialmethod
from typing import Any, Final

from requests import PreparedRequest
from requests.adapters import HTTPAdapter
from urllib3 import HTTPConnectionPool, HTTPResponse, HTTPSConnectionPool, PoolManager
from urllib3.connection import HTTPConnection, HTTPSConnection

from mrcrawl.net import network
from mrcrawl.net.framing import PIECE_BYTES, Reply, request_head
from mrcrawl.urls.normalize import origin_of

_POLL_SECONDS: Final = 0.25
_CLOSED: Final = (ConnectionError, ssl.SSLError)


class AbortedError(Exception):
    """The download was told to stop."""


class StaleConnectionError(Exception):
    """The server has closed a kept connection, and has not answered the request on it."""


@dataclass(slots=True)
class Exchange:
    """The request that a thread is making, as its connection needs to know it."""

    target: str
    deadline: float
    private_allowed: bool
    proxied: bool
    abort: threading.Event
    address: str | None = None
    connection: HTTPConnection | None = None
    connecting: bool = False
    """The first hop, which is the proxy if there is one, has not been reached yet."""

    reused: bool = True
    """It goes over a connection that was kept from an earlier request."""

    @property
    def may_lead_to_private(self) -> bool:
        """Whether a request that follows from this one may go to a private address."""
        return self.private_allowed and bool(self.address and network.is_private(self.address))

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

    def makefile(self, _: str = "rb") -> io.BufferedReader:
        return io.BufferedReader(self, PIECE_BYTES)


class _TunnelReply(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(_TimedReader(sock), *args, **kwargs)  # type: ignore[arg-type]


class _Connection(HTTPConnection):
    response_class = _TunnelReply
    address: str | None = None

    def _new_conn(self) -> socket.socket:
        exchange = current.exchange
        exchange.connecting, exchange.reused = True, False
        addresses = network.addresses_of(self._dns_host, exchange.left())
        if not exchange.proxied:
            addresses = network.allowed(addresses, exchange.private_allowed)
        sock, self.address = network.connect_first(addresses, self.port, exchange.left)
        network.prefer(self._dns_host, self.address)
        if not exchange.proxied:
            exchange.address = self.address
        try:
            sock.settimeout(exchange.left())
        except BaseException:
            sock.close()
            raise
        return sock

    def request(
        self, method: str, url: str, body: Any = None, headers: Any = None, *_: Any, **__: Any
    ) -> None:
        exchange = current.exchange
        exchange.connection = self
        # urllib3 escapes a target in its own way, which can change what is asked for.
        head = request_head(method, exchange.target, headers)
        if self.sock is None:
            self.connect()
        exchange.connecting = False
        if self.address and not exchange.proxied:
            exchange.address = network.allowed([self.address], exchange.private_allowed)[0]
        self.sock.settimeout(exchange.left())
        try:
            self.sock.sendall(head + (body or b""))
        except _CLOSED:
            if exchange.reused:
                raise StaleConnectionError from None
            raise

    def getresponse(self) -> Any:
        """An empty one for the pool: `Adapter.ask` reads the real one."""
        return HTTPResponse()


class _TlsConnection(_Connection, HTTPSConnection):
    def _tunnel(self) -> None:
        current.exchange.connecting = False
        super()._tunnel()
        self.sock.settimeout(current.exchange.left())


class _Pool(HTTPConnectionPool):
    ConnectionCls = _Connection
    # A client reads each body before its next request, so the pool need not wait for that.
    urlopen = partialmethod(HTTPConnectionPool.urlopen, release_conn=True)


class _TlsPool(_Pool, HTTPSConnectionPool):
    ConnectionCls = _TlsConnection


def _is_closed(file: io.BufferedReader) -> bool:
    """Wait for the first byte of an answer, and return whether none is to come."""
    try:
        return not file.peek(1)
    except _CLOSED:
        return True


class Adapter(HTTPAdapter):
    """One host's connections."""

    def __init__(self, tls: Callable[[], ssl.SSLContext]) -> None:
        super().__init__(pool_connections=2, pool_maxsize=1)
        self._tls = tls
        self._pools: dict[str, HTTPConnectionPool] = {}
        self._last: HTTPConnection | None = None

    def ask(self, request: PreparedRequest, origin: str, proxy: str | None) -> Reply:
        """Unless the reply turns out `reusable`, the caller must `hang_up`."""
        exchange, method = current.exchange, str(request.method)
        if not proxy and origin in self._pools and self._last and self._last.is_connected:
            # The way through the pool costs a sixth of a download, and would find the same one.
            self._last.request(method, "/", request.body, request.headers)
        else:
            proxies = {"all": proxy} if proxy else None
            self.send(request, stream=True, timeout=exchange.left(), proxies=proxies)
            self._last = exchange.connection
        assert self._last
        file = _TimedReader(self._last.sock).makefile()
        if exchange.reused and _is_closed(file):
            raise StaleConnectionError
        reply = Reply(file, method)
        # Some servers say this as they close a connection that has been idle.
        if exchange.reused and reply.status == 408:
            raise StaleConnectionError
        return reply

    def hang_up(self) -> None:
        if self._last:
            self._last.close()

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

    def request_url(self, request: PreparedRequest, proxies: Any) -> str:
        """Its scheme tells urllib3 how to use a proxy. What is sent is `Exchange.target`."""
        return f"{origin_of(str(request.url))}/"

    def build_response(self, req: PreparedRequest, resp: Any) -> Any:
        return resp

    def close(self) -> None:
        self._last = None
        while self._pools:
            self._pools.popitem()[1].close()
        super().close()
