"""The pages that are new, changed or gone: one row each, for a pass or a longer period."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import Final, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import (
    among,
    conform,
    matching,
    runs,
    strings,
    to_rows,
    to_table,
    with_columns,
)
from mrcrawl.records import Change, HTMLPage, Time, URLInfo
from mrcrawl.reports.departures import departures
from mrcrawl.reports.fields import with_fields
from mrcrawl.reports.matches import Matches, match_query
from mrcrawl.reports.reader import Store
from mrcrawl.search.query import Query
from mrcrawl.store.tables import CHANGES, PAGES, URLS
from mrcrawl.urls.identity import may_vary, without_stamps
from mrcrawl.watch.compare import differing_lines, has_changed
from mrcrawl.watch.difference import describe
from mrcrawl.watch.entries import Entries
from mrcrawl.watch.gates import is_gate
from mrcrawl.watch.history import Event, Step, net_event
from mrcrawl.watch.period import Since, period
from mrcrawl.watch.soft_errors import MISSING

WEB_PAGES: Final = ("html", "feed")
_BATCH: Final = 1000
"""Pages whose versions are in memory at once."""
_STEPS: Final = 3
"""The latest changes before the period, and within it, that are looked at."""
_KNOWN: Final = (
    "url host state cause parent anchor redirect_to redirected_from paged listing format "
    "duplicate_of text_digest digest visits"
).split()
_OF_PAGE: Final = ["record_id", "title", "published", "format", "filename", "fields", "evidence"]


class ChangeRow(NamedTuple):
    url: str
    change: str
    title: str
    difference: str = ""
    published: str | None = None
    host: str | None = None
    parent: str | None = None
    anchor: str | None = None
    format: str | None = None
    filename: str | None = None
    duplicate_of: str | None = None
    fetched_at: Time | None = None
    pass_number: int | None = None
    fields: str | None = None
    evidence: str | None = None
    record_id: str | None = None
    """Of its latest version that is no error page."""


def changes(
    store: Store, since: Since = None, match: str | Iterable[str] | None = None, lists: bool = False
) -> Iterator[pa.Table]:
    """With `lists`, a list also has a row when only its entries have come and gone."""
    query = None if match is None else match_query(store, match)
    hidden = sorted({"fields", "evidence", "record_id"} - set(store.settings.field_names))
    for parts in change_rows(store, since, lists):
        for rows in [_matched(store, pa.concat_tables(parts), query)] if query else parts:
            yield rows.drop_columns(hidden)


def change_rows(store: Store, since: Since, lists: bool = False) -> Iterator[Iterator[pa.Table]]:
    """Each bucket's rows with their fields, in at least one table. The first group is empty."""
    recent = period(since, [one.started_at for one in store.commit.passes])
    empty = with_fields(store, 0)(to_table(ChangeRow, []))
    yield iter([empty])
    for number in store.commit.filled(CHANGES):
        pieces = store.scan(CHANGES, number, ["url", "pass_number", "fetched_at"])
        touched = pc.unique(pa.concat_tables(piece.filter(recent) for piece in pieces)["url"])
        if not lists:
            # The answers to searches and to a pager's forms are lists.
            touched = touched.filter(pc.invert(pc.match_substring_regex(touched, r"#\w+=")))
        if len(touched):
            rows = _Bucket(store, number, touched, recent, lists).rows()
            yield chain([empty], map(with_fields(store, number, touched), rows))


def _matched(store: Store, rows: pa.Table, query: Query) -> pa.Table:
    matches, terms = Matches(store, rows, [query]), query.terms
    kept = sorted(matches.rows(query))
    passages = strings(matches.contexts([(row, terms) for row in kept]))
    return with_columns(rows.take(pa.array(kept, pa.int64())), match=passages)


