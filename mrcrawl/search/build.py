"""Whether a store's index is up to date."""

import hashlib
from typing import Final, Literal

from tantivy import Query

from mrcrawl.base.words import traditional_signs
from mrcrawl.search.folder import open_searcher
from mrcrawl.search.schema import VERSION, schema
from mrcrawl.store.commit import Commit
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.tables import LINKS, PAGES, RANKS, URLS

LOCAL_RUNNERS: Final = ("local", "inline")
"""A job on any other takes minutes and may cost money, so it is never started unasked."""


def index_state(store: Snapshot) -> Literal["missing", "behind", "current"]:
    if not (noted := store.commit.derived.get("index")):
        return "missing"
    if noted["sources"] != sources(store.commit):
        return "behind"
    # Version 1 had no fields and did not simplify Chinese. It serves a store that needs neither.
    lacks = noted["version"] < VERSION and (fields_of(store.commit) or _has_traditional(store))
    return "behind" if lacks else "current"


def fields_of(commit: Commit) -> list[str]:
    return list(dict.fromkeys([*commit.settings.settings().field_names, *commit.hook_fields]))


def _has_traditional(store: Snapshot) -> bool:
    signs = Query.term_set_query(schema(), "signs", traditional_signs())
    return bool(open_searcher(store).search(signs, 1).hits)


def sources(commit: Commit) -> str:
    """A digest of the names of the files that an index is made from."""
    tables = (URLS, PAGES, LINKS, RANKS)
    paths = [f.path for t in tables for n in commit.filled(t) for f in commit.files(t, n)]
    return hashlib.sha256("\n".join(paths).encode()).hexdigest()[:32]
