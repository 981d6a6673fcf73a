"""Users' regular expressions, within a time limit."""

import re
import time
from functools import lru_cache
from typing import TYPE_CHECKING, Final
from urllib.parse import unquote

from mrcrawl.base.errors import CrawlError

if TYPE_CHECKING:
    from regex import Match

SPARE_SECONDS: Final = 2.0
"""What a pattern's slow searches share, so that a thousand of them cannot each take this long."""
_REGAINED: Final = 0.1
"""The part of the passing time that is added to it again."""
_FREE_SECONDS: Final = 0.01
_FREE_SECONDS_A_CHARACTER: Final = 1e-6
# To `re` a brace that starts no count is a letter; `regex` would read {e} as fuzzy matching.
_BRACE: Final = re.compile(r"(\\N\{|\\.|\{\d*,?\d*\})|\{")


class SlowPatternError(CrawlError):
    pass


class UserPattern:
    """It has the syntax of `re`, whose searches cannot be given a time limit."""

    def __init__(self, pattern: str) -> None:
        import regex

        self.pattern = pattern
        self._search = regex.compile(_BRACE.sub(lambda m: m[1] or r"\{", pattern)).search
        self._spare, self._spare_at = SPARE_SECONDS, time.monotonic()

    def find(self, url: str) -> "Match[str] | None":
        """People write patterns as their browser shows the URL, with Chinese unescaped."""
        return self.search(url, url) or (self.search(unquote(url), url) if "%" in url else None)

    def search(self, text: str, place: str, start: int = 0) -> "Match[str] | None":
        """`place` names the text in an error."""
        free = _FREE_SECONDS + _FREE_SECONDS_A_CHARACTER * len(text)
        try:
            return self._search(text, start, concurrent=False, timeout=free)
        except TimeoutError:
            return self._search_slowly(text, place, start, free)

    def _search_slowly(self, text: str, place: str, start: int, free: float) -> "Match[str] | None":
        now, started = time.monotonic(), time.thread_time()
        spare = min(self._spare + _REGAINED * (now - self._spare_at), SPARE_SECONDS)
        try:
            return self._search(text, start, concurrent=False, timeout=free + spare)
        except TimeoutError:
            raise SlowPatternError(
                f"The pattern {self.pattern} ran past its time limit of {SPARE_SECONDS:g} s on "
                f"{place[:200]}. Rewrite it so that no repeat holds another, as (\\w+-?)+ does, "
                "or choices that overlap, and run the command again."
            ) from None
        finally:
            self._spare, self._spare_at = max(spare - (time.thread_time() - started), 0.0), now


compiled: Final = lru_cache(maxsize=4096)(UserPattern)
