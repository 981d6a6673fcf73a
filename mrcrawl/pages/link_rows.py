"""Rows of the links table, built by column, since a crawl has fifty links for each page."""

from collections.abc import Mapping, Sequence
from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, conform, to_table, with_columns
from mrcrawl.records import PageLink
from mrcrawl.urls.links import Link, LinkKind

_OF_THE_LINK: Final = Link._fields
_NO_LINK: Final = (None, *Link("")[1:])


class LinkRows:
    def __init__(self) -> None:
        self._pages: list[PageLink] = []
        """What all the links of each page have in common."""
        self._links: list[Sequence[Any]] = []
        self._scores: list[float] = []
        self._ends: list[int] = []
        self._spellings: dict[int, str] = {}
        """By the number of the row."""
        self.withdrawn: set[str] = set()
        """Pages that turned out to be error pages. The links of their last version stay."""

    def __len__(self) -> int:
        return len(self._links)

    def add_page(
        self,
        url: str,
        links: Sequence[Link],
        scores: Sequence[float] | None = None,
        follow: bool = True,
        private: bool = False,
        off_topic: bool = False,
    ) -> None:
        """A page with no links gets a row with no target, which hides those of its last version."""
        count = len(links) or 1
        page = PageLink(url, follow=follow, private=private, share=1 / count, off_topic=off_topic)
        self._pages.append(page)
        self._links += links or [_NO_LINK]
        self._scores += scores or [0.0] * count
        self._ends.append(len(self._links))

    def respell(self, spellings: Mapping[str, str]) -> None:
        """Say how the last page wrote some of its targets."""
        for row in range(self._ends[-2] if len(self._ends) > 1 else 0, self._ends[-1]):
            if spelling := spellings.get(self._links[row][0]):
                self._spellings[row] = spelling

    def table(self) -> pa.Table:
        pages = to_table(PageLink, self._pages)
        numbers = pa.RunEndEncodedArray.from_arrays(self._ends, pa.arange(0, len(pages)))
        rows = pages.take(pc.run_end_decode(numbers))
        own = to_table(PageLink, self._links, _OF_THE_LINK)
        rows = with_columns(rows, **{name: own[name] for name in _OF_THE_LINK})
        rows = with_columns(
            rows,
            score=pa.array(self._scores, pa.float64()),
            nofollow=pc.or_(rows["nofollow"], pc.invert(rows["follow"])),
            follow=pc.or_(rows["follow"], pc.equal(rows["kind"], LinkKind.ASSET.value)),
        )
        if self._spellings:
            spellings = pa.array(map(self._spellings.get, range(len(rows))), pa.string())
            rows = with_columns(rows, spelling=spellings)
        if self.withdrawn:
            rows = rows.filter(pc.invert(among(rows["source"], self.withdrawn)))
        return conform(PageLink, rows)
