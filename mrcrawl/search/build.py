"""Whether a store's index is up to date, and the job that makes it so."""

import hashlib
from collections import Counter
from typing import TYPE_CHECKING, Final, Literal

from mrcrawl.search.schema import VERSION
from mrcrawl.store.commit import Commit
from mrcrawl.store.tables import INDEX, LINKS, PAGES, RANKS, URLS

if TYPE_CHECKING:
    from mrcrawl.driver.session import Session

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


def update_index(session: "Session", rebuild: bool = False) -> Counter[str]:
    """Commit an index of the current pages. Return how many were `indexed` and `dropped`."""
    draft = session.draft
    state = "missing" if rebuild else index_state(draft)
    if state == "current":
        return Counter()
    if state == "missing":
        draft.tables.pop(INDEX.folder, None)
    receipt = session.run(
        "index",
        draft.filled(URLS),
        small=draft.pages < 2000,
        since=-1 if state == "missing" else draft.derived["index"]["commit"],
        ranked=sum(file.rows for n in draft.filled(RANKS) for file in draft.files(RANKS, n)),
    )
    draft.derived["index"] = {"version": VERSION, "sources": sources(draft), "commit": draft.number}
    session.writer.commit()
    return receipt.events
