"""Whether the scout is to look at a page now, and what is said of the page if not."""

from typing import Final, NamedTuple

from mrcrawl.download.context import Download
from mrcrawl.net.chromium import why_no_scout
from mrcrawl.records import Gap, Host, URLInfo
from mrcrawl.rules.scouting import is_for_scout
from mrcrawl.scout.memory import Memory

MOST_SCOUTED: Final = 20
"""Pages of one host in one pass."""
_MOST_FOR_SEEDS: Final = 100
"""The same, for a seed that is known to lack something."""
_LATER: Final = "The scout has looked at enough of the host for one pass, so this page waits."
_ODD: Final = "The entries beside it need no browser, so the scout looks at it only as a seed."
_OF_ONE_PAGE: Final = (Gap.DEAD_FILES, Gap.NO_ENTRIES, Gap.ALL_NEW, Gap.MISFIT)
"""A site gives any other gap to all its pages of one kind."""


class Look(NamedTuple):
    """What has come of wanting the scout."""

    said: str | None = None
    """Why the gap stays."""
    has_looked: bool = False


def declined(download: Download, info: URLInfo, gap: str, host: Host) -> Look | None:
    """None if the scout is to look."""
    site, settings = download.rules[info.host], download.settings
    if not is_for_scout(info, gap, settings) or site.has_own_say(info.url):
        return Look(why_no_scout(settings) if gap == Gap.MISFIT else None)
    is_fault = gap != Gap.MAYBE_MORE  # Whatever is said of such a page makes it one.
    if known := Memory(site, info.url, gap).resting(info.seeded):
        return Look(known.evidence if is_fault or known.memo["is_sure"] else None)
    if gap not in _OF_ONE_PAGE and download.needs_no_browser(info):
        return Look(_ODD if is_fault else None)
    if host.pass_scouted >= (_MOST_FOR_SEEDS if info.seeded and is_fault else MOST_SCOUTED):
        return Look(_LATER if is_fault else None)
    return None


def is_sent_back(info: URLInfo) -> bool:
    """Whether a page is due only because the parser has found its gap in this pass."""
    return bool(info.attempts and not (info.due_at or info.scouted or info.cause))
