"""Whether a store's index is up to date."""

import hashlib
from typing import Final, Literal

from mrcrawl.search.schema import VERSION
from mrcrawl.store.commit import Commit
from mrcrawl.store.tables import LINKS, PAGES, RANKS, URLS

LOCAL_RUNNERS: Final = ("local", "inline")
"""A job on any other takes minutes and may cost money, so it is never started unasked."""


def index_state(commit: Commit) -> Literal["missing", "behind", "current"]:
    noted = commit.derived.get("index", {})
    if noted.get("version") != VERSION:
        return "missing"
    return "current" if noted["sources"] == sources(commit) else "behind"


def sources(commit: Commit) -> str:
    """A digest of the names of the files that an index is made from."""
    tables = (URLS, PAGES, LINKS, RANKS)
    paths = [f.path for t in tables for n in commit.filled(t) for f in commit.files(t, n)]
    return hashlib.sha256("\n".join(paths).encode()).hexdigest()[:32]
