"""Following stored redirects, for one URL or for a column of them."""

from collections.abc import Callable, Iterator
from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc

MOST_REDIRECTS: Final = 20


def chain_from(url: str | None, target_of: Callable[[str], str | None]) -> Iterator[str]:
    """Yield a URL, and each that it leads to. A loop is gone through once."""
    seen = set()
    while url and url not in seen:
        seen.add(url)
        yield url
        url = target_of(url)


def ends_of(urls: Any, rows: pa.Table) -> Any:
    """Where each URL's chain ends, by the `url` and `redirect_to` of some rows."""
    moves = rows.select(["url", "redirect_to"]).drop_null()
    for _ in range(MOST_REDIRECTS):
        targets = moves["redirect_to"].take(pc.index_in(urls, moves["url"]))
        if targets.null_count == len(targets):
            break
        urls = pc.coalesce(targets, urls)
    return urls
