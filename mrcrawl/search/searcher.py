"""Answering queries from a store's index."""

import json
import shlex
from typing import Any, Final, NamedTuple

import tantivy
from tantivy import DocAddress, Occur

from mrcrawl.base.errors import CrawlError
from mrcrawl.search.build import fields_of, index_state
from mrcrawl.search.conditions import Vocabulary
from mrcrawl.search.folder import open_searcher
from mrcrawl.search.matching import Match, in_order, matches, one_of
from mrcrawl.search.query import Query, parse_query, vocabulary_of
from mrcrawl.search.schema import VERSION, schema
from mrcrawl.search.snippets import Marked, Marker
from mrcrawl.store.snapshot import Snapshot

_RESCORED: Final = 100
"""So many of the best pages are looked at again, for the order of their words."""
_IN_ORDER: Final = 0.5


class Hit(NamedTuple):
    url: str
    title: Marked
    snippet: Marked
    score: float
    format: str
    published: str | None
    fetched: str
    copies: int
    """Other pages with the same main text, for which this one stands."""


class Results(NamedTuple):
    hits: list[Hit]
    total: int
    """The pages that match, copies included."""
    more: bool
    """There are hits after these."""


class _Found(NamedTuple):
    score: float
    id: int
    copies: int
    address: DocAddress


class Searcher:
    """The index of one commit, or a `draft` in its place. Threads may share it.

    CrawlError says that there is no index, or, without `allow_stale`, that it is behind the crawl.
    """

    def __init__(
        self, store: Snapshot, *, allow_stale: bool = False, draft: tantivy.Searcher | None = None
    ) -> None:
        state = "current" if draft else index_state(store)
        remedy = f"`mrcrawl index {shlex.quote(store.storage.uri)}`"
        if state == "missing" and store.commit.pages:
            raise CrawlError(f"There is no search index yet. {remedy} builds it.")
        if state == "behind" and not allow_stale:
            raise CrawlError(
                f"The search index is behind the crawl. {remedy} updates it, and "
                "Searcher(store, allow_stale=True) searches it as it is."
            )
        self._searcher = draft or open_searcher(store)
        self.vocabulary = Vocabulary()
        if draft or store.commit.derived.get("index", {}).get("version", VERSION) == VERSION:
            self.vocabulary = vocabulary_of(
                store.commit.settings.settings(), fields_of(store.commit)
            )

    @property
    def pages(self) -> int:
        return self._searcher.num_docs

    def search(self, typed: str, limit: int = 10, offset: int = 0) -> Results:
        query = parse_query(typed, self.vocabulary, ranked=True)
        match, end = matches(query), min(offset + limit, self.pages)
        found, total = self._distinct(match, max(end + 1, _RESCORED))
        found[:_RESCORED] = self._rescored(query, found[:_RESCORED])
        marker = Marker(query.terms)
        hits = [self._hit(each, marker) for each in found[offset:end]]
        return Results(hits, total, len(found) > end)

    def _distinct(self, match: Match, wanted: int) -> tuple[list[_Found], int]:
        """The best page of each of the best texts, and the number of all that match."""
        best: dict[int, _Found] = {}
        found, total = self._best(match, 2 * wanted)
        left = total
        while True:
            for each in found:
                best.setdefault(each.copies, each)
            if len(best) >= wanted or left == len(found):
                return list(best.values())[:wanted], total
            others = [(Occur.Must, match), (Occur.MustNot, one_of("copies", best))]
            found, left = self._best(Match.boolean_query(others), 4 * len(found))

    def _best(self, match: Match, limit: int) -> tuple[list[_Found], int]:
        limit = max(1, min(limit, self.pages))
        result: Any = self._searcher.search(match, limit, weight_by_field="weight")
        hits = result.hits
        addresses = [address for _, address in hits]
        ids, copies = (self._searcher.fast_field_values(n, addresses) for n in ("id", "copies"))
        rows = zip((score for score, _ in hits), ids, copies, addresses, strict=True)
        return [_Found._make(row) for row in rows], result.count

    def _rescored(self, query: Query, found: list[_Found]) -> list[_Found]:
        """Reading word positions in every matching page would take too long."""
        if (phrase := in_order(query)) is None or len(found) < 2:
            return found
        among = one_of("id", (each.id for each in found))
        ordered, _ = self._best(among.and_must_match(phrase), len(found))
        extra = {each.id: _IN_ORDER * each.score for each in ordered}
        scored = [each._replace(score=each.score + extra.get(each.id, 0)) for each in found]
        return sorted(scored, key=lambda each: -each.score)

    def _hit(self, found: _Found, marker: Marker) -> Hit:
        page = self._searcher.doc(found.address)
        shown = json.loads(page["shown"][0])
        title = marker.mark(shown.pop("title"))
        copies = self._count(Match.term_query(schema(), "copies", found.copies, "basic")) - 1
        main, *others = (text.decode() for text in page["body"])
        # The title is shown anyway.
        snippet = marker.snippet(main.removeprefix(f"{title.text}\n"))
        if not (title.marks or snippet.marks):
            found_in = (other for other in map(marker.snippet, others) if other.marks)
            snippet = next(found_in, snippet)
        return Hit(page["url"][0], title, snippet, found.score, copies=copies, **shown)

    def _count(self, match: Match) -> int:
        result: Any = self._searcher.search(match, 1)
        return int(result.count)
