"""Links that lead nowhere: a row for each dead URL and each page that holds it."""

from collections.abc import Iterator
from typing import Final, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, conform, matching, to_table, with_columns
from mrcrawl.records import Cause, State, Time
from mrcrawl.reports.plain import whole
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.tables import LINKS, URLS
from mrcrawl.urls.links import LinkKind
from mrcrawl.urls.redirects import ends_of
from mrcrawl.watch.health import BARRIERS

_LINKS_AT_ONCE: Final = 4
"""A batch has this many links for each dead URL, since each look-up hashes all of those."""


class DeadLink(NamedTuple):
    url: str
    reason: str
    source: str
    anchor: str
    http_status: int | None
    fetched_at: Time | None


def dead_links(store: Snapshot) -> Iterator[pa.Table]:
    yield to_table(DeadLink, [])
    dead = _dead(store)
    waiting: list[pa.Table] = []
    for piece in whole(store, LINKS, ["source", "target", "anchor", "kind"]) if len(dead) else ():
        waiting.append(piece)
        if sum(map(len, waiting)) > _LINKS_AT_ONCE * len(dead):
            yield _joined(pa.concat_tables(waiting), dead)
            waiting = []
    if waiting:
        yield _joined(pa.concat_tables(waiting), dead)


def _joined(links: pa.Table, dead: pa.Table) -> pa.Table:
    links = links.filter(among(links["target"], dead["url"]))
    links = links.filter(pc.field("kind") != LinkKind.REDIRECT)
    rows = matching(dead, "url", links["target"])
    rows = with_columns(rows, source=links["source"], anchor=links["anchor"])
    return conform(DeadLink, rows).sort_by([("url", "ascending"), ("source", "ascending")])


def _dead(store: Snapshot) -> pa.Table:
    """What is gone or has never answered, and what redirects to that."""
    state, cause = pc.field("state"), pc.field("cause")
    is_dead = state.isin([State.GONE, State.FAILED]) | cause.isin([Cause.SAYS_MISSING, Cause.LOOP])
    is_dead &= ~cause.isin([*BARRIERS, Cause.CODE_PAGE])
    columns = ["url", "state", "reason", "cause", "http_status", "fetched_at", "redirect_to"]
    pieces = whole(store, URLS, columns)
    rows = pa.concat_tables(p.filter((state == State.REDIRECTED) | is_dead) for p in pieces)
    dead = rows.filter(is_dead)
    moves = rows.filter(pc.invert(among(rows["url"], dead["url"])))
    ends = matching(dead, "url", ends_of(moves["url"], moves))
    why = pc.binary_join_element_wise("redirects to ", ends["url"], ": ", ends["reason"], "")
    led = with_columns(ends, url=moves["url"], reason=why).filter(pc.is_valid(ends["url"]))
    return pa.concat_tables([dead, led]).combine_chunks()
