"""Which rows of a report some queries match, and the passages that show why."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time
from typing import Any, Final, NamedTuple

import pyarrow as pa

from mrcrawl.base.arrow import by_bucket, hosts_of, strings
from mrcrawl.base.errors import UsageError
from mrcrawl.pages.values import Attachments
from mrcrawl.reports.reader import Store
from mrcrawl.search.conditions import NOTHING, TEXT, TITLE, Term, facts_of
from mrcrawl.search.query import Query, parse_query, vocabulary_of
from mrcrawl.search.scanner import Page, Scanner, Words
from mrcrawl.search.schema import day_of, language_of
from mrcrawl.search.snippets import context
from mrcrawl.store.tables import PAGES

_SEARCHED: Final = ("title", "main_text", "filename")
"""Not `text`, in which a sidebar names other notices."""
_ABOUT: Final = ("record_id", "format", "language", "published", "fetched_at")


class _Version(NamedTuple):
    url: str
    record_id: str


def match_query(store: Store, typed: str | Iterable[str]) -> Query:
    """Several queries are alternatives."""
    text = typed if isinstance(typed, str) else "; ".join(typed)
    query = parse_query(text, vocabulary_of(store.settings, store.columns.names))
    if query.condition == NOTHING:
        raise UsageError("--match needs at least one word.")
    return query


class Matches:
    """`rows` have `url`, `record_id`, `title` and the fields. A page's text takes in its files."""

    def __init__(self, store: Store, rows: pa.Table, queries: Iterable[Query]) -> None:
        self._store, words = store, Words(query.condition for query in queries)
        self._versions = list(map(_Version, rows["url"].to_pylist(), rows["record_id"].to_pylist()))
        about = {page["record_id"]: page for page in self._read(self._versions, _ABOUT)}
        self._pages = [
            _page(version.url, row, about[version.record_id])
            for version, row in zip(
                self._versions, rows.select([TITLE, *store.columns.names]).to_pylist(), strict=True
            )
        ]
        self._scanner = Scanner(words, self._pages)
        self._holders: list[list[_Version]] = [[version] for version in self._versions]
        self._held: dict[str, frozenset[Term]] = {}
        if words.reads_text:
            self._add_files()
            for record_id, text in self._texts(v for some in self._holders for v in some):
                self._held[record_id] = frozenset(words.found(TEXT, text))
            for number, holders in enumerate(self._holders):
                self._scanner.add(number, words.found(TEXT, self._pages[number].title))
                for holder in holders:
                    self._scanner.add(number, self._held.get(holder.record_id, ()))

    def rows(self, query: Query) -> set[int]:
        return self._scanner.matching(query.condition)

    def contexts(self, wanted: Sequence[tuple[int, Sequence[Term]]]) -> list[str]:
        """For each row, a passage with some of the terms. The title serves if nothing else does."""
        found = [(row, tuple(t for t in ts if self._scanner.has(row, t))) for row, ts in wanted]
        passages, unread = {}, defaultdict(list)
        for key in dict.fromkeys(found):
            (row, terms), page = key, self._pages[key[0]]
            fields = [term.place for term in terms if term.place not in (TEXT, TITLE)]
            held = (v for v in self._holders[row] if self._held.get(v.record_id, set()) & {*terms})
            if holder := next(held, None):
                unread[holder].append(key)
            elif fields:
                # Of a buyer's name and what is bought, the longer says more.
                passages[key] = context(
                    max(map(page.facts.texts.__getitem__, fields), key=len), terms
                )
            else:
                passages[key] = page.title if terms else ""
        keys = {version.record_id: some for version, some in unread.items()}
        for record_id, text in self._texts(unread):
            passages.update((key, context(text, key[1])) for key in keys[record_id])
        return [passages[key] for key in found]

    def _add_files(self) -> None:
        urls = strings(version.url for version in self._versions)
        rows = pa.table({"url": urls, "number": pa.array(range(len(urls)), pa.int64())})
        for bucket, part in by_bucket(rows, hosts_of(urls), self._store.bucket_of):
            attachments = Attachments(self._store, bucket, part["url"].unique())
            for url, number in zip(*part.to_pydict().values(), strict=True):
                files = (file for file in attachments.of(url) if file.record_id)
                self._holders[number] += (_Version(str(f.end), str(f.record_id)) for f in files)

    def _texts(self, versions: Iterable[_Version]) -> Iterator[tuple[str, str]]:
        for page in self._read(versions, ("record_id", *_SEARCHED)):
            title, text, name = (page[column] or "" for column in _SEARCHED)
            # The title comes last, so that a passage repeats it only if it must.
            yield page["record_id"], " |\n".join([text.removeprefix(f"{title}\n"), name, title])

    def _read(self, versions: Iterable[_Version], columns: Sequence[str]) -> Iterator[Any]:
        distinct = list(dict.fromkeys(versions))
        urls, ids = (strings(version[n] for version in distinct) for n in range(2))
        wanted = pa.table({"url": urls, "record_id": ids, "host": hosts_of(urls)})
        for piece in self._store.scan_for(PAGES, wanted, columns):
            for batch in piece.to_batches(256):
                yield from batch.to_pylist()


def _page(url: str, row: dict[str, Any], about: dict[str, Any]) -> Page:
    title = row.pop(TITLE)
    day = datetime.combine(day_of(about), time())
    return Page(url, title, about["format"], language_of(about), day, facts_of(row))
