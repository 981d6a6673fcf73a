"""One HTTP request and its whole response, within a time and a size."""

import hashlib
import http.client
import socket
import ssl
import threading
import time
from base64 import b32encode
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from tempfile import SpooledTemporaryFile
from typing import IO, Final, NamedTuple

import requests
import urllib3
from requests.cookies import MockRequest, MockResponse, RequestsCookieJar, get_cookie_header
from urllib3.util.request import ACCEPT_ENCODING

from mrcrawl.net import network
from mrcrawl.net.access import Access
from mrcrawl.net.framing import MAX_HEAD_BYTES, HeadTooLongError, Reply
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

    def __init__(
        self, host: str, access: Access, jar: RequestsCookieJar, abort: threading.Event
    ) -> None:
        self._host, self._access, self.jar, self._abort = host, access, jar, abort
        self._adapter = Adapter(partial(access.tls, host))
        self._proxies: dict[str, str | None] = {}
        self.cookies_changed = False

    def close(self) -> None:
        self._adapter.close()

    def fetch(
        self, request: Request, timeout: float, max_bytes: int, private_allowed: bool
    ) -> Response:
        """Raise FetchError, RefusedAddressError or AbortedError if there is no response."""
        origin = origin_of(request.url)
        if origin not in self._proxies:
            self._proxies[origin] = self._access.proxy(origin)
        proxy = self._proxies[origin]
        target = request.url if proxy and origin.startswith("http:") else target_of(request.url)
        deadline = time.monotonic() + timeout
        exchange = Exchange(target, deadline, private_allowed, bool(proxy), self._abort)
        current.exchange = exchange
        request, prepared = self._prepare(request, origin)
        try:
            if proxy:
                self._guard_proxied(exchange)
            reply = self._adapter.ask(prepared, origin, proxy)
            if "set-cookie" in reply.headers:
                headers = MockResponse(urllib3.HTTPHeaderDict(reply.fields))
                self.jar.extract_cookies(headers, MockRequest(prepared))  # type: ignore[arg-type]
                self.cookies_changed = True
        except (AbortedError, network.RefusedAddressError):
            raise
        except Exception as error:  # Whatever an odd answer makes the libraries raise.
            self.close()
            raise _explain(error, timeout, answered=False) from None
        try:
            limit = max_bytes if reply.status < 300 else _ERROR_PAGE_BYTES
            return _receive(request, reply, exchange.address, limit, timeout)
        finally:
            if not reply.reusable:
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
        cookie = get_cookie_header(self.jar, prepared) if len(self.jar) else None
        if named or cookie:
            prepared.headers = requests.structures.CaseInsensitiveDict(headers | named)
            replaced = {name.lower() for name in named}
            headers = {k: v for k, v in headers.items() if k.lower() not in replaced}
        if cookie:
            pairs = f"{cookie}; {prepared.headers.get('Cookie', '')}".split("; ")
            by_name = {pair.partition("=")[0]: pair for pair in pairs if pair}
            prepared.headers["Cookie"] = "; ".join(by_name.values())
        return request._replace(headers=headers), prepared

    def _guard_proxied(self, exchange: Exchange) -> None:
        """The proxy connects, so judge what it is likely to find. Only it may know the name."""
        with suppress(OSError):
            addresses = network.addresses_of(self._host, min(exchange.left() / 2, 2.0))
            for address in addresses:
                network.allowed([address], exchange.private_allowed)
            exchange.address = addresses[0]


def digest_label(sha1: bytes) -> str:
    """A digest as WARC files and the tables spell it."""
    return f"sha1:{b32encode(sha1).decode()}"


def _receive(
    request: Request, reply: Reply, address: str | None, limit: int, timeout: float
) -> Response:
    is_short = reply.length is not None and reply.length <= _MEMORY_BYTES
    body: IO[bytes] = BytesIO() if is_short else SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115
    digest, size, truncated = hashlib.sha1(usedforsecurity=False), 0, False
    try:
        for data in _pieces(reply, timeout):
            if truncated := size + len(data) > limit:
                data = data[: limit - size]
            body.write(data)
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


def _pieces(reply: Reply, timeout: float) -> Iterator[bytes]:
    """The network's errors become a FetchError here, apart from those of our own disk."""
    try:
        yield from reply.pieces()
    except (OSError, http.client.HTTPException) as error:
        raise _explain(error, timeout, answered=True) from None


def _causes(error: BaseException) -> Iterator[BaseException]:
    """An error and those that requests and urllib3 have wrapped in it, outermost first."""
    yield error
    inner = [*error.args, getattr(error, "reason", None), error.__cause__]
    if cause := next((cause for cause in inner if isinstance(cause, BaseException)), None):
        yield from _causes(cause)


def _explain(error: BaseException, timeout: float, answered: bool) -> FetchError:
    causes = list(_causes(error))
    cause, permanent = causes[-1], False
    match cause:
        case TimeoutError() | urllib3.exceptions.TimeoutError():
            return FetchTimeoutError(f"timed out after {timeout:.3g} s", answered=answered)
        case ssl.SSLCertVerificationError():
            reason, permanent = f"TLS certificate not trusted: {cause.verify_message}", True
        case ssl.SSLError():
            reason = f"TLS failed: {cause.reason or cause} (an old server may need old_tls)"
        case socket.gaierror():
            reason = f"host name not found: {cause.strerror}"
        case HeadTooLongError():
            reason = f"headers over the limit of {MAX_HEAD_BYTES // 1024} KiB"
            permanent = answered = True
        case http.client.IncompleteRead():
            reason = "connection closed before the end of the response"
        case http.client.RemoteDisconnected():
            reason = "connection closed without an answer"
        case http.client.BadStatusLine():
            reason = "the answer is not HTTP"
        case OSError(strerror=str(message)):
            reason = message[0].lower() + message[1:]
        case _:
            reason = f"bad response: {cause}"[:200]
    if any(isinstance(outer, urllib3.exceptions.ProxyError) for outer in causes):
        reason = f"proxy: {reason}"
    return FetchError(reason, permanent=permanent, answered=answered)
