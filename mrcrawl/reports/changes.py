"""The pages that are new, changed or gone: one row each, for a pass or a longer period."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import chain
from typing import Final, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import (
    among,
    conform,
    runs,
    strings,
    to_rows,
    to_table,
    with_columns,
)
from mrcrawl.base.lookup import Lookup
from mrcrawl.records import Change, Time, URLInfo
from mrcrawl.reports.amendments import Entries, edits_between
from mrcrawl.reports.departures import departures
from mrcrawl.reports.fields import with_fields
from mrcrawl.reports.identity import aliases, restamped
from mrcrawl.reports.matches import Matches, match_query
from mrcrawl.reports.reader import Store
from mrcrawl.rules.sites import SiteRules
from mrcrawl.search.query import Query
from mrcrawl.store.tables import CHANGES, PAGES, URLS
from mrcrawl.watch.compare import is_opaque
from mrcrawl.watch.delisting import DELISTED, RELISTED
from mrcrawl.watch.difference import describe
from mrcrawl.watch.edits import Edit
from mrcrawl.watch.gates import is_gate
from mrcrawl.watch.health import sources_of
from mrcrawl.watch.history import Event, Step, net_event
from mrcrawl.watch.learning import lessons
from mrcrawl.watch.noise import NOISE, without_noise
from mrcrawl.watch.period import Latest, Since, period
from mrcrawl.watch.soft_errors import MISSING

_BATCH: Final = 1000
"""Pages whose versions are in memory at once."""
_STEPS: Final = 3
"""The latest changes before the period, and within it, that are looked at."""
_KNOWN: Final = "url host parent anchor paged listing duplicate_of".split()
_TOUCHES: Final = ["url", "host", "change", "pass_number", "fetched_at", "edits"]
LATEST_FIRST: Final = [("fetched_at", "descending"), ("url", "ascending")]
_LOGGED: Final = [name for name in Change._fields if name != "entries"]
_OF_FIRST: Final = ["row", "record_id", "pass_number", "fetched_at"]
_OF_URL: Final = ("url", "host", "parent", "anchor", "duplicate_of", "paged")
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
    for number, touched, bare in change_rows(store, since, lists):
        parts = map(with_fields(store, number, touched), bare)
        for rows in [_matched(store, pa.concat_tables(parts), query)] if query else parts:
            yield rows.drop_columns(hidden)


def change_rows(
    store: Store, since: Since, lists: bool = False
) -> Iterator[tuple[int, pa.Array, Iterable[pa.Table]]]:
    """Each bucket with its touched URLs, and its ChangeRows in at least one table.

    The first group is empty, and comes even if nothing has changed.
    """
    recent = period(since, [one.started_at for one in store.commit.passes])
    empty = to_table(ChangeRow, [])
    yield 0, strings([]), [empty]
    only = _latest(store, recent, since.pages) if isinstance(since, Latest) else None
    for number in store.commit.filled(CHANGES) if only is None else only:
        rules = _rules(store, number)
        if only is None:
            pieces = store.scan(CHANGES, number, _TOUCHES)
        else:
            pieces = store.search(CHANGES, number, "url", only[number], _TOUCHES)
        urls = (without_noise(piece.filter(recent), rules)["url"] for piece in pieces)
        touched = pc.unique(pa.chunked_array([c for u in urls for c in u.chunks], pa.string()))
        if not lists:
            # The answers to searches and to a pager's forms are lists.
            touched = touched.filter(pc.invert(pc.match_substring_regex(touched, r"#\w+=")))
        if len(touched):
            rows = _Bucket(store, rules, number, touched, recent, lists).rows()
            yield number, touched, chain([empty], rows)


def _latest(store: Store, recent: pc.Expression, pages: int) -> dict[int, list[str]]:
    """By bucket, the URLs of a period's last changes."""
    wanted, best = recent & (pc.field("change") != NOISE), []
    for number in store.commit.filled(CHANGES):
        for piece in store.scan(CHANGES, number, ["url", "change", "pass_number", "fetched_at"]):
            if len(rows := piece.filter(wanted)):
                rows = rows.take(pc.select_k_unstable(rows, pages, LATEST_FIRST))
                best.append(with_columns(rows, bucket=pa.repeat(number, len(rows))))
    urls = defaultdict(list)
    if best:
        for row in pa.concat_tables(best).sort_by(LATEST_FIRST)[:pages].to_pylist():
            urls[row["bucket"]].append(row["url"])
    return urls


