"""Pages that have come in place of a known one: the site's "not found", error or home page."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import hosts_of, strings, to_rows
from mrcrawl.parse.dates import plain
from mrcrawl.parse.lists.labels import says_empty
from mrcrawl.records import Cause, HTMLPage, Learnt
from mrcrawl.rules.learnt import learn
from mrcrawl.rules.sites import SiteRules
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import PAGES, ROBOTS, URLS
from mrcrawl.urls.normalize import host_of, origin_of
from mrcrawl.watch.figures import states_figure
from mrcrawl.watch.soft_errors import FAULTS, MISSING, REASONS, SHORT, shows, soft_error, steady
from mrcrawl.watch.wording import words

_LEAST_BYTES: Final = 80
"""A page with less of its own may well be rewritten whole."""
_LEAST_PHRASE_BYTES: Final = 12
_MANY: Final = 3
_ERROR_PAGE: Final = "the site sent its error page"


class Revisit(NamedTuple):
    old: HTMLPage
    new: HTMLPage
    was_missing: bool
    is_entrance: bool
    """It is a list or a home page, which sites do not take down as they do a notice."""
    now_lists: bool


class StandIn(NamedTuple):
    cause: Cause
    reason: str
    evidence: str | None = None
    """Why pages like it can be taken for the same. Without it, no rule is learnt."""


def is_replaced(old: HTMLPage, new: HTMLPage) -> bool:
    """Whether a web page has lost its headline, and most of what it said."""
    has_headline = old.title and all(old.title in page.main_text for page in (old, new))
    is_long = len("".join(_lines(old.text) - _lines(new.text)).encode()) >= _LEAST_BYTES
    return new.format == "html" and is_long and not has_headline and _share(old, new) < 0.35


def says_little(page: HTMLPage) -> bool:
    return len(page.main_text) <= SHORT and not (
        states_figure(page.main_text) and words("facts").search(page.main_text.lower())
    )


@dataclass(frozen=True, slots=True)
class StandIns:
    reader: TableReader
    rules: SiteRules

    def among(self, revisits: Sequence[Revisit], learnt: list[Learnt]) -> dict[str, StandIn]:
        """The verdicts by URL. The rules that they teach are applied, and added to `learnt`."""
        found: dict[str, tuple[Revisit, StandIn]] = {}
        for revisit in sorted(revisits, key=lambda revisit: not revisit.is_entrance):
            if verdict := self._judge(revisit):
                found[revisit.new.url] = revisit, verdict
                if verdict.cause in FAULTS:
                    learnt += self._learn(revisit, verdict)
        visits = Counter(host_of(revisit.new.url) for revisit in revisits)
        unworded = {
            url: (host_of(url), steady(_phrase(revisit)))
            for url, (revisit, verdict) in found.items()
            if _may_be_fault(revisit) and (_is_bare(revisit) or not verdict.evidence)
        }
        alike = Counter(unworded.values())
        for url, (revisit, verdict) in found.items():
            count = alike[unworded[url]] if url in unworded else 0
            if count >= _MANY and 2 * count > visits[host_of(url)]:
                verdict = StandIn(
                    Cause.SAYS_DOWN, _ERROR_PAGE, f"{count} pages turned into it at once"
                )
                found[url] = revisit, verdict
            learnt += self._learn(revisit, verdict)
        return {url: verdict for url, (_, verdict) in found.items()}

    def _judge(self, revisit: Revisit) -> StandIn | None:
        old, new = revisit.old, revisit.new
        if new.format != "html":
            return None
        said = soft_error(new, self.rules[host_of(new.url)])
        if revisit.was_missing:
            is_alike = min(_share(old, new), _share(new, old)) > 0.5
            said = said or (Cause.SAYS_MISSING if is_alike or self._is_home(new) else None)
            return StandIn(said, REASONS[said]) if said else None
        if said and (_share(old, new) < 0.5 or len(old.main_text.encode()) < _LEAST_BYTES):
            if said in FAULTS:
                return StandIn(said, REASONS[said], "it came in place of a page, and says so")
            return self._as_probe(revisit) or StandIn(said, MISSING)
        if revisit.is_entrance:
            is_other = _is_bare(revisit) or old.raw_title != new.raw_title
            if is_other and is_replaced(old, new) and _may_be_fault(revisit):
                return StandIn(Cause.SAYS_DOWN, _ERROR_PAGE, "it came in place of a list")
            return None
        if _share(old, new) >= 0.5:
            return None
        if _phrase(revisit) and self._is_home(new):
            return StandIn(Cause.SAYS_MISSING, "the site shows its home page in its place")
        if (verdict := self._as_probe(revisit)) or not is_replaced(old, new):
            return verdict
        if _may_be_fault(revisit) and (_is_bare(revisit) or not _phrase(revisit)):
            return StandIn(Cause.SAYS_DOWN, _ERROR_PAGE, "it has nothing of the page before it")
        if says_little(new) or revisit.now_lists:
            return StandIn(Cause.SAYS_MISSING, f"replaced by another page: {_phrase(revisit)}")
        return None

    def _as_probe(self, revisit: Revisit) -> StandIn | None:
        url, phrase = revisit.new.url, steady(_phrase(revisit))
        rows = self.reader.rows(ROBOTS, self.reader.bucket_of(host_of(url)), [origin_of(url)])
        is_telling = len(phrase.encode()) >= _LEAST_PHRASE_BYTES
        if not (is_telling and any(phrase in steady(row.missing_page or "") for row in rows)):
            return None
        evidence = "an address that cannot exist gets it too"
        return StandIn(Cause.SAYS_MISSING, MISSING, evidence)

    def _is_home(self, page: HTMLPage) -> bool:
        urls = strings({f"{origin_of(page.url)}/", page.parent or page.url} - {page.url})
        rows = self.reader.find(URLS, pa.table({"url": urls, "host": hosts_of(urls)}))
        homes = self.reader.find(PAGES, rows.filter(pc.is_valid(rows["format"])))
        return any(
            home.raw_title == page.raw_title and max(_share(page, home), _share(home, page)) > 0.6
            for home in to_rows(HTMLPage, homes)
        )

    def _learn(self, revisit: Revisit, verdict: StandIn) -> Iterator[Learnt]:
        host, phrase = host_of(revisit.new.url), _phrase(revisit)
        site, is_fault = self.rules[host], verdict.cause in FAULTS
        is_known = shows(revisit.new, site.error_pages if is_fault else site.not_found)
        if (
            verdict.evidence
            and not revisit.now_lists
            and shows(revisit.new, [phrase])
            and len(steady(phrase).encode()) >= _LEAST_PHRASE_BYTES
            and not is_known
        ):
            key, name = (
                ("error_page", "error page") if is_fault else ("not_found", "not-found page")
            )
            subject = f"{name} {zlib.crc32(steady(phrase).encode()):08x}"
            row = learn(
                host, subject, {key: [phrase]}, f"Seen at {revisit.new.url}: {verdict.evidence}."
            )
            self.rules.add(row)
            yield row


def _may_be_fault(revisit: Revisit) -> bool:
    """Whether the new page is short, and has no words that tell what it is."""
    new = revisit.new
    tells = (
        soft_error(new) or says_empty(new.main_text) or words("terms").search(plain(new.main_text))
    )
    return says_little(new) and not (tells or revisit.was_missing or revisit.now_lists)


def _is_bare(revisit: Revisit) -> bool:
    """A firewall or a broken server cannot put the site's menu around what it says."""
    frame = _lines(revisit.old.text) - _lines(revisit.old.main_text)
    return bool(frame) and not frame & _lines(revisit.new.text)


def _lines(text: str) -> set[str]:
    return set(text.split("\n")) - {""}


def _share(page: HTMLPage, other: HTMLPage) -> float:
    """How much of a page's main text the other page has, whatever its figures."""
    theirs = set(map(steady, _lines(other.text)))
    ours = list(map(steady, _lines(page.main_text)))
    return sum(len(line) for line in ours if line in theirs) / max(sum(map(len, ours)), 1)


def _phrase(revisit: Revisit) -> str:
    """The longest line that is new, of the main text if that has one."""
    known = set(map(steady, _lines(revisit.old.text)))
    own = _lines(revisit.new.main_text)
    lines = sorted(line for line in _lines(revisit.new.text) if steady(line) not in known)
    return max(lines, key=lambda line: (line in own, len(steady(line))), default="")[:160]
