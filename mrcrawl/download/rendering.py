"""Rendering a downloaded page. The browser's requests are made as the crawler's own are."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Final

from w3lib.encoding import html_to_unicode

from mrcrawl.download.context import Download
from mrcrawl.download.shaping import converted, plain_body, plain_headers
from mrcrawl.download.subresources import Subresources
from mrcrawl.net.browser import MOST_PAGES, Browser, Reply
from mrcrawl.net.client import FetchError, Request, Response
from mrcrawl.net.network import RefusedAddressError
from mrcrawl.net.outcomes import is_transient, redirect_target
from mrcrawl.urls.actions import GUARDED, action_of
from mrcrawl.urls.normalize import domain_of, host_of, normalize

MOST_REQUESTS: Final = 50
"""For one page."""
_MOST_REDIRECTS: Final = 5
_BODY_BYTES: Final = 20 * 2**20
_KEPT_BYTES: Final = 64 * 2**20
_HTML: Final = "text/html; charset=utf-8"
_OURS: Final = ("host", "user-agent", "accept-encoding", "content-length", "connection")


class Renderer:
    def __init__(self, download: Download) -> None:
        self._download = download
        self._third_parties: dict[str, Subresources] = {}
        self._browser: Browser | None = None
        self._lock = threading.Lock()
        self.slots = threading.Semaphore(MOST_PAGES)
        self._scripts: dict[tuple[str, bool], Reply] = {}
        """A site's pages share their scripts, so each is asked for once a round."""

    def render(self, response: Response, until: str, own: Subresources) -> Response:
        """The page as its scripts leave it. Anything but a web page stays as it is."""
        url, headers = response.request.url, plain_headers(response)
        try:
            data = plain_body(response, _BODY_BYTES)
        except ValueError:
            return response
        kind = headers.get("content-type", "text/html")
        if "html" not in kind.lower() or "content-disposition" in headers or b"\0" in data[:1024]:
            return response
        # The browser has no pages to guess an encoding from, so it is told.
        charset = html_to_unicode(kind, data, url=url)[0]
        first = Reply(
            200, _headers(response) | {"content-type": f"text/html; charset={charset}"}, data
        )
        with self._lock:
            self._browser = browser = self._browser or Browser(
                self._download.settings, self._download.access.user_agent, self._download.abort
            )
        page = _Page(url, response.private, partial(self._subresources, own), self._scripts)
        html, moved_to = browser.render(url, first, until, page.answer)
        if page.failure:
            raise FetchError(f"rendering needs {page.failure}", answered=True)
        headers["content-type"] = _HTML
        if moved_to and (target := normalize(moved_to)):
            headers["refresh"] = f"0; url={target}"
        return converted(response, response.status, headers, html.encode(errors="replace"))

    def close(self) -> None:
        if self._browser:
            self._browser.close()
        for third_party in self._third_parties.values():
            third_party.requester.close()

    def _subresources(self, own: Subresources, host: str) -> Subresources:
        if host in own.requester.hosts:
            return own
        with self._lock:
            if host not in self._third_parties:
                self._third_parties[host] = Subresources.of_third_party(self._download, host)
            return self._third_parties[host]


class _Page:
    def __init__(
        self,
        url: str,
        private: bool,
        of_host: Callable[[str], Subresources],
        scripts: dict[tuple[str, bool], Reply],
    ) -> None:
        self._domain = domain_of(host_of(url))
        self._private, self._of_host, self._scripts = private, of_host, scripts
        self._left = MOST_REQUESTS
        self.failure: str | None = None
        """The site has failed to send a part of the page, which so must not pass for whole."""

    def answer(self, request: Request, kind: str) -> Reply | None:
        url = normalize(request.url)
        if url is None or (key := (url, self._private)) in self._scripts:
            return self._scripts[key] if url else None
        headers = {k: v for k, v in request.secret.items() if k not in _OURS and k[0] != ":"}
        reply = self._follow(request._replace(url=url, secret=headers))
        if reply and kind == "script" and reply.status == 200:
            kept = sum(len(script.body) for script in list(self._scripts.values()))
            if kept < _KEPT_BYTES and "?" not in url:
                self._scripts[key] = reply
        return reply

    def _follow(self, request: Request) -> Reply | None:
        for _ in range(_MOST_REDIRECTS + 1):
            request = request._replace(url=request.url.partition("#")[0])
            self._left -= 1
            if self._left < 0 or _acts(request) or not (response := self._ask(request)):
                return None
            with response.body:
                if not (target := redirect_target(response)):
                    try:
                        data = plain_body(response, _BODY_BYTES)
                    except ValueError:
                        return None
                    return Reply(response.status, _headers(response), data)
            headers = request.secret if host_of(target) == host_of(request.url) else {}
            if response.status not in (307, 308):
                request = Request(target, {})
            request = request._replace(url=target, secret=headers)
        return None

    def _ask(self, request: Request) -> Response | None:
        host, problem, response = host_of(request.url), None, None
        try:
            response = self._of_host(host).fetch(request, self._private, _BODY_BYTES)
        except RefusedAddressError:
            return None
        except FetchError as error:
            problem = str(error)
        if response and is_transient(response.status):
            problem = f"HTTP {response.status}"
        if problem and domain_of(host) == self._domain:
            self.failure = f"{request.url[:200]}: {problem}"
        return response


def _acts(request: Request) -> bool:
    """A script may log out or delete as the page loads. Nonces and POST fetch data too."""
    if request.method not in ("GET", "HEAD", "POST", "OPTIONS"):
        return True
    url = request.url
    if request.body and "urlencoded" in request.secret.get("content-type", ""):
        url += ("&" if "?" in url else "?") + request.body[:4096].decode(errors="replace")
    return action_of(url) not in (None, GUARDED)


def _headers(response: Response) -> dict[str, str]:
    """Playwright takes the values of a repeated header on lines of their own."""
    cookies = [line[11:].strip() for line in response.head if line[:11].lower() == b"set-cookie:"]
    headers = plain_headers(response)
    if cookies:
        headers["set-cookie"] = b"\n".join(cookies).decode("latin-1")
    headers.pop("refresh", None)
    return headers
