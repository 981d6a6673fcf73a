"""What the driver and the jobs of a round say to each other, beyond the common plan."""

from typing import Final

from pydantic import BaseModel

from mrcrawl.pages.slices import Slice
from mrcrawl.records import Host, Robots, URLInfo
from mrcrawl.store.commit import Review
from mrcrawl.store.tables import TEMPORARY, Table

LIST_TABLES: Final = (
    Table(f"{TEMPORARY}list-urls", URLInfo),
    Table(f"{TEMPORARY}list-hosts", Host),
    Table(f"{TEMPORARY}list-robots", Robots),
)
"""Their buckets are the fetch lists."""


class NoOptions(BaseModel):
    pass


class UpdateInput(BaseModel):
    """The work of one mapper."""

    slices: list[Slice] = []
    """Bodies to parse."""
    buckets: list[int] = []
    """Buckets whose other pending work it takes."""


class UpdateOptions(BaseModel):
    review: Review | None = None
    replay: bool = False
    """Follow all stored links again."""
    rescore: bool = False
    """And let them give their scores again."""
    reparse: set[str] = set()
    """The slices are of these sites' stored bodies, and not of pending answers."""


class SplitOptions(BaseModel):
    buckets: int
