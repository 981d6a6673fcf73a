"""How far a list is turned: while its pages differ, and in later passes while they have news."""

import time
from collections.abc import Callable
from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, matching, moment, with_columns
from mrcrawl.records import Gap, Outcome
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import ANSWERS, LINKS, URLS
from mrcrawl.urls import posted
from mrcrawl.urls.links import LinkKind
from mrcrawl.urls.shapes import is_resorted

_PAGER: Final = pc.field("kind") == LinkKind.PAGER.value
_ORDINARY: Final = pc.field("kind") == LinkKind.LINK.value
_FEWEST_NEW: Final = 5
"""A list with fewer entries may well have replaced them all."""

AreNew = Callable[[Any], Any]
"""Gives a mask for a column of URLs."""


def without_repeats(
    reader: TableReader, links: pa.Table, sources: pa.Table, parsed: pa.Table, refresh: bool
) -> tuple[pa.Table, pa.Table]:
    """Stop at a page that shows nothing but the entries of the page before it.

    That is the end of a list, unless the page before is the first: then the pager does not work.
    """
    # On a refresh, yesterday's first page may be compared with today's second.
    paged = sources.filter(pc.field("paged") & (pc.field("fetched_at").is_null() | (not refresh)))
    if not paged.num_rows:
        return links, parsed
    parents = pa.table({"source": paged["parent"].drop_null()})
    own = _entries_by_page(links.filter(among(links["source"], paged["url"])))
    earlier = _entries_by_page(reader.find(LINKS, parents))
    repeats, stuck = [], []
    for page in paged.select(["url", "parent", "turns"]).to_pylist():
        entries, before = own.get(page["url"], set()), earlier.get(page["parent"], set())
        repeats += [page["url"]] * (bool(entries) and entries <= before)
        stuck += [page["url"]] * (bool(entries) and entries == before and page["turns"] == 1)
    links = links.filter(~(_PAGER & pc.field("source").isin(pa.array(repeats, pa.string()))))
    return links, _with_gap(_with_gap(parsed, repeats, None), stuck, Gap.PAGER)


def without_resorted(reader: TableReader, links: pa.Table, sources: pa.Table) -> pa.Table:
    """A list in another order is not turned, since the list that links to it is."""
    views = sources.filter(pc.match_substring(sources["url"], "sc", ignore_case=True))
    views = views.filter(~pc.field("seeded") & ~pc.field("paged")).select(["url", "parent"])
    pairs = zip(*views.drop_null().to_pydict().values(), strict=True)
    if not (lists := {url: parent for url, parent in pairs if is_resorted(url, parent)}):
        return links
    parents = pa.table({"source": sorted(set(lists.values()))})
    turned = set(reader.find(LINKS, parents).filter(_PAGER)["source"].to_pylist())
    spared = pa.array([url for url, parent in lists.items() if parent in turned], pa.string())
    return links.filter(~(_PAGER & pc.field("source").isin(spared)))


def turn_pages(links: pa.Table, sources: pa.Table, parsed: pa.Table, are_new: AreNew) -> pa.Table:
    """Of a revisited page's pager, keep the link to the next page, if an entry is new.

    A list that does not put its newest entries first is turned to its end.
    """
    source = matching(sources.select(["url", "fetched_at", "paged"]), "url", links["source"])
    again = pc.and_(pc.equal(links["kind"], LinkKind.PAGER), pc.is_valid(source["fetched_at"]))
    if not pc.any(again).as_py():
        return links
    pagers = links.filter(again).group_by("source").aggregate([("target", "list")])
    nexts = map(_next_page, pagers["source"].to_pylist(), pagers["target_list"].to_pylist())
    pagers = with_columns(pagers, following=pa.array(nexts, pa.string()))
    ordinary = pc.and_(
        among(links["source"], pagers["source"]), pc.equal(links["kind"], LinkKind.LINK)
    )
    # A sidebar of the latest notices would bring new entries to every page of the list.
    with_entries = links["source"].filter(pc.and_not(ordinary, links["boilerplate"]))
    in_sidebar = pc.and_(links["boilerplate"], among(links["source"], with_entries))
    entries = links.filter(
        pc.and_not(ordinary, pc.and_(in_sidebar, source["paged"]).fill_null(False))
    )
    eventful = among(links["source"], entries["source"].filter(are_new(entries["target"])))
    unordered = among(links["source"], parsed.filter(parsed["unordered"])["url"])
    following = matching(pagers, "source", links["source"])["following"]
    turned = pc.and_(pc.or_(eventful, unordered), pc.equal(links["target"], following))
    return _due(links, again).filter(pc.or_(pc.invert(again), turned.fill_null(False)))


