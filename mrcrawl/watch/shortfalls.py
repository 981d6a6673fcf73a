"""What a site offers and the crawl has not got: its gaps, later pages, entries and attachments.

Seeds and lists are read in every pass, so their gaps count for as long as they last. Anything else
counts while it is current, that is, for some days after its link was found.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, Final, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, moment, strings
from mrcrawl.records import FAILURES, Attachment, Cause, Gap, State, URLInfo
from mrcrawl.rules.sites import SiteRules
from mrcrawl.store.tables import LINKS, PAGES
from mrcrawl.urls.links import MOST_PAGES
from mrcrawl.urls.normalize import host_of, target_of
from mrcrawl.watch import health
from mrcrawl.watch.findings import Findings, all_of, any_of, is_file, is_promised, login_at, where
from mrcrawl.watch.health import Health, Sign, Verdict
from mrcrawl.watch.revisit import has_failed
from mrcrawl.watch.soft_errors import FAULTS

_NO_FILES: Final = ("html", "feed", "json", "xml", "css", "javascript")
_TITLE_BYTES: Final = 16
_MANY_LOGINS: Final = 3
_UNCHECKED: Final = Verdict(Health.OK, Sign.UNCHECKED)


class _Miss(NamedTuple):
    """A link that has led to no page."""

    link: URLInfo
    verdict: Verdict


class Shortfalls:
    def __init__(self, findings: Findings) -> None:
        self._findings, self._span = findings, findings.span
        self._pagers: list[_Miss] = []
        self._entries: dict[tuple[str, int], list[_Miss]] = defaultdict(list)
        """By their list, and the pass that found them."""

    def read(self, piece: pa.Table) -> None:
        queued, since = pc.is_valid(piece["due_at"]), moment(self._span.since)
        self._read_queued(piece.filter(queued))
        piece = piece.filter(pc.invert(piece["needed"]))
        current = pc.greater_equal(piece["found_at"], since)
        changed = pc.greater(piece["changes"], 0)
        revised = all_of(changed, pc.greater_equal(piece["record_at"], since))
        self._read_pages(piece, any_of(current, revised))
        self._read_links(piece, current)

    def finish(self) -> None:
        """Judge pagers and entries beside the others of their list."""
        parents = {miss.link.parent for miss in self._pagers} | {url for url, _ in self._entries}
        known = self._findings.look_up(filter(None, parents))
        lists = {
            url: i for url, i in known.items() if i.format and (i.listing or i.seeded or i.paged)
        }
        totals, pages = Counter[tuple[str, int]](), defaultdict[str, list[str]](list)
        for info in self._linked_from(list(lists)):
            if info.paged:
                pages[str(info.parent)] += [info.url] * bool(info.format)
            elif self._findings.is_current(info) and _is_entry(info):
                totals[self._batch_of(info)] += 1
        active = {url for url, _ in totals}
        rules = SiteRules(self._findings.settings).with_learnt(self._findings.reader)
        for link, verdict in self._pagers:
            script = rules[link.host].script(str(link.parent))
            if script and script.recipe and script.recipe.is_list:
                continue  # The list's recipe reads its later pages.
            is_due = self._findings.is_current(link) or link.parent in active
            if is_due and not self._is_past_the_end(link, verdict, lists, pages):
                self._add(link, _of_pager(verdict))
        for batch, misses in self._entries.items():
            if page := lists.get(batch[0]):
                self._judge_entries(page, misses, totals[batch])

    def _read_queued(self, rows: pa.Table) -> None:
        """Count what the pass has left. There may be millions, so most are counted by host."""
        if not rows.num_rows:
            return
        findings = self._findings
        lent = [
            host for host in pc.unique(rows["host"]).to_pylist() if not findings.is_watched(host)
        ]
        apart = pc.or_(rows["paged"], among(rows["host"], lent))
        for info in where(rows, apart):
            hold = findings.holds.get(info.host)
            findings.add(findings.site_of(info), _UNCHECKED, info.url)
            if hold or (info.paged and not self._span.running):
                sign = Sign.LEFT if info.paged or not (hold and hold.cause) else Sign.FILE_FAILED
                self._add(info, _incomplete(sign, hold and hold.reason))
        groups = rows.filter(pc.invert(apart)).group_by("host")
        for row in groups.aggregate([("url", "min"), ("url", "count")]).to_pylist():
            host, url, count = row["host"], row["url_min"], row["url_count"]
            findings.add(host, _UNCHECKED, url, count)
            if hold := findings.holds.get(host):
                verdict = (
                    health.trouble(*hold) if hold.cause else _incomplete(Sign.LEFT, hold.reason)
                )
                findings.add(host, verdict, url, count)

    def _read_pages(self, rows: pa.Table, fresh: Any) -> None:
        """Note what stored pages and files lack. `fresh` is a mask of the new and the amended."""
        findings, paged = self._findings, rows["paged"]
        turned = all_of(paged, pc.greater_equal(rows["fetched_at"], moment(self._span.since)))
        counts = any_of(fresh, turned, rows["seeded"], pc.and_not(rows["listing"], paged))
        is_shown = all_of(pc.is_valid(rows["gap"]), pc.is_valid(rows["scouted"]))
        lacks = any_of(pc.not_equal(rows["gap"], Gap.MAYBE_MORE), is_shown)
        for info in where(rows, all_of(counts, lacks)):
            site = findings.site_of(info, is_file(info))
            gap = Gap.SHELL if info.gap == Gap.MAYBE_MORE else str(info.gap)
            findings.add(site, _incomplete(gap, info.scouted), info.url)
        if findings.settings.attachments == "site":
            for info in where(rows, all_of(fresh, pc.greater(rows["foreign_files"], 0))):
                self._read_foreign(info)
        files = pc.and_not(pc.is_valid(rows["format"]), among(rows["format"], _NO_FILES))
        unread = any_of(files, pc.is_valid(rows["parse_error"]))
        told = among(rows["gap"], [Gap.SCAN])
        # A file that was not read in full has no digest.
        unread = all_of(counts, unread, pc.is_null(rows["text_digest"]), pc.invert(told))
        if infos := where(rows, unread):
            self._read_unread(infos)

    def _read_foreign(self, info: URLInfo) -> None:
        """A page's files count if their host is all that keeps them out."""
        findings, url = self._findings, str(info.foreign_file)
        left = findings.is_watched(info.host) and not findings.is_watched(host_of(url))
        if left and not findings.scope.rejection(url, host_of(url), attachment=Attachment.OWN):
            verdict = Verdict(Health.INCOMPLETE, Sign.FILE_ELSEWHERE, target=url)
            findings.add(info.host, verdict, info.url, info.foreign_files)

    def _read_unread(self, infos: list[URLInfo]) -> None:
        findings, columns = self._findings, ["record_id", "scanned", "truncated"]
        ids = [info.record_id for info in infos]
        pages = findings.reader.read(PAGES, findings.bucket, columns, ids)
        scans, cut = (set(pages[0].filter(pages[name]).to_pylist()) for name in columns[1:])
        for info in infos:
            if cause := _why_unread(info, info.record_id in scans, info.record_id in cut):
                site = findings.site_of(info, is_file(info))
                findings.add(site, _incomplete(cause, info.parse_error), info.url)

    def _read_links(self, rows: pa.Table, current: Any) -> None:
        """Note the links that have been tried, and have not led straight to a page."""
        state, paged = rows["state"], rows["paged"]
        done, untried = pc.equal(state, State.DONE), among(state, [State.WAITING, State.SKIPPED])
        odd = pc.if_else(done, pc.is_valid(rows["cause"]), pc.invert(untried))
        matters = any_of(current, paged, rows["seeded"], all_of(done, has_failed(rows)))
        links = where(rows, all_of(odd, matters, pc.is_null(rows["due_at"])))
        for link, end in zip(links, self._findings.ends(links), strict=True):
            self._count_unchecked(link, end)
            # A link is judged at the URL that it names.
            named = not link.seeded and (link.paged or not link.redirected_from)
            if named and (verdict := _why_missed(link, end)):
                self._read_miss(link, end, verdict)
        capped = pc.greater_equal(rows["turns"], MOST_PAGES)
        for link in where(rows, all_of(current, paged, untried, capped)):
            self._add(link, _incomplete(Sign.PAGING_CAPPED))

    def _count_unchecked(self, link: URLInfo, end: URLInfo) -> None:
        promised = is_file(link)
        never_due = link.state == State.BLOCKED and not (link.seeded or link.paged or promised)
        walled = link.seeded and not link.redirected_from and login_at(link, end)
        if walled or (link.cause in (*FAILURES, *FAULTS) and not never_due):
            self._findings.add(self._findings.site_of(link, promised), _UNCHECKED, link.url)

    def _read_miss(self, link: URLInfo, end: URLInfo, verdict: Verdict) -> None:
        findings = self._findings
        if link.paged:
            self._pagers.append(_Miss(link, verdict))
        elif findings.is_current(link) and is_file(link):
            if not (_had_page(link) or _had_page(end) or (end.format and end.cause in FAILURES)):
                findings.add(findings.site_of(link, True), _of_file(verdict), link.url)
        elif findings.is_current(link) and link.parent and _is_entry(link):
            if _had_page(link) or (link.format and link.cause in FAILURES):
                # An entry that has been read may go, but a login takes it out of sight.
                if verdict.cause in health.LOGINS:
                    self._add(link, verdict)
            elif verdict.cause != Cause.DISALLOWED or _is_title(link.anchor):
                self._entries[self._batch_of(link)].append(_Miss(link, verdict))

    def _linked_from(self, lists: list[str]) -> Iterator[URLInfo]:
        parents = strings(lists)
        for piece in self._findings.pieces() if lists else ():
            current = pc.greater_equal(piece["found_at"], moment(self._span.since))
            tried = pc.invert(among(piece["state"], [State.SKIPPED]))
            test = all_of(among(piece["parent"], parents), tried, any_of(current, piece["paged"]))
            yield from (info for info in where(piece, test) if not info.redirected_from)

    def _batch_of(self, info: URLInfo) -> tuple[str, int]:
        return str(info.parent), bisect_right(self._span.starts, info.found_at or 0.0)

    def _is_past_the_end(
        self,
        link: URLInfo,
        verdict: Verdict,
        lists: dict[str, URLInfo],
        pages: dict[str, list[str]],
    ) -> bool:
        """Whether a pager's page is missing only because the list has ended before it."""
        if verdict.cause not in (Sign.NOT_FOUND, Cause.SAYS_MISSING):
            return False
        parent, place = str(link.parent), (len(link.url), link.url)
        if any((len(url), url) > place for url in pages[parent]):
            return False
        if pages[parent] or (parent in lists and lists[parent].paged):
            return True
        # A list that has shrunk to one page no longer names its second.
        links = self._findings.reader.find(LINKS, pa.table({"source": [parent]}), ["target"])
        return _had_page(link) and link.url not in links["target"].to_pylist()

    def _judge_entries(self, page: URLInfo, misses: list[_Miss], total: int) -> None:
        """`misses` are among the `total` entries that one pass found on a list."""
        anchors = {miss.link.anchor for miss in misses}
        # On a first reading, a lone link that is broken may be any link of the page.
        is_news = (page.first_fetched_at or 0.0) < self._start_before(misses[0].link)
        if len(anchors) < 2 and not (is_news and _is_title(misses[0].link.anchor)):
            return
        logins = [miss for miss in misses if miss.verdict.cause in health.LOGINS]
        if 2 * len(misses) <= total:
            # A row's other links, as to its author, may well be for members only.
            logins = [miss for miss in logins if _is_title(miss.link.anchor)]
            many = len({miss.link.anchor for miss in logins}) >= _MANY_LOGINS
            dead = self._dead_among(page, misses)
            misses = logins * many + dead * (is_news or len({m.link.anchor for m in dead}) > 1)
        for link, verdict in misses:
            if verdict.cause == Cause.LOGIN_FORM:
                self._findings.add(page.host, _UNCHECKED, link.url)
            if verdict.health != Health.BLOCKED:
                verdict = _incomplete(Sign.BROKEN_ENTRIES, verdict.reason)
            self._findings.add(page.host, verdict, link.url)

    def _dead_among(self, page: URLInfo, misses: list[_Miss]) -> list[_Miss]:
        """The titles that lead to no page. Failures are tried again, and count as unchecked."""
        source = pa.table({"source": [page.url]})
        links = self._findings.reader.find(LINKS, source, ["target", "boilerplate"])
        beside = set(links.filter(links["boilerplate"])["target"].to_pylist())
        return [
            miss
            for miss in misses
            if page.listing
            and _is_title(miss.link.anchor)
            and miss.link.url not in beside
            and miss.verdict.cause not in (*FAILURES, *FAULTS, *health.LOGINS)
        ]

    def _start_before(self, info: URLInfo) -> float:
        """The start of the pass that found a URL."""
        return [self._span.since, *self._span.starts][self._batch_of(info)[1]]

    def _add(self, info: URLInfo, verdict: Verdict) -> None:
        self._findings.add(self._findings.site_of(info), verdict, info.url)