class _Bucket:
    def __init__(
        self, store: Store, number: int, touched: pa.Array, recent: pc.Expression, lists: bool
    ) -> None:
        self._store, self._number, self._recent = store, number, recent
        self._lists, self._touched = lists, touched
        self._known = _with_identity(store.read(URLS, number, _KNOWN))
        self._entries: tuple[str, Entries] | None = None

    def rows(self) -> Iterator[pa.Table]:
        known = self._known
        pages = known["page"].filter(among(known["url"], self._touched))
        members = known.filter(among(known["page"], pages))
        pieces = self._store.scan(CHANGES, self._number)
        log = pa.concat_tables(p.filter(among(p["url"], members["url"])) for p in pieces)
        log = with_columns(log, page=matching(members, "url", log["url"])["page"])
        counts = log.group_by("page").aggregate([([], "count_all")])
        once = among(log["page"], counts.filter(pc.field("count_all") == 1)["page"])
        once = pc.and_(once, pc.equal(log["change"], "new"))
        yield from self._first_seen(log.filter(once))
        log = log.filter(pc.invert(once))
        log = pa.concat_tables(
            with_columns(part, recent=pa.repeat(recent, part.num_rows))
            for recent, part in (
                (False, log.filter(~self._recent)),
                (True, log.filter(self._recent)),
            )
        ).sort_by([(name, "ascending") for name in ("host", "page", "pass_number", "fetched_at")])
        self._changed = log.filter(pc.field("recent") & (pc.field("change") != "new"))["url"]
        gone = log.filter(pc.field("change") == "gone")["url"]
        self._departures = departures(self._store, self._number, gone, known)
        chains = list(runs(log["page"]))
        for first in range(0, len(chains), _BATCH):
            parts = [log.slice(start, size) for _, start, size in chains[first : first + _BATCH]]
            yield to_table(ChangeRow, self._seen_before(parts))

    def _first_seen(self, log: pa.Table) -> Iterator[pa.Table]:
        """Most rows are such, so they need no Python and no text."""
        known = matching(self._known, "url", log["url"])
        taken = {name: known[name] for name in ("parent", "anchor", "duplicate_of", "paged")}
        log = with_columns(log, **taken)
        log = log.filter(pc.invert(among(log["url"], _restamped(log["url"], self._known))))
        if not self._lists:
            log = log.filter(~pc.field("paged") | (pc.field("pass_number") == 1))
        for piece in self._store.scan(PAGES, self._number, _OF_PAGE, log["record_id"]):
            rows = matching(log, "record_id", piece["record_id"])
            rows = with_columns(rows, **{name: piece[name] for name in _OF_PAGE})
            untitled = pc.equal(rows["title"], "")
            name = pc.coalesce(rows["filename"], rows["anchor"], "")
            rows = with_columns(rows, title=pc.if_else(untitled, name, rows["title"]))
            yield conform(ChangeRow, rows.sort_by([("host", "ascending"), ("url", "ascending")]))

    def _seen_before(self, chains: list[pa.Table]) -> Iterator[ChangeRow]:
        log = pa.concat_tables(chains).combine_chunks()
        known = self._known.filter(among(self._known["url"], log["url"]))
        infos = {info.url: info for info in to_rows(URLInfo, conform(URLInfo, known))}
        steps: dict[str, dict[bool, list[Change]]] = defaultdict(lambda: {False: [], True: []})
        marks = zip(log["page"].to_pylist(), log["recent"].to_pylist(), strict=True)
        for change, (name, recent) in zip(to_rows(Change, log), marks, strict=True):
            is_real = change.record_id or (change.url, change.pass_number) in self._departures
            if is_real and not is_gate(name, change.url):
                steps[name][recent] = [*steps[name][recent][1 - _STEPS :], change]
        ids = {c.record_id for parts in steps.values() for part in parts.values() for c in part}
        rows = self._store.rows(PAGES, self._number, filter(None, ids))
        versions = {page.record_id: page for page in rows}
        for parts in steps.values():
            history = [
                Step(change, versions.get(change.record_id), recent)
                for recent, part in parts.items()
                for change in part
            ]
            if (event := net_event(history)) and (row := self._row(event, infos[event.page.url])):
                yield row

    def _row(self, event: Event, info: URLInfo) -> ChangeRow | None:
        page, change = event.page, event.step.change
        if event.change == "changed" and event.earlier:
            difference = self._difference(event.earlier, page, info)
        elif info.paged and not self._lists:
            return None
        elif event.change == "gone":
            difference = (
                MISSING if event.step.page else self._departures[change.url, change.pass_number]
            )
        elif event.earlier and has_changed(event.earlier, page):
            lines = differing_lines(event.earlier, page)
            difference = f"back after being gone | {describe(event.earlier, page, *lines)}"
        else:
            difference = "back after being gone, and unchanged" if event.earlier else ""
        if difference is None:
            return None
        title = page.title or page.filename or info.anchor or ""
        return ChangeRow(
            url=page.url,
            change=event.change,
            title=title,
            difference=difference,
            published=page.published,
            host=change.host,
            parent=info.parent,
            anchor=info.anchor,
            format=page.format,
            filename=page.filename,
            duplicate_of=info.duplicate_of,
            fetched_at=change.fetched_at,
            pass_number=change.pass_number,
            fields=page.fields,
            evidence=page.evidence,
            record_id=page.record_id,
        )

    def _difference(self, old: HTMLPage, new: HTMLPage, info: URLInfo) -> str | None:
        before, after = differing_lines(old, new)
        if not (before or after or has_changed(old, new)):
            return None
        if info.paged and not self._lists and new.format in ("xml", "json"):
            return None  # It is all entries.
        hides_entries = not self._lists and old.format == new.format and new.format in WEB_PAGES
        if hides_entries and self._entries_of(info.host).explain(before, after, info.listing):
            return None
        moved = f"moved from {old.url} | " if old.url != new.url else ""
        return moved + describe(old, new, before, after)

    def _entries_of(self, host: str) -> Entries:
        """Rows come host by host, so one host's are kept at a time."""
        if self._entries is None or self._entries[0] != host:
            rows = self._anchors.get(host)
            reported = rows.filter(rows["reported"])["anchor"].to_pylist() if rows else []
            self._entries = host, Entries(rows["anchor"].to_pylist() if rows else [], reported)
        return self._entries[1]

    @cached_property
    def _anchors(self) -> dict[str, pa.Table]:
        known = self._known
        lists = known["url"].filter(known["listing"])
        # A file that a page names is part of what the page says, unless the page is a list.
        is_file = pc.field("format").is_valid() & ~pc.field("format").isin(WEB_PAGES)
        is_entry = (~is_file | pc.field("parent").isin(lists.combine_chunks())) & (
            pc.field("visits") > 0
        )
        rows = known.filter(is_entry & pc.field("anchor").is_valid())
        rows = with_columns(rows, reported=among(rows["url"], self._changed))
        rows = rows.select(["host", "anchor", "reported"]).sort_by("host")
        return {host: rows.slice(start, size) for host, start, size in runs(rows["host"])}


