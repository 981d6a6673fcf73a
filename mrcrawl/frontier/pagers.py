"""Turning the pages of a list that is read again: one at a time, while they have new entries."""

import time
from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, matching, moment, with_columns
from mrcrawl.urls.links import LinkKind


def turn_pages(links: pa.Table, source: pa.Table, are_new: Callable[[Any], Any]) -> pa.Table:
    """Of a revisited page's pager, keep the link to the next page, if an entry is new.

    `source` has the row of each link's page, and `are_new` gives a mask for a column of URLs.
    """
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
    eventful = entries["source"].filter(are_new(entries["target"]))
    following = matching(pagers, "source", links["source"])["following"]
    turned = pc.and_(among(links["source"], eventful), pc.equal(links["target"], following))
    modified_at = pc.if_else(again, moment(time.time()), links["modified_at"])
    wanted = pc.or_(pc.invert(again), turned.fill_null(False))
    return with_columns(links, modified_at=modified_at).filter(wanted)


def _next_page(url: str, pages: list[str]) -> str | None:
    """A script pager names every page on every page. A longer number is a higher one."""
    later = [page for page in pages if url not in pages or (len(page), page) > (len(url), url)]
    return min(later, key=lambda page: (len(page), page), default=None)