def _rules(store: Store, bucket: int) -> SiteRules:
    """Noise is learnt when a run ends. For one that has not, that is done here."""
    passes = store.commit.passes
    if len(passes) < 2 or passes[-1].surveyed == sources_of(store.commit):
        return store.rules
    rules = store.rules.with_learnt(store)
    for row in lessons(store, bucket, len(passes), passes[-1].started_at):
        rules.add(row)
    return rules


def _matched(store: Store, rows: pa.Table, query: Query) -> pa.Table:
    matches, terms = Matches(store, rows, [query]), query.terms
    kept = sorted(matches.rows(query))
    passages = strings(matches.contexts([(row, terms) for row in kept]))
    return with_columns(rows.take(pa.array(kept, pa.int64())), match=passages)


class _Bucket:
    def __init__(
        self,
        store: Store,
        rules: SiteRules,
        number: int,
        touched: pa.Array,
        recent: pc.Expression,
        lists: bool,
    ) -> None:
        self._store, self._number, self._recent = store, number, recent
        self._lists, self._rules = lists, rules
        self._known = aliases(store, number, touched, _KNOWN)
        self._anchors = cache(partial(_anchors, store, number))

    def rows(self) -> Iterator[pa.Table]:
        appeared, log = self._logs()
        yield from self._first_seen(appeared)
        log = with_columns(log, page=self._known["page"].take(log["row"]))
        log = log.sort_by([(n, "ascending") for n in ("host", "page", "pass_number", "fetched_at")])
        self._changed = log.filter(pc.field("recent") & (pc.field("change") != "new"))["url"]
        gone = log.filter(pc.field("change") == "gone")["url"]
        self._departures = departures(self._store, self._number, gone)
        chains = list(runs(log["page"]))
        for first in range(0, len(chains), _BATCH):
            parts = [log.slice(start, size) for _, start, size in chains[first : first + _BATCH]]
            yield to_table(ChangeRow, self._seen_before(parts))

    def _logs(self) -> tuple[pa.Table, pa.Table]:
        """The changes of the pages that have only appeared, in few columns; and all others.

        `row` is the place of a change's URL among the known ones.
        """
        pages = self._known["page"].combine_chunks().dictionary_encode().indices.to_numpy()
        urls, pieces = Lookup(self._known["url"]), deque[pa.Table]()
        logged = self._store.search(CHANGES, self._number, "url", urls, _LOGGED)
        for piece in map(self._steps, chain([to_table(Change, [])], logged)):
            pieces.append(with_columns(piece, row=urls.places(piece["url"]).cast(pa.int64())))
        counts = np.bincount(np.concatenate([pages[piece["row"]] for piece in pieces]))
        appeared, others = [], []
        while pieces:  # Each is let go at once, since a host may have millions of rows.
            piece = pieces.popleft()
            once = pc.and_(counts[pages[piece["row"]]] == 1, pc.equal(piece["change"], "new"))
            appeared.append(piece.select(_OF_FIRST).filter(once))
            others.append(piece.filter(pc.invert(once)))
        return pa.concat_tables(appeared), pa.concat_tables(others)

    def _steps(self, log: pa.Table) -> pa.Table:
        """The rows that are no noise, each with whether it is in the period."""
        earlier = log.filter(~self._recent & (pc.field("change") != NOISE))
        parts = {False: earlier, True: without_noise(log.filter(self._recent), self._rules)}
        return pa.concat_tables(
            with_columns(
                conform(Change, part),
                edits=pc.utf8_slice_codeunits(part["edits"], 0, 0),
                recent=pa.repeat(recent, part.num_rows),
            )
            for recent, part in parts.items()
        )

    def _first_seen(self, log: pa.Table) -> Iterator[pa.Table]:
        """Most rows are such, so they need no Python and no text."""
        known = self._known.select(_OF_URL)
        old = restamped(self._store, self._number, known["url"].take(log["row"]))
        log = log.filter(pc.invert(among(known["url"], old).take(log["row"])))
        if not self._lists:
            is_later = pc.greater(log["pass_number"], 1)
            log = log.filter(pc.invert(pc.and_(known["paged"].take(log["row"]), is_later)))
        log = log.combine_chunks()
        ids = Lookup(log["record_id"])
        for piece in self._store.scan(PAGES, self._number, _OF_PAGE, ids):
            rows = log.take(ids.places(piece["record_id"]))
            rows = with_columns(
                rows,
                **{name: known[name].take(rows["row"]) for name in _OF_URL},
                **{name: piece[name] for name in _OF_PAGE},
                change=pa.repeat("new", len(rows)),
            )
            untitled = pc.equal(rows["title"], "")
            name = pc.coalesce(rows["filename"], rows["anchor"], "")
            rows = with_columns(rows, title=pc.if_else(untitled, name, rows["title"]))
            yield conform(ChangeRow, rows.sort_by([("host", "ascending"), ("url", "ascending")]))

    def _seen_before(self, chains: list[pa.Table]) -> Iterator[ChangeRow]:
        log = pa.concat_tables(chains).combine_chunks()
        known = self._known.filter(among(self._known["url"], log["url"]))
        infos = {info.url: info for info in to_rows(URLInfo, conform(URLInfo, known))}
        events = [(event, infos[event.page.url]) for event in self._events(log)]
        edits = [self._edits(event, info) for event, info in events]
        entries = Entries(self._store, chain(*edits), self._anchors, self._changed)
        for (event, info), found in zip(events, edits, strict=True):
            found = found if self._lists else entries.untold(found, info.host)
            if row := self._row(event, info, found):
                yield row

    def _events(self, log: pa.Table) -> Iterator[Event]:
        steps: dict[str, dict[bool, list[Change]]] = defaultdict(lambda: {False: [], True: []})
        listings: dict[str, list[Step]] = defaultdict(list)
        marks = zip(log["page"].to_pylist(), log["recent"].to_pylist(), strict=True)
        for change, (name, recent) in zip(to_rows(Change, log), marks, strict=True):
            is_real = change.record_id or (change.url, change.pass_number) in self._departures
            if change.change in (DELISTED, RELISTED):
                listings[name].append(Step(change, None, recent))
            elif is_real and not is_gate(name, change.url):
                earlier, later = steps[name].values()
                if recent and not later and earlier and _follows_noise(change, earlier[-1]):
                    earlier.append(earlier[-1]._replace(record_id=change.previous_id, edits=""))
                steps[name][recent] = [*steps[name][recent][1 - _STEPS :], change]
        ids = {c.record_id for parts in steps.values() for part in parts.values() for c in part}
        rows = self._store.rows(PAGES, self._number, filter(None, ids))
        versions = {page.record_id: page for page in rows}
        for name, parts in steps.items():
            history = [
                Step(change, versions.get(change.record_id), recent)
                for recent, part in parts.items()
                for change in part
            ]
            site = self._rules[history[0].change.host]
            if event := net_event(history, listings.get(name, []), site):
                yield event

    def _edits(self, event: Event, info: URLInfo) -> list[Edit]:
        if event.change == "gone" or event.earlier is None:
            return []
        return edits_between(self._store, self._rules, event.earlier, event.page, info, self._lists)

    def _difference(self, event: Event, info: URLInfo, edits: list[Edit]) -> str | None:
        old, new, change = event.earlier, event.page, event.step.change
        is_file = self._lists or not info.paged
        differs = old and (edits or (is_file and old.digest != new.digest and is_opaque(old, new)))
        told = describe(old, new, edits) if old and differs else None
        if event.change == "changed" and old:
            return f"moved from {old.url} | {told}" if told and old.url != new.url else told
        if info.paged and not self._lists:
            return None
        if change.change in (DELISTED, RELISTED):
            how = "no longer listed" if change.change == DELISTED else "listed again"
            return f"{how} on {change.reason}"
        if event.change == "gone":
            why = (change.reason or MISSING) if event.step.page else None
            return why or self._departures[change.url, change.pass_number]
        if old is None:
            return ""
        return f"back after being gone | {told}" if told else "back after being gone, and unchanged"

    def _row(self, event: Event, info: URLInfo, edits: list[Edit]) -> ChangeRow | None:
        page, change = event.page, event.step.change
        if (difference := self._difference(event, info, edits)) is None:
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


def _anchors(store: Store, bucket: int) -> pa.Table:
    rows = store.read(URLS, bucket, ["host", "anchor", "visits"])
    return rows.filter(pc.field("visits") > 0).drop_columns("visits")


def _follows_noise(change: Change, earlier: Change) -> bool:
    """Whether versions with nothing but noise lie between two changes of a page."""
    is_page = earlier.record_id and not earlier.cause and earlier.url == change.url
    return bool(is_page and change.previous_id not in (None, earlier.record_id))
