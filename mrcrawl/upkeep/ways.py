"""How the URLs that have no row were reached, as far as their requests tell.

It is a first guess. Once the pages are read, their links give most URLs their true way.
"""

import time
from collections.abc import Iterable
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.records import Fetch, URLInfo
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import INJECTED, URLS


class _Way(NamedTuple):
    depth: int
    parent: str | None = None
    seed: str | None = None


class Ways:
    """A URL that was asked for with no Referer, and to which nothing redirects, is a seed.

    If it was imported, it is not the user's own choice, and so may not have a private address.
    """

    def __init__(self, reader: TableReader, bucket: int, tries: pa.Table, deepest: int) -> None:
        """`tries` are fetches with their clues. A URL of which they tell nothing is `deepest`."""
        self._unknown = _Way(max(deepest, 1))
        rows = tries.filter(pc.is_valid(tries["markup"]))
        rows = rows.sort_by([("converted", "ascending"), ("fetched_at", "ascending")])
        columns = ["url", *_Way._fields]
        known = reader.read(URLS, bucket, columns, pc.unique(rows["referer"]).drop_null())
        self._ways = {url: _Way(*rest) for url, *rest in _values(known, columns)}
        seeds = reader.read(INJECTED, bucket, ["url"])["url"].to_pylist()
        self._ways |= {url: _Way(0, None, url) for url in seeds}
        self._chosen = {*seeds, *rows["url"].filter(pc.invert(rows["imported"])).to_pylist()}
        moves = rows.filter(pc.not_equal(rows["url"], rows["location"]))
        self._redirected_from = dict(_values(moves, ["location", "url"]))
        # Dates may be too coarse to put a page before its links, so those get a second look.
        requests = _values(rows, ["url", "referer", "depth"])
        for request in [request for request in requests if not self._add(request, guess=False)]:
            self._add(request, guess=True)

    def _add(self, request: tuple[str, str | None, int | None], guess: bool) -> bool:
        url, referer, depth = request
        source = referer or self._redirected_from.get(url)
        if (before := self._ways.get(source or "")) is None and source and not guess:
            return False
        if referer:
            way = _Way(before.depth + 1, referer, before.seed) if before else self._unknown
            way = _Way(way.depth if depth is None else depth, referer, way.seed)
        else:
            way = _Way(depth) if depth else before or _Way(0, None, url)
        if url not in self._ways or way.depth < self._ways[url].depth:
            self._ways[url] = way
        return True

    def new_row(self, fetch: Fetch) -> URLInfo:
        """Unless it is a seed, it is put one level too deep, so that a link can claim it."""
        depth, parent, seed = self._ways.get(fetch.url, self._unknown)
        seeded = seed == fetch.url
        return URLInfo(
            url=fetch.url,
            host=fetch.host,
            depth=0 if seeded else depth + 1,
            parent=parent,
            seed=seed,
            found_at=min(fetch.fetched_at, time.time()),
            seeded=seeded,
            trusted=seeded and fetch.url in self._chosen,
        )


def _values(rows: pa.Table, names: list[str]) -> Iterable[Any]:
    return zip(*(rows[name].to_pylist() for name in names), strict=True)
