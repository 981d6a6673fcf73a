"""Entries that have left a list while their neighbours stayed, and that have come back.

An entry may only have moved to the next page, so this is told when all of a pass's pages are in.
"""

import json
from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any, Final, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, hosts_of, moment, strings
from mrcrawl.records import Change, PageLink, State
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import CHANGES, URLS
from mrcrawl.urls.links import LinkKind
from mrcrawl.urls.normalize import host_of, normalize
from mrcrawl.watch.compare import Comparison
from mrcrawl.watch.entries import Entry
from mrcrawl.watch.view import View

DELISTED: Final = "delisted"
RELISTED: Final = "relisted"
_KNOWN: Final = "url host state cause found_at published_at unordered".split()
_NO_BOX: Final = -1
_MOST_STEPS: Final = 500
_FEWEST_TO_REORDER: Final = 6
"""Fewer entries may have kept most of their order by chance."""
_LAST_ENTRIES: Final = 3
Boxes = list[list[str]]
"""The entries of a page, in order, for each list on it."""
Place = tuple[list[str], int]
"""A box, and a position in it."""


class Shift(NamedTuple):
    """One page of a list, before and after a pass."""

    url: str
    before: Boxes
    after: Boxes


def shift_of(
    before: Sequence[PageLink], after: Sequence[PageLink], compared: Comparison | None
) -> str | None:
    """What the table of changes keeps of a list's page whose entries are not what they were."""
    sides = zip((compared.old, compared.new), compared.entries, strict=True) if compared else ()
    boxes = [_box_by_target(view, entries) for view, entries in sides] or [{}, {}]
    was, now = _boxes(before, boxes[0]), _boxes(after, boxes[1])
    return None if was == now else json.dumps([was, now])


def _box_by_target(view: View, entries: list[Entry]) -> dict[str, int]:
    """For each link that a page shows. An entry that is there twice belongs to the longer list."""
    sizes = Counter(entry.box for entry in entries)
    ranked = sorted((e for e in entries if e.is_own), key=lambda entry: sizes[entry.box])
    shown = {view.target(href): _NO_BOX for line in view.lines for href, _ in line.links}
    return shown | {view.target(entry.href): entry.box for entry in ranked}


def _boxes(links: Sequence[PageLink], box_of: Mapping[str, int]) -> Boxes:
    """Entries that scripts or data give are not shown, and make one list."""
    boxes: dict[int | str | None, list[str]] = defaultdict(list)
    for link in links:
        if link.target and link.kind == LinkKind.LINK:
            written = link.spelling and normalize(link.spelling)
            box = box_of.get(written or link.target)
            if not link.boilerplate or (box_of and box != _NO_BOX):
                boxes[link.target if box == _NO_BOX else box].append(link.target)
    return list(boxes.values())


def delistings(reader: TableReader, bucket: int, number: int, started_at: float) -> list[Change]:
    """The rows that a pass adds for the lists of one bucket. They belong in their URLs' buckets."""
    if not (shifts := _shifts(reader, bucket, number)):
        return []
    listed = {url for shift in shifts.values() for box in shift.after for url in box}
    unlisted = {url for shift in shifts.values() for box in shift.before for url in box} - listed
    known = _rows(reader, listed | unlisted | shifts.keys(), _KNOWN)
    old = set(known.filter(pc.field("found_at") < moment(started_at))["url"].to_pylist())
    lists: dict[str, list[Shift]] = defaultdict(list)
    parents = _pages_before(reader, bucket)
    for url in sorted(shifts):
        lists[_first_page(url, parents)].append(shifts[url])
    dates = dict(
        zip(*known.select(["url", "published_at"]).drop_null().to_pydict().values(), strict=True)
    )
    unordered = known.filter(known["unordered"])["url"].to_pylist()
    partly_read = set(parents.values()).difference(unordered)
    left = {
        url: first
        for first, pages in lists.items()
        for url, page in _left(first, pages, old)
        if not (first in partly_read and _is_older(url, page, dates))
    }
    is_there = pc.field("state").isin([State.DONE, State.REDIRECTED]) & pc.field("cause").is_null()
    stored = known.filter(among(known["url"], left)).filter(is_there)["url"].to_pylist()
    away = _away(reader, strings(listed | set(left)))
    news = [(url, DELISTED, left[url]) for url in stored if url not in away]
    news += (
        (url, RELISTED, first)
        for first, pages in lists.items()
        for url in {url for page in pages for box in page.after for url in box}
        if away.get(url) == first
    )
    return [
        Change(url, host_of(url), change, number, started_at, None, None, reason=first)
        for url, change, first in sorted(news)
    ]


