"""Which pages a site already had when it was first read. They are new only to the store."""

from bisect import bisect_right
from collections.abc import Collection
from typing import Final, NamedTuple

import pyarrow as pa

from mrcrawl.base.arrow import hosts_of, strings, values_of
from mrcrawl.reports.reader import Store
from mrcrawl.store.tables import URLS
from mrcrawl.urls.normalize import stands_for_request

_COLUMNS: Final = ["url", "parent", "seed", "found_at", "first_fetched_at"]


class _Arrival(NamedTuple):
    parent: str | None
    """For where a seed redirects to, the seed."""
    is_seed: bool
    found_in: int
    read_in: int
    """The pass that first fetched it."""


def backlog(store: Store, urls: Collection[str]) -> dict[str, int]:
    """Return those of some URLs that are backlog, each with the pass that first fetched it.

    A seed is, and so is whatever a page of the backlog linked to when it was first read. That
    covers a site that was added later, was down at first, or took several passes to read.
    """
    known: dict[str, _Arrival] = {}
    asked = set(urls)
    while asked:
        found = _arrivals(store, asked)
        known |= found
        rising = (one for one in found.values() if one.found_in > 1 and not one.is_seed)
        asked = {one.parent for one in rising if one.parent} - known.keys()
    verdicts: dict[str, bool] = {}
    for start in urls:
        url, path = start, []
        while url not in verdicts:
            path.append(url)
            verdicts[url] = False  # It stands, should the parents form a loop.
            if (one := known.get(url)) is None:
                break
            if one.found_in <= 1 or one.is_seed:
                verdicts[url] = True
            elif (parent := known.get(one.parent or "")) and parent.read_in == one.found_in:
                url = str(one.parent)
        verdicts.update(dict.fromkeys(path, verdicts[url]))
    return {url: known[url].read_in for url in urls if verdicts[url]}


def _arrivals(store: Store, urls: Collection[str]) -> dict[str, _Arrival]:
    # Times are stored to the millisecond.
    starts = [one.started_at - 0.001 for one in store.commit.passes[1:]]
    wanted = strings(urls)
    rows = store.find(URLS, pa.table({"url": wanted, "host": hosts_of(wanted)}), _COLUMNS)
    return {
        url: _Arrival(
            parent=parent or seed,
            is_seed=url == seed and not stands_for_request(url),
            found_in=1 + bisect_right(starts, found_at or 0),
            read_in=1 + bisect_right(starts, read_at or found_at or 0),
        )
        for url, parent, seed, found_at, read_at in zip(*map(values_of, rows.columns), strict=True)
    }
