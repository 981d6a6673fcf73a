"""Fetching the scripts and data that a rendered page loads, as politely as the page itself."""

import threading
import time

from mrcrawl.download.context import Download
from mrcrawl.download.requester import Requester
from mrcrawl.download.robots_files import RobotsFiles
from mrcrawl.net.client import Request, Response
from mrcrawl.net.outcomes import is_transient
from mrcrawl.net.transport import AbortedError
from mrcrawl.politeness import pauses, robots
from mrcrawl.records import Host, Robots
from mrcrawl.urls.normalize import host_of, origin_of


class Subresources:
    """Makes the browser's requests to the hosts of one requester, one at a time."""

    def __init__(self, download: Download, requester: Requester, files: RobotsFiles) -> None:
        self._download, self._settings = download, download.settings
        self.requester, self._files = requester, files
        self._lock = threading.Lock()

    @classmethod
    def of_third_party(cls, download: Download, name: str) -> "Subresources":
        """A crawled page says what is asked of this host, so it gets no credentials."""
        requester = Requester(download, [Host(name)], anonymous=True)
        return cls(download, requester, RobotsFiles(download, requester, []))

    def fetch(self, request: Request, trusted: bool, max_bytes: int) -> Response | None:
        """Make a request, unless robots.txt or the host's pause forbids."""
        requester, settings, name = self.requester, self._settings, host_of(request.url)
        with self._lock:
            if not self._allowed(request.url, trusted) or not self._wait():
                return None
            response = requester.request(name, request, settings.timeout, max_bytes, trusted)
            self._download.warc.write(response, time.time(), None)
            if is_transient(response.status):
                host, reason = requester.hosts[name], f"HTTP {response.status}"
                requester.update(pauses.after_failure(host, settings, reason, response, True))
        return response

    def _allowed(self, url: str, trusted: bool) -> bool:
        name, origin = host_of(url), origin_of(url)
        rules = self._files.by_origin.get(origin) or Robots(origin, name)
        while rules.text is None and not rules.failures and robots.asked_of(rules) == name:
            if not self._wait():
                return False
            rules = self._files.ask(rules, trusted)
        return rules.text is not None and self._files.allows(rules.text, url)

    def _wait(self) -> bool:
        if (seconds := self.requester.ready_at - time.time()) > self._settings.render_timeout:
            return False
        if self._download.abort.wait(max(seconds, 0)):
            raise AbortedError
        return True