def _shifts(reader: TableReader, bucket: int, number: int) -> dict[str, Shift]:
    """A pass may read a page twice, as when it finds it empty and has it scouted."""
    pieces = reader.scan(CHANGES, bucket, ["url", "pass_number", "fetched_at", "entries"])
    parts = (piece.filter(pc.field("pass_number") == number).drop_null() for piece in pieces)
    shifts: dict[str, Shift] = {}
    for row in sorted(
        (r for part in parts for r in part.to_pylist()), key=itemgetter("fetched_at")
    ):
        url, (before, after) = row["url"], json.loads(row["entries"])
        shifts[url] = Shift(url, shifts[url].before if url in shifts else before, after)
    return shifts


def _left(first: str, pages: list[Shift], old: set[str]) -> Iterator[tuple[str, Shift]]:
    """The entries that have been taken off a list, each with the page that it was on."""
    boxes = sorted((box for page in pages for box in page.after), key=len)
    places = {url: (box, at) for box in boxes for at, url in enumerate(box)}
    for page in pages:
        longest = max(map(len, page.before), default=0)
        for box in page.before:
            # A box beside the list may pick from any of its pages.
            is_beside = 2 * len(box) <= longest
            stayed = [
                at
                for at, url in enumerate(box)
                if url in places and not (is_beside and len(places[url][0]) >= longest)
            ]
            slip = _slip([places[box[at]] for at in stayed])
            if not stayed or (slip and len(stayed) < max(_FEWEST_TO_REORDER, 3 * slip)):
                continue  # It is a ranking, or a random choice.
            gaps = zip([-1, *stayed], [*stayed, len(box)], strict=True)
            for number, (start, end) in enumerate(gaps):
                above = places[box[start]] if start >= 0 else None
                below = places[box[end]] if end < len(box) else None
                if slip:
                    # Near the end, it may have slipped to a page that was not read.
                    has_left = bool(above) and end - start <= 3 and len(stayed) - number > slip
                elif above and below:
                    # Between two pinned entries, the others come and age off.
                    came = below[1] - above[1] - 1 if above[0] is below[0] else 0
                    has_left = came == 0 or (end - start == 2 and len(stayed) > 2)
                elif is_beside:
                    has_left = False
                elif above:
                    has_left = _neighbour(above, 1) in old
                else:
                    has_left = page.url != first and _neighbour(below, -1) in old
                yield from ((url, page) for url in box[start + 1 : end] if has_left)


def _slip(places: list[Place]) -> int:
    """By how many others an entry has been overtaken, at most. One alone may have moved further."""
    later: dict[int, list[int]] = defaultdict(list)
    slips = [0, 0]
    for box, at in reversed(places):
        slips.append(bisect_left(later[id(box)], at))
        insort(later[id(box)], at)
    *_, second, most = sorted(slips)
    return max(second, min(most, 1))


def _is_older(url: str, page: Shift, dates: Mapping[str, Any]) -> bool:
    """Whether an entry was older than the last ones of its page, as one that is pinned is."""
    last = max(page.before, key=len, default=[])[-_LAST_ENTRIES:]
    return url in dates and all(other in dates and dates[url] < dates[other] for other in last)


def _neighbour(place: Place | None, step: int) -> str | None:
    """At the edge of a page, the entry that has closed the gap is the other neighbour."""
    return place[0][place[1] + step] if place and 0 <= place[1] + step < len(place[0]) else None


def _rows(reader: TableReader, urls: set[str], columns: list[str]) -> pa.Table:
    wanted = strings(urls)
    return reader.find(
        URLS, pa.table({"url": wanted, "host": hosts_of(wanted)}).drop_null(), columns
    )


def _pages_before(reader: TableReader, bucket: int) -> dict[str, str]:
    """For each later page of a list, the page that has led to it."""
    pieces = reader.scan(URLS, bucket, ["url", "parent", "paged", "seeded"])
    later = (piece.filter(pc.field("paged") & ~pc.field("seeded")).to_pydict() for piece in pieces)
    return {u: p for rows in later for u, p in zip(rows["url"], rows["parent"], strict=True)}


def _first_page(url: str, parents: Mapping[str, str]) -> str:
    for _ in range(_MOST_STEPS):
        if not (parent := parents.get(url)):
            break
        url = parent
    return url


def _away(reader: TableReader, urls: pa.Array) -> dict[str, str]:
    """Those of some URLs that are delisted now, each with its list."""
    rows = []
    for bucket in {reader.bucket_of(h) for h in pc.unique(hosts_of(urls)).drop_null().to_pylist()}:
        for piece in reader.scan(CHANGES, bucket, ["pass_number", "url", "change", "reason"]):
            piece = piece.filter(among(piece["change"], [DELISTED, RELISTED]))
            rows += piece.filter(among(piece["url"], urls)).to_pylist()
    latest = {row["url"]: row for row in sorted(rows, key=lambda row: row["pass_number"])}
    return {url: row["reason"] for url, row in latest.items() if row["change"] == DELISTED}
