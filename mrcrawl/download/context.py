"""What the visits of one fetch list share."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from mrcrawl.net.access import Access
from mrcrawl.records import Cookies, Learnt, URLInfo
from mrcrawl.rules.hooks import Hooks
from mrcrawl.rules.sites import SiteRules
from mrcrawl.settings import Settings
from mrcrawl.warc.writing import WarcWriter

if TYPE_CHECKING:
    from mrcrawl.download.rendering import Renderer


@dataclass(slots=True, kw_only=True)
class Download:
    settings: Settings
    access: Access
    warc: WarcWriter
    cookies: dict[str, list[Cookies]]
    """By registered domain."""
    pass_number: int
    rules: SiteRules
    hooks: Hooks
    form_for: Callable[[URLInfo], bytes | None] = lambda _: None
    """Gives what to post for a page that a pager's form leads to."""
    has_news: Callable[[list[str]], bool] = lambda _: True
    """Whether a list is to be read on, after a page with these entries."""
    needs_no_browser: Callable[[URLInfo], bool] = lambda _: False
    """Whether the entries beside a page show that."""
    renderer: "Renderer | None" = None
    abort: threading.Event = field(default_factory=threading.Event)
    received: int = 0
    """Bytes of bodies."""
    responses: int = 0
    """HTTP responses that sites have given, of any status, robots.txt included."""
    own_failure: str | None = None
    """Why a visit gave up for this round, if the cause was on our side."""
    doubts_network: bool = False
    """The run has yet to show that this machine reaches any site."""
    unreached: set[str] = field(default_factory=set)
    """Domains that used to answer, and whose failure is not counted while that is in doubt."""
    learnt: deque[Learnt] = field(default_factory=deque)
    """Rows that wait for the next part."""

    def learn(self, row: Learnt) -> None:
        """Apply a rule, or its dropping, from now on, and hand it in with the next part."""
        self.rules.add(row)
        self.learnt.append(row)

    def take_learnt(self) -> list[Learnt]:
        """Return the latest row of each rule that has changed since the last call."""
        rows = (self.learnt.popleft() for _ in range(len(self.learnt)))
        return list({row.name: row for row in rows}.values())