def _restamped(urls: pa.ChunkedArray, known: pa.Table) -> pa.ChunkedArray:
    """Those of some new URLs that were known, with the same text and anchor, but for a token."""
    rows = known.filter(may_vary(known["url"]))
    rows = rows.filter(pc.not_equal(without_stamps(rows["url"]), rows["url"]))
    bare = without_stamps(rows["url"])
    # With nothing else in the address, the token may be what names the file.
    parent = pc.if_else(pc.match_substring_regex(bare, r"=[^&]|\d[^/]*$"), "", rows["parent"])
    text = pc.coalesce(rows["text_digest"], rows["digest"])
    keys = pc.binary_join_element_wise(
        bare, text, rows["anchor"], parent, "\n", null_handling="replace"
    )
    is_new = among(rows["url"], urls)
    return rows["url"].filter(pc.and_(is_new, among(keys, keys.filter(pc.invert(is_new)))))


def _with_identity(known: pa.Table) -> pa.Table:
    """A page that moves keeps its history: its `page` is the URL that leads to it."""
    moves = known.filter(pc.is_valid(known["redirect_to"]))
    paths = (
        pc.replace_substring_regex(moves[n], "^.*?//[^/]*", "") for n in ("url", "redirect_to")
    )
    former = matching(moves.filter(pc.equal(*paths)), "redirect_to", known["url"])["url"]
    return with_columns(known, page=pc.coalesce(known["redirected_from"], former, known["url"]))