def _incomplete(cause: str, reason: str | None = None) -> Verdict:
    return Verdict(Health.INCOMPLETE, cause, reason)


def _why_missed(link: URLInfo, end: URLInfo) -> Verdict | None:
    """Why a link has not led to its page. `end` is where its redirects lead."""
    if login := login_at(link, end):
        return login
    if end.state == State.GONE or end.cause in (*FAILURES, *FAULTS, Cause.SAYS_MISSING, Cause.LOOP):
        return health.trouble(end.cause, end.reason)
    if end.url != link.url and not link.paged and (end.seeded or end.url == link.parent):
        return health.trouble(None, f"redirects to {end.url}")
    return None


def _had_page(info: URLInfo) -> bool:
    return info.changes > 0


def _is_entry(info: URLInfo) -> bool:
    """Unlike a menu's link, an entry has a title or a number."""
    if info.needed or is_file(info):
        return False
    return _is_title(info.anchor) or any(map(str.isdigit, target_of(info.url)))


def _is_title(anchor: str | None) -> bool:
    return len((anchor or "").encode()) >= _TITLE_BYTES


def _of_pager(verdict: Verdict) -> Verdict:
    if verdict.cause in health.LOGINS:
        return verdict
    disallowed = verdict.cause == Cause.DISALLOWED
    return _incomplete(Sign.PAGING_DISALLOWED if disallowed else Sign.PAGING_FAILED, verdict.reason)


def _of_file(verdict: Verdict) -> Verdict:
    if verdict.cause in (Cause.CODE_PAGE, Cause.CHALLENGE):
        return _incomplete(Sign.FILE_CODE)
    if verdict.cause in health.LOGINS:
        return _incomplete(Sign.FILE_LOGIN)
    return _incomplete(Sign.FILE_FAILED, verdict.reason)


def _why_unread(info: URLInfo, scanned: bool, cut: bool) -> str | None:
    if cut:
        return Sign.CUT
    if info.parse_error:
        return Sign.ENCRYPTED if "encrypted:" in info.parse_error else Sign.UNREADABLE
    if info.format == "binary":
        return Sign.UNKNOWN_FORMAT if is_promised(info) else None
    if info.format in ("image", "text"):
        return None  # It may well have no text.
    return Gap.SCAN if scanned else Sign.UNREADABLE
