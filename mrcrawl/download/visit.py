"""One round's requests to one host, or to the hosts that share a pause."""

import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Final

from mrcrawl.download.shaping import after_response, request_for
from mrcrawl.net.access import Access
from mrcrawl.net.client import Client, FetchError, FetchTimeoutError, Request, Response
from mrcrawl.net.cookies import make_jar
from mrcrawl.net.network import RefusedAddressError
from mrcrawl.net.outcomes import TRIES, is_transient, judge
from mrcrawl.net.transport import AbortedError
from mrcrawl.politeness import pauses, robots
from mrcrawl.records import Cookies, Fetch, Host, Outcome, Robots, URLInfo
from mrcrawl.rules.hooks import HookError, Hooks
from mrcrawl.rules.sites import SiteRules
from mrcrawl.settings import Settings
from mrcrawl.urls.normalize import domain_of, host_of, origin_of
from mrcrawl.warc.writing import Original, WarcWriter

if TYPE_CHECKING:
    from mrcrawl.download.rendering import Renderer

_SILENCES: Final = TRIES + 1
"""After so many requests with no answer, robots.txt is asked for, to learn if the host is down."""
_SILENT_REST_SECONDS: Final = 3.0
_BROWSER_POLL_SECONDS: Final = 0.2


@dataclass(slots=True)
class Download:
    """What the visits of one fetch list share."""

    settings: Settings
    access: Access
    warc: WarcWriter
    cookies: dict[str, list[Cookies]]
    """By registered domain."""
    pass_number: int
    patience: float
    rules: SiteRules
    hooks: Hooks
    cores: Sequence[int] = ()
    """If there are any, its threads keep to one of them at a time."""
    abort: threading.Event = field(default_factory=threading.Event)
    started: float = field(default_factory=time.time)
    received: int = 0
    renderer: "Renderer | None" = None
    guests: dict[str, tuple[threading.Lock, "Visit"]] = field(default_factory=dict)
    """Visits to the other hosts that rendered pages load their scripts and data from."""