def with_all_new(parsed: pa.Table, links: pa.Table, sources: pa.Table, are_new: AreNew) -> pa.Table:
    """Mark the lists that have no pager, and none of whose entries was there at the last visit."""
    known = sources.filter(pc.field("listing") & ~pc.field("paged") & (pc.field("visits") > 0))
    links = links.filter(among(links["source"], known["url"]))
    turned = links.filter(_PAGER)["source"]
    entries = links.filter(pc.invert(among(links["source"], turned)))
    entries = entries.filter(_ORDINARY & ~pc.field("boilerplate"))
    if not entries.num_rows:
        return parsed
    entries = with_columns(entries, follow=are_new(entries["target"]))
    lists = entries.group_by("source").aggregate([("follow", "all"), ([], "count_all")])
    lists = lists.filter(pc.field("follow_all") & (pc.field("count_all") >= _FEWEST_NEW))
    return _with_gap(parsed, lists["source"].to_pylist(), Gap.ALL_NEW)


def posted_again(links: pa.Table) -> pa.Table:
    """A page that is had by a form is fetched only just after the page that holds the form."""
    pagers = pc.equal(links["kind"], LinkKind.PAGER)
    return _due(links, pagers) if pc.any(pagers).as_py() else links


def posted_by_unchanged(reader: TableReader, bucket: int, refresh: bool) -> pa.Table | None:
    """The forms of unchanged pages whose lists are read to their end all the same."""
    answers = reader.read(ANSWERS, bucket, ["url", "outcome"])
    unchanged = answers.filter(pc.field("outcome") == Outcome.UNCHANGED.value)["url"]
    if not len(unchanged):
        return None
    rows = reader.read(URLS, bucket, ["url", "listing", "unordered"], unchanged)
    lists = rows.filter(rows["listing" if refresh else "unordered"])["url"]
    links = reader.read(LINKS, bucket, keys=lists).filter(_PAGER)
    return posted_again(links.filter(pc.match_substring(links["target"], posted.MARK)))


def _due(links: pa.Table, mask: Any) -> pa.Table:
    modified_at = pc.if_else(mask, moment(time.time()), links["modified_at"])
    return with_columns(links, modified_at=modified_at)


def _with_gap(parsed: pa.Table, urls: list[str], gap: Gap | None) -> pa.Table:
    value = pa.scalar(gap and gap.value, pa.string())
    return with_columns(parsed, gap=pc.if_else(among(parsed["url"], urls), value, parsed["gap"]))


def _entries_by_page(links: pa.Table) -> dict[str, set[str]]:
    entries = links.filter(_ORDINARY & ~pc.field("boilerplate") & pc.field("target").is_valid())
    lists = entries.group_by("source").aggregate([("target", "list")])
    return dict(
        zip(lists["source"].to_pylist(), map(set, lists["target_list"].to_pylist()), strict=True)
    )


def _next_page(url: str, pages: list[str]) -> str | None:
    """A script pager names every page on every page. A longer number is a higher one."""
    later = [page for page in pages if url not in pages or (len(page), page) > (len(url), url)]
    return min(later, key=lambda page: (len(page), page), default=None)
