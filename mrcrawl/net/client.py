"""One HTTP request and its whole response, within a time and a size."""

import hashlib
import socket
import ssl
import threading
import time
from base64 import b32encode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from tempfile import SpooledTemporaryFile
from typing import IO, Final, NamedTuple

import requests
from urllib3.util.request import ACCEPT_ENCODING

from mrcrawl.net import failures, machine, network
from mrcrawl.net.access import Access
from mrcrawl.net.cookies import Jar
from mrcrawl.net.framing import HeadTooLongError, Reply
from mrcrawl.net.transport import AbortedError, Adapter, Exchange, current
from mrcrawl.urls.normalize import origin_of, target_of

_MEMORY_BYTES: Final = 256 * 2**10
"""A longer body waits in a temporary file, so that hundreds at once take little memory."""
_ERROR_PAGE_BYTES: Final = 256 * 2**10
_ACCEPT: Final = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"


class Request(NamedTuple):
    url: str
    headers: Mapping[str, str]
    method: str = "GET"
    body: bytes | None = None
    secret: Mapping[str, str] = {}
    """Further headers, which stay out of the WARC."""
    exposed: bool = False
    """It goes without TLS to a host that was seeded with it, so the host's secrets stay behind."""


@dataclass(slots=True)
class Response:
    request: Request
    """With every header that was sent, except those that hold secrets."""
    status: int
    headers: Mapping[str, str]
    """By name in lower case; as Latin-1, which keeps each byte."""
    head: list[bytes]
    body: IO[bytes]
    """Without its chunking, but still under its Content-Encoding."""
    size: int
    digest: str
    truncated: bool
    address: str | None

    @property
    def private(self) -> bool:
        return self.address is not None and network.is_private(self.address)


class FetchError(Exception):
    """A request got no whole response."""

    def __init__(self, reason: str, *, permanent: bool = False, answered: bool = False) -> None:
        super().__init__(reason)
        self.permanent, self.answered = permanent, answered


class FetchTimeoutError(FetchError):
    pass


class OwnError(Exception):
    """A request failed on our side, so it says nothing of the URL or its site."""


class Client:
    """Talks to one host, one request at a time."""

    def __init__(self, host: str, access: Access, jar: Jar, abort: threading.Event) -> None:
        self._host, self._access, self.jar, self._abort = host, access, jar, abort
        self._adapter = Adapter(partial(access.tls, host))
        self._proxies: dict[str, str | None] = {}
        self.cookies_changed = False

    def close(self) -> None:
        self._adapter.close()

    def fetch(
        self, request: Request, timeout: float, max_bytes: int, private_allowed: bool
    ) -> Response:
        """Raise FetchError, OwnError, RefusedAddressError or AbortedError for no response."""
        origin = origin_of(request.url)
        if origin not in self._proxies:
            self._proxies[origin] = self._access.proxy(origin)
        proxy = self._proxies[origin]
        forwarded = bool(proxy) and origin.startswith("http:")
        target = request.url if forwarded else target_of(request.url)
        deadline = time.monotonic() + timeout
        exchange = Exchange(target, deadline, private_allowed, bool(proxy), self._abort)
        current.exchange = exchange
        request, prepared = self._prepare(request, origin)
        reply = None
        try:
            if proxy:
                self._guard_proxied(exchange)
            reply = self._adapter.ask(prepared, origin, proxy)
            if forwarded and reply.status == 407:
                raise OwnError(failures.PROXY_LOGIN)
            if "set-cookie" in reply.headers:
                self.jar.receive(request.url, reply.values["set-cookie"])
                self.cookies_changed = True
            limit = max_bytes if reply.status < 300 else _ERROR_PAGE_BYTES
            return _receive(request, reply, exchange.address, limit)
        except (AbortedError, OwnError, network.RefusedAddressError):
            raise
        except Exception as error:  # Whatever an odd answer makes the libraries raise.
            self.close()
            raise _explain(error, exchange, timeout, answered=bool(reply)) from None
        finally:
            if not (reply and reply.reusable):
                self._adapter.hang_up()

    def _prepare(self, request: Request, origin: str) -> tuple[Request, requests.PreparedRequest]:
        headers = {
            "Host": origin.partition("//")[2],
            "User-Agent": self._access.user_agent,
            "Accept": _ACCEPT,
            "Accept-Encoding": ACCEPT_ENCODING,
            **request.headers,
        }
        if request.body is not None or request.method in ("POST", "PUT", "PATCH"):
            headers["Content-Length"] = str(len(request.body or b""))
        prepared = requests.PreparedRequest()
        prepared.method, prepared.url, prepared.body = request.method, request.url, request.body
        prepared.headers = headers  # type: ignore[assignment]
        # A client serves one host, so what is added here can follow no redirect to another.
        named = {**self._access.headers(self._host, request.exposed), **request.secret}
        if named or self.jar.cookies:
            prepared.headers = requests.structures.CaseInsensitiveDict(headers | named)
            replaced = {name.lower() for name in named}
            headers = {k: v for k, v in headers.items() if k.lower() not in replaced}
            if cookie := self.jar.header(request.url, str(prepared.headers.get("Cookie", ""))):
                prepared.headers["Cookie"] = cookie
        return request._replace(headers=headers), prepared

    def _guard_proxied(self, exchange: Exchange) -> None:
        """The proxy connects, so judge what it is likely to find. Only it may know the name."""
        with suppress(socket.gaierror, TimeoutError):
            addresses = network.addresses_of(self._host, min(exchange.left() / 2, 2.0))
            for address in addresses:
                network.allowed([address], exchange.private_allowed)
            exchange.address = addresses[0]


def digest_label(sha1: bytes) -> str:
    """A digest as WARC files and the tables spell it."""
    return f"sha1:{b32encode(sha1).decode()}"


def _receive(request: Request, reply: Reply, address: str | None, limit: int) -> Response:
    is_short = reply.length is not None and reply.length <= _MEMORY_BYTES
    body: IO[bytes] = BytesIO() if is_short else SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115
    digest, size, truncated = hashlib.sha1(usedforsecurity=False), 0, False
    try:
        for data in reply.pieces():
            if truncated := size + len(data) > limit:
                data = data[: limit - size]
            _keep(body, data)
            digest.update(data)
            size += len(data)
            if truncated:
                break
    except BaseException:
        body.close()
        raise
    body.seek(0)
    label = digest_label(digest.digest())
    return Response(
        request, reply.status, reply.headers, reply.head, body, size, label, truncated, address
    )


def _keep(body: IO[bytes], data: bytes) -> None:
    try:
        body.write(data)
        body.flush()
    except OSError as error:
        # With no file to spare, tempfile says that it finds no folder.
        machine.require_spare_files()
        raise OwnError(
            f"cannot write a temporary file: {error.strerror}. Make room, or set TMPDIR."
        ) from None


def _explain(error: Exception, exchange: Exchange, timeout: float, answered: bool) -> Exception:
    """Turn what the libraries have raised into an OwnError or a FetchError."""
    cause = failures.root_cause(error)
    if own := failures.own_reason(cause):
        return OwnError(own)
    reason = failures.reason_of(cause, timeout)
    if exchange.proxied and exchange.connecting:
        return OwnError(
            f"cannot reach the proxy: {reason}. Check `proxy`, or http_proxy and https_proxy."
        )
    if failures.is_timeout(cause):
        return FetchTimeoutError(reason, answered=answered)
    too_long = isinstance(cause, HeadTooLongError)
    permanent = too_long or isinstance(cause, ssl.SSLCertVerificationError)
    return FetchError(reason, permanent=permanent, answered=answered or too_long)
