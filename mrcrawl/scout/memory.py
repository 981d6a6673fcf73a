"""The rows in which the scout keeps what it has found, and when a page is worth another look."""

import hashlib
import re
import time
from typing import Any, Final

from mrcrawl.recipes.answers import Received
from mrcrawl.records import Gap, Learnt
from mrcrawl.rules.learnt import LAPSES_AT, LearntRule, forget, learn, rule_name
from mrcrawl.rules.sites import Site
from mrcrawl.scout.addresses import shape_of
from mrcrawl.scout.findings import Finding, Lesson
from mrcrawl.urls.normalize import host_of

_DAY: Final = 86400.0
_SAMPLES: Final = 3
"""What so many pages of one shape have shown is taken to hold for the others."""
_FIRST_REST_DAYS: Final = 3
_MOST_DAYS: Final = 30
_OF_SHAPES: Final = (Gap.SHELL, Gap.DEAD_FILES, Gap.MAYBE_MORE, Gap.MISFIT)
"""With any other gap, the next list of a shape may well be longer than these."""


class Memory:
    """What is known of one page's gap."""

    def __init__(self, site: Site, url: str, gap: str) -> None:
        self._site, self._url, self._host, self._gap = site, url, host_of(url), gap
        self._shape, self._mark = shape_of(url), hashlib.sha256(url.encode()).hexdigest()[:12]
        self._unread = f"unread {self._shape.name} ({gap})"

    def resting(self, is_seed: bool) -> LearntRule | None:
        """What the scout has found, if it is not to look again yet."""
        if not (known := self._known(self._unread)) or known.memo["rest_until"] < time.time():
            return None
        pages = known.memo["pages"]
        return known if self._mark in pages or (len(pages) >= _SAMPLES and not is_seed) else None

    def rows(self, finding: Finding, digest: str) -> list[Learnt]:
        """`digest` is that of the page as it was sent."""
        if finding.problem:
            evidence = f"A browser has tried, but {finding.problem}."
            return [self.rest(evidence, finding.may_pass, finding.is_sure)]
        rows = [self._row(lesson, digest) for lesson in finding.lessons]
        if self._gap == Gap.MISFIT and self._known(self._unread):
            rows.append(forget(self._host, self._unread))
        return rows

    def rest(self, evidence: str, may_pass: bool = False, is_sure: bool = False) -> Learnt:
        """Each time that a look has been in vain, the next waits twice as long."""
        known, now = self._known(self._unread), time.time()
        memo: dict[str, Any] = known.memo if known else {"tries": 0, "rest_until": 0.0}
        if memo["rest_until"] < now:
            days = min((1 if may_pass else _FIRST_REST_DAYS) * 2 ** memo["tries"], _MOST_DAYS)
            memo = {
                "tries": memo["tries"] + 1,
                "rest_until": now + (days - 0.5) * _DAY,
                "pages": [],
            }
        memo = memo | {"pages": [*memo["pages"], self._mark][-100:], "is_sure": is_sure}
        return learn(self._host, self._unread, {}, evidence, memo)

    def whole(self) -> Learnt:
        """Note that the gap hides nothing. That is looked into again after a month."""
        subject = f"whole {self._shape.name} ({self._gap})"
        known = self._known(subject)
        patterns = list(known.rule.whole[Gap(self._gap)]) if known else []
        patterns.append(shape_of(self._url, exact=True).pattern())
        pages = "this page" if len(patterns) == 1 else f"{len(patterns)} such pages"
        if len(patterns) >= _SAMPLES and self._gap in _OF_SHAPES:
            patterns = [self._shape.pattern()]
        evidence = f"A browser showed no more of {pages} than the server sends."
        keys = {"whole": {self._gap: patterns[-100:]}}
        return self._row(Lesson(subject, keys, evidence, {"days": _MOST_DAYS}))

    def _row(self, lesson: Lesson, digest: str = "") -> Learnt:
        memo = dict(lesson.memo)
        if days := memo.pop("days", None):
            memo[LAPSES_AT] = time.time() + days * _DAY
        if memo.pop("is_fixed", False):
            memo["source"] = digest
        return learn(self._host, lesson.subject, lesson.keys, lesson.evidence, memo)

    def _known(self, subject: str) -> LearntRule | None:
        return self._site.learnt.get(rule_name(self._host, subject))


def scripts_of(page: Received) -> str:
    """A digest of the names of a page's scripts, which outlasts a new build but not a redesign."""
    paths = (node.attr("src") or "" for node in page.tree.select("script[src]"))
    names = {re.split(r"[^a-zA-Z]", path.partition("?")[0].rpartition("/")[2])[0] for path in paths}
    return hashlib.sha256(" ".join(sorted(n for n in names if len(n) > 2)).encode()).hexdigest()[
        :12
    ]
