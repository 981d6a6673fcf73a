"""Which pages the scout is sent to."""

from typing import Final

from mrcrawl.net.chromium import why_no_scout
from mrcrawl.records import Cause, Gap, URLInfo
from mrcrawl.settings import Settings
from mrcrawl.urls.normalize import domain_of, host_of, stands_for_request
from mrcrawl.urls.presses import ENTRY

OF_SCRIPTS: Final = (
    Gap.SHELL,
    Gap.NO_ENTRIES,
    Gap.PAGER,
    Gap.DEAD_ENTRIES,
    Gap.DEAD_FILES,
    Gap.CATEGORIES,
)
"""The gaps that a browser would not have."""
_SCOUTED: Final = (*OF_SCRIPTS, Gap.MAYBE_MORE, Gap.ALL_NEW, Gap.MISFIT)
_OF_ANY_PAGE: Final = (Gap.SHELL, Gap.DEAD_FILES, Gap.MISFIT)
"""The others hide only links, which matter only within the depth limit."""


def is_for_scout(info: URLInfo, gap: str | None, settings: Settings) -> bool:
    """Whether a browser is at hand, and its look at a page with this gap could add to the crawl."""
    if gap not in _SCOUTED or info.cause == Cause.LOGIN_FORM or stands_for_request(info.url):
        return False
    if ENTRY in info.url:  # The browser has made that page.
        return False
    if (info.paged and gap != Gap.DEAD_ENTRIES) or (info.attachment and not info.listing):
        return False
    if info.depth >= settings.depth and gap not in _OF_ANY_PAGE:
        return False
    is_own = info.seeded or domain_of(host_of(info.seed or info.url)) == domain_of(info.host)
    return (is_own or settings.scope != "any") and why_no_scout(settings) is None