class Visit:
    """Only one thread at a time calls `step`, so a host gets one request at a time."""

    def __init__(self, download: Download, guest: bool = False) -> None:
        self._guest = guest
        """A crawled page says what a guest asks for, so a guest has no credentials."""
        self._download, self._settings = download, download.settings
        self.hosts: dict[str, Host] = {}
        self.robots: dict[str, Robots] = {}
        self.urls: deque[URLInfo] = deque()
        self.errands: deque[str] = deque()
        """Other hosts' origins, whose robots.txt has redirected to here."""
        self.clients: dict[str, Client] = {}
        self.tried: list[tuple[URLInfo, Fetch]] = []
        self.changed_robots: set[str] = set()
        self.asking: str | None = None
        """The host that a request is out to."""
        self._seed: str | None = None
        """Of the URL whose turn it is."""
        self.requests = 0
        self.ready_at = 0.0
        self.seconds = 0.0
        """How long the next request is expected to take."""

    @property
    def finished(self) -> bool:
        return not (self.urls or self.errands)

    def expected_seconds(self) -> float:
        paces = (pauses.seconds_a_page(host, self._settings) for host in self.hosts.values())
        return len(self.urls) * max(paces)

    def begin(self, recovered_at: float) -> None:
        for name, host in self.hosts.items():
            ready_at = pauses.ready_at(host, self._settings, recovered_at)
            if ready_at > pauses.ready_at(host, self._settings):
                self.hosts[name] = host._replace(hold_until=ready_at)
            self.ready_at = max(self.ready_at, ready_at)
        # An errand's origin must not stay due while this host keeps it waiting.
        for origin in self.errands:
            waiting = self.robots[origin]._replace(retry_at=self.ready_at)
            if self.ready_at > time.time() + pauses.LONGEST_WAIT:
                reason = "robots.txt redirects to a host that cannot be asked now"
                waiting = waiting._replace(error=reason)
            self._keep(waiting)

    def step(self) -> None:
        """Make at most one request."""
        if self.errands:
            rules = self._ask_robots(self.robots[self.errands[0]], trusted=False)
            if rules.location is None or robots.asked_of(rules) not in self.hosts:
                self.errands.popleft()
            return
        info = self.urls[0]
        self._seed = info.seed
        rules = self.robots[origin_of(info.url)]
        if pauses.pages_left(self.hosts[info.host], self._settings) == 0:
            self.urls.popleft()
        elif rules.text is None:
            self._await_robots(info, rules)
        elif not robots.allows(rules.text, info.url.partition("#")[0]):
            self._settle(self.urls.popleft(), Outcome.BLOCKED, "disallowed by robots.txt")
        elif not (until := self._download.rules[info.host].render_until(info.url)):
            self._fetch(self.urls.popleft(), None)
        elif (renderer := self._download.renderer) and renderer.slots.acquire(blocking=False):
            try:
                self._fetch(self.urls.popleft(), until)
            finally:
                renderer.slots.release()
        else:
            self.ready_at = time.time() + _BROWSER_POLL_SECONDS

    def aside(self, request: Request, trusted: bool, max_bytes: int) -> Response | None:
        """Make one of the browser's requests, unless robots.txt or the host's pause forbids."""
        name, origin = host_of(request.url), origin_of(request.url)
        self.hosts.setdefault(name, Host(name))
        rules = self.robots.get(origin) or Robots(origin, name)
        while rules.text is None and not rules.failures and robots.asked_of(rules) == name:
            if not self._wait():
                return None
            rules = self._ask_robots(rules._replace(silent=True), trusted)
        if rules.text is None or not robots.allows(rules.text, request.url) or not self._wait():
            return None
        response = self._request(name, request, self._settings.timeout, max_bytes, trusted)
        self._download.warc.write(response, time.time(), None)
        if is_transient(response.status):
            reason = f"HTTP {response.status}"
            self._pace(
                pauses.after_failure(self.hosts[name], self._settings, reason, response, True)
            )
        return response

    def _wait(self) -> bool:
        if (seconds := self.ready_at - time.time()) > self._settings.render_timeout:
            return False
        if self._download.abort.wait(max(seconds, 0)):
            raise AbortedError
        return True

    @contextmanager
    def _visit_to(self, name: str) -> Iterator["Visit"]:
        if name in self.hosts:
            yield self
            return
        lock, guest = self._download.guests.setdefault(
            name, (threading.Lock(), Visit(self._download, guest=True))
        )
        with lock:
            yield guest

    def _await_robots(self, info: URLInfo, rules: Robots) -> None:
        if robots.asked_of(rules) in self.hosts:
            try:
                rules = self._ask_robots(rules, info.trusted)
            except RefusedAddressError as error:
                self._settle(self.urls.popleft(), Outcome.BLOCKED, str(error))
                return
        if rules.text is not None or (rules.location and robots.asked_of(rules) in self.hosts):
            return
        # The origin's URLs wait for a later round, or fail if it has had its last try.
        held = [other for other in self.urls if origin_of(other.url) == rules.origin]
        self.urls = deque(other for other in self.urls if origin_of(other.url) != rules.origin)
        if rules.failures >= TRIES and not rules.location:
            for other in held:
                self._settle(other, Outcome.PERMANENT, rules.error)

    def _ask_robots(self, rules: Robots, trusted: bool) -> Robots:
        name, url = robots.asked_of(rules), robots.next_url(rules)
        # Only a host that has never answered is hurried, and only once.
        hurried = not rules.silent and self.hosts[name].answered_at is None
        download = self._download
        patience = max(download.started + download.patience - time.time(), 0.8 * download.patience)
        hurried &= download.patience < self._settings.timeout
        timeout = patience if hurried else self._settings.timeout
        try:
            allowed = rules.private if rules.location else trusted
            response = self._request(name, Request(url, {}), timeout, robots.MAX_BYTES, allowed)
        except RefusedAddressError as error:
            if not rules.location:
                raise
            reason = f"robots.txt redirects to {url}: {error}"
            rules = robots.after_failure(rules, reason, time.time(), final=True)
        except FetchError as error:
            silent = isinstance(error, FetchTimeoutError)
            if silent and timeout < self._settings.timeout:
                rules = rules._replace(retry_at=time.time() + _SILENT_REST_SECONDS)
            else:
                reason = f"robots.txt could not be fetched: {error}"
                rules = robots.after_failure(rules, reason, time.time(), error.permanent)
                self.hosts[name] = self.hosts[name]._replace(last_error=str(error))
            rules = rules._replace(silent=silent)
        else:
            with response.body:
                self._download.warc.write(response, time.time(), None)
                rules = robots.after_response(rules, response, time.time())
            host = self.hosts[name]._replace(silences=0)
            if rules.error and rules.text is None and not rules.location:
                host = pauses.after_failure(host, self._settings, rules.error, response, False)
            self._pace(host)
        self._keep(rules)
        if rules.text is not None and rules.host in self.hosts:
            self._obey_crawl_delay(rules.host)
        return rules

    def _obey_crawl_delay(self, name: str) -> None:
        texts = [r.text for r in self.robots.values() if r.host == name and r.text is not None]
        self._pace(self.hosts[name]._replace(crawl_delay=max(map(robots.crawl_delay, texts))))

    def _keep(self, rules: Robots) -> None:
        self.robots[rules.origin] = rules
        self.changed_robots.add(rules.origin)

    def _fetch(self, info: URLInfo, until: str | None) -> None:
        download, settings = self._download, self._settings
        try:
            request = request_for(info, download.rules, download.hooks)
            sent = self._request(
                info.host, request, settings.timeout, settings.max_bytes, info.trusted
            )
            with sent.body:
                self._record(info, sent, until)
        except RefusedAddressError as error:
            self._settle(info, Outcome.BLOCKED, str(error))
        except HookError as error:
            self._settle(info, Outcome.PERMANENT, str(error))
        except FetchError as error:
            self._fail(info, error)

    def _convert(self, sent: Response, until: str | None) -> Response:
        download, response = self._download, sent
        if until and download.renderer and sent.status == 200:
            response = download.renderer.render(sent, until, self._visit_to)
        if "after_response" in download.hooks:
            response = after_response(response, download.hooks, self._settings.max_bytes)
        return response

    def _record(self, info: URLInfo, sent: Response, until: str | None) -> None:
        settings, name, warc = self._settings, info.host, self._download.warc
        fetched_at, place, response = self.hosts[name].answered_at or 0.0, None, sent
        if until or "after_response" in self._download.hooks:
            # What the server has sent is kept, whatever becomes of it.
            place = warc.write(sent, fetched_at, None)
            response = self._convert(sent, until)
        outcome, reason, location = judge(info, response)
        host, original = self.hosts[name], None
        if outcome == Outcome.UNCHANGED:
            original = Original(str(info.record_id), info.record_at or 0.0, str(info.digest))
        if place is None:
            place = warc.write(sent, fetched_at, original)
        elif response is not sent and outcome == Outcome.OK:
            place = warc.convert(place, response, fetched_at)
        if outcome == Outcome.TRANSIENT and response.status >= 400:
            host = pauses.after_failure(host, settings, str(reason), response, not info.attempts)
        else:
            host = pauses.after_success(host)
        pages = host.pass_pages + (outcome in (Outcome.OK, Outcome.UNCHANGED) and not info.needed)
        self._pace(
            host._replace(silences=0, pass_pages=pages, pass_bytes=host.pass_bytes + response.size)
        )
        # A body that was cut keeps no validators, or a higher max_bytes would only get a 304.
        headers = {} if response.truncated else response.headers
        fetch = Fetch(
            info.url, name, self._download.pass_number, fetched_at, outcome, reason,
            response.status, host.last_seconds, response.size, location,
            headers.get("etag"), headers.get("last-modified"), response.private,
            original.digest if original else response.digest, *place,
        )  # fmt: skip
        self.tried.append((info, fetch))

    def _fail(self, info: URLInfo, error: FetchError) -> None:
        host = self.hosts[info.host]
        host = host._replace(silences=0 if error.answered else host.silences + 1)
        self._pace(pauses.after_failure(host, self._settings, str(error), None, not info.attempts))
        outcome = Outcome.PERMANENT if error.permanent else Outcome.TRANSIENT
        self._settle(info, outcome, str(error), host.last_seconds)
        if host.silences >= _SILENCES:
            rules = self.robots[origin_of(info.url)]
            self._keep(rules._replace(text=None, silent=isinstance(error, FetchTimeoutError)))

    def _settle(self, info: URLInfo, outcome: Outcome, reason: str | None, took: float = 0) -> None:
        number = self._download.pass_number
        fetch = Fetch(info.url, info.host, number, time.time(), outcome, reason, seconds=took)
        self.tried.append((info, fetch))

    def _request(
        self, name: str, request: Request, timeout: float, max_bytes: int, trusted: bool
    ) -> Response:
        download, host = self._download, self.hosts[name]
        if name not in self.clients:
            access = download.access.anonymous() if self._guest else download.access
            known = download.cookies and not self._guest
            kept = download.cookies.get(domain_of(name), []) if known else []
            jar = make_jar(name, access.cookies(name), kept)
            self.clients[name] = Client(name, access, jar, download.abort)
        if name in self._settings.hosts and (seed := self._seed) and host_of(seed) == name:
            request = request._replace(exposed=(seed[:5], request.url[:5]) == ("https", "http:"))
        # A name that has led to a public address may not turn private, not even a seed's.
        allowed = (trusted and not host.public) or self._settings.for_host(name).allow_private
        started, self.asking = time.time(), name
        try:
            response = self.clients[name].fetch(request, timeout, max_bytes, allowed)
        except FetchError:
            self._answered(host, started)
            raise
        except RefusedAddressError:
            self.asking = None
            raise
        if response.address and not response.private and not host.public:
            host = host._replace(public=True)
        if "retry-after" in response.headers:
            host = pauses.after_retry_after(host, response, time.time())
        self._answered(host, started)
        download.received += response.size
        return response

    def _answered(self, host: Host, started: float) -> None:
        self.asking = None
        self.requests += 1
        self._pace(pauses.after_request(host, started, time.time()))

    def _pace(self, host: Host) -> None:
        self.hosts[host.host] = host
        self.ready_at = max(self.ready_at, pauses.ready_at(host, self._settings))
        self.seconds = host.seconds

    def close(self) -> None:
        for client in self.clients.values():
            client.close()
