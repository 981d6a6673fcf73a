"""Error pages that a server sends with status 200, as their words or a site's rules tell."""

import re
from collections.abc import Sequence
from typing import Final

from mrcrawl.parse.dates import plain
from mrcrawl.records import Cause, HTMLPage
from mrcrawl.rules.sites import Site
from mrcrawl.watch.wording import sayings, words

MISSING: Final = "the page says that it does not exist"
REASONS: Final[dict[str | None, str]] = {
    Cause.SAYS_MISSING: MISSING,
    Cause.SAYS_DOWN: "the page says that the site is out of order",
    Cause.SAYS_REFUSED: "the page turns crawlers away",
}
FAULTS: Final = (Cause.SAYS_DOWN, Cause.SAYS_REFUSED)
"""Such a page tells nothing of the one that it stands in for."""
SHORT: Final = 400
"""Characters in the main text of an error page."""

_LISTS: Final = {
    Cause.SAYS_MISSING: "missing",
    Cause.SAYS_REFUSED: "refused",
    Cause.SAYS_DOWN: "down",
}
_VARYING: Final = re.compile(r"(?<![!-~])(?=[!-~]*[\d/#])[!-~]+|\s+")


def soft_error(page: HTMLPage, site: Site | None = None) -> Cause | None:
    """What a web page says is wrong, if it says little else."""
    if page.format != "html":
        return None
    said = said_in(page.raw_title or page.title, page.main_text)
    if site and said not in FAULTS and shows(page, site.error_pages):
        return Cause.SAYS_DOWN
    return said or (Cause.SAYS_MISSING if site and shows(page, site.not_found) else None)


def said_in(title: str, main_text: str) -> Cause | None:
    if len(main_text) > SHORT:
        return None
    text = plain(f"{title}\n{main_text}")
    why = next((why for why, name in _LISTS.items() if sayings(name).search(text)), None)
    if why is None:
        return Cause.SAYS_MISSING if title == "404" else None
    # A short notice that states a budget or a deadline is still a notice.
    facts = (cue[0] for cue in words("facts").finditer(plain(main_text)))
    return why if set(facts) <= {"until", "due", "开启"} else None


def shows(page: HTMLPage, phrases: Sequence[str]) -> bool:
    """Whether a page has one of the phrases of a rule, and is short."""
    if not phrases or len(page.main_text) > 2 * SHORT:
        return False
    text = steady(f"{page.raw_title}\n{page.main_text}")
    return any((wanted := steady(phrase)) and wanted in text for phrase in phrases)


def steady(text: str) -> str:
    """A text without its spaces, and without the numbers and addresses that error pages quote."""
    return _VARYING.sub("", plain(text))
