"""What each cause of ill health means, and what a user can do about it."""

from typing import Final

from mrcrawl.net.chromium import why_no_scout
from mrcrawl.parse.options import has_ocr
from mrcrawl.records import Cause, Gap
from mrcrawl.rules.scouting import OF_SCRIPTS
from mrcrawl.settings import Settings
from mrcrawl.urls.links import MOST_PAGES
from mrcrawl.watch.health import Sign

_LOG_IN: Final = "log in with a browser, and give the host its cookies (see named hosts)"
_ASK: Final = "ask the site to let the crawler in"
_BY_HAND: Final = "open them in a browser"
_RULE: Final = "write a site rule for it, or mend the one that it has"
_WAIT: Final = "see whether it opens in a browser; the next pass tries again"
_ADDRESS: Final = "find the page's new address, and add that as a seed"

MISSING: Final[dict[str, str]] = {
    Gap.SHELL: "pages that only scripts would fill",
    Gap.NO_ENTRIES: "lists with no entries",
    Gap.PAGER: "lists whose pager could not be turned",
    Gap.DEAD_ENTRIES: "lists whose entries lead nowhere without a script",
    Gap.CATEGORIES: "lists whose other categories are behind a drop-down menu",
    Gap.ALL_NEW: "lists whose every entry was new where paging stopped",
    Gap.MISFIT: "pages that their site rule no longer fits",
    Sign.PAGING_FAILED: "later pages of a list that could not be fetched",
    Sign.PAGING_DISALLOWED: "later pages of a list that robots.txt disallows",
    Sign.PAGING_CAPPED: f"lists that go on past the limit of {MOST_PAGES} pages",
    Sign.LEFT: "pages left when the run ended",
    Sign.BROKEN_ENTRIES: "new entries that lead nowhere",
    Gap.DEAD_FILES: "pages whose attachments lead nowhere without a script",
    Sign.FILE_ELSEWHERE: "attachments left on another host",
    Sign.FILE_LOGIN: "attachments behind a login",
    Sign.FILE_CODE: "attachments behind a form or captcha",
    Sign.FILE_FAILED: "attachments that could not be fetched",
    Sign.CUT: "files that were cut off",
    Gap.SCAN: "scans that were not read",
    Sign.ENCRYPTED: "files that need a password",
    Sign.UNKNOWN_FORMAT: "attachments of an unknown format",
    Sign.UNREADABLE: "files whose text could not all be read",
}
"""What an incomplete site lacks, with what hides the most first."""

_REMEDIES: Final[dict[str, str]] = {
    Cause.DISALLOWED: "ask the site to allow the crawler in its robots.txt",
    Cause.PRIVATE_ADDRESS: "if the address is meant to be private, add the URL as a seed",
    Cause.REFUSED: f"raise --delay, or {_ASK}; if it wants a login, give the host credentials",
    Cause.SAYS_REFUSED: f"raise --delay, or {_ASK}",
    Cause.CHALLENGE: f"raise --delay, or {_ASK}",
    Cause.EMPTY: f"raise --delay, or {_ASK}",
    Cause.LOGGED_OUT: "log in again, and renew the host's cookies or credentials",
    Cause.LOGIN_FORM: _LOG_IN,
    Cause.LOGIN_WALL: _LOG_IN,
    Cause.CODE_PAGE: "open it in a browser",
    Cause.LOOP: "see where it leads in a browser, and add that as a seed",
    Cause.SAYS_MISSING: _ADDRESS,
    Sign.NOT_FOUND: _ADDRESS,
    Sign.MOVED: "put the new address in the seed list",
    Sign.QUIET: "see whether it now publishes elsewhere, and add that list as a seed",
    Gap.ALL_NEW: "crawl more often, or give the list a site rule with more pages",
    Gap.MISFIT: "mend or remove the site rule",
    Sign.PAGING_FAILED: "see whether the page opens in a browser; if the list goes on at "
    "another address, give it a site rule",
    Sign.PAGING_DISALLOWED: "crawl so often that the first page holds all that is new, "
    "or ask the site to allow the others in its robots.txt",
    Sign.PAGING_CAPPED: "to get the older entries, add that page as a seed",
    Sign.LEFT: "crawl again to go on, and raise any cap that stopped it",
    Sign.BROKEN_ENTRIES: "see whether an entry opens in a browser; if it has another address "
    "there, give the list a site rule",
    Sign.FILE_ELSEWHERE: "crawl with --attachments any",
    Sign.FILE_LOGIN: _LOG_IN,
    Sign.FILE_CODE: f"{_BY_HAND}, since mrcrawl fills in no form",
    Sign.FILE_FAILED: f"{_BY_HAND}, or wait for a later pass to try again",
    Sign.CUT: "raise --max-bytes, and crawl with --refresh",
    Gap.SCAN: "run `pip install '.[ocr]'` in the source folder, and then mrcrawl reparse",
    Sign.ENCRYPTED: "ask the site for the password; mrcrawl mirror writes the files out",
    Sign.UNKNOWN_FORMAT: "open them with another program; mrcrawl mirror writes the files out",
    Sign.UNREADABLE: "open them with another program, or raise the limit that is named and run "
    "mrcrawl reparse",
}


def remedy(cause: str, settings: Settings) -> str:
    if cause == Gap.SCAN and has_ocr():
        return "run mrcrawl reparse with OCR on (see ocr_pages), and open any that stay unread"
    if cause not in OF_SCRIPTS:
        return _REMEDIES.get(cause, _WAIT)
    if not settings.scout:
        return f"crawl with --scout; or {_RULE}"
    if (why := why_no_scout(settings)) and settings.runner in ("hadoop", "emr"):
        return f"{why} Or {_RULE}"
    if why:
        return f"install Chromium and pip install playwright, and crawl again; or {_RULE}"
    return _RULE
