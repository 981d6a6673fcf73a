"""What the pages of one task share when they are run: the browser, scripts and other servers."""

import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Final

from mrcrawl.download.context import Download
from mrcrawl.download.subresources import Guests
from mrcrawl.net.transport import AbortedError

if TYPE_CHECKING:
    from mrcrawl.net.browser import Answer, Browser, Reply, Tab
    from mrcrawl.recipes.answers import Received

_MOST_TABS: Final = 4
_KEPT_BYTES: Final = 64 * 2**20


class Renderer:
    def __init__(self, download: Download, guests: Guests) -> None:
        self._download, self.guests = download, guests
        self._browser: Browser | None = None
        self._lock, self._tabs = threading.Lock(), 0
        self.kept: dict[tuple[str, bool], Reply] = {}
        """What a site's pages share, such as scripts, is asked for once a round."""
        self._kept_bytes = 0
        self.shared: dict[tuple[str, bool], Received] = {}
        """The pages of lists whose rows are notices."""
        self.fitting: set[str] = set()
        """The learnt rules that have read a notice in this round."""

    @property
    def has_room(self) -> bool:
        return self._tabs < _MOST_TABS

    @contextmanager
    def tab(self, answer: "Answer", kinds: Collection[str], seconds: float) -> Iterator["Tab"]:
        """Wait for room, and open a tab. May raise NoBrowserError."""
        from mrcrawl.net.browser import Browser

        download = self._download
        while True:
            with self._lock:
                self._browser = browser = self._browser or Browser(
                    download.settings, download.access.user_agent, download.abort
                )
                if self.has_room:
                    self._tabs += 1
                    break
            if download.abort.wait(0.2):
                raise AbortedError
        try:
            with browser.tab(answer, kinds, seconds) as tab:
                yield tab
        finally:
            with self._lock:
                self._tabs -= 1

    def keep(self, key: tuple[str, bool], reply: "Reply") -> None:
        if self._kept_bytes < _KEPT_BYTES:
            self.kept[key] = reply
            self._kept_bytes += len(reply.body)

    def share(self, key: tuple[str, bool], answer: "Received") -> None:
        if self._kept_bytes < _KEPT_BYTES:
            self.shared[key] = answer
            self._kept_bytes += len(answer.text)

    def close(self) -> None:
        if self._browser:
            self._browser.close()
        self.guests.close()
