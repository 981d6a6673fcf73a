"""What a reader is told of two versions of a page, once the site's noise is taken out."""

from collections.abc import Callable, Iterable
from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, hosts_of, strings
from mrcrawl.records import HTMLPage, URLInfo
from mrcrawl.rules.sites import SiteRules
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.tables import URLS
from mrcrawl.urls.links import looks_like_file
from mrcrawl.watch.compare import Comparison
from mrcrawl.watch.edits import Edit, Kind
from mrcrawl.watch.noise import real_edits
from mrcrawl.watch.view import views

_TITLE_BYTES: Final = 12


def edits_between(
    store: Snapshot, rules: SiteRules, old: HTMLPage, new: HTMLPage, info: URLInfo, lists: bool
) -> list[Edit]:
    site, (before, after) = rules[info.host], views(store.storage, [old, new])
    compared = Comparison(before, after, info.listing, site.parameters)
    # Without its body, nothing tells the entries of a list from its other lines.
    is_all_entries = info.paged if new.format in ("xml", "json") else info.listing
    if is_all_entries and not (lists or compared.new.has_links):
        return []
    return real_edits(compared.edits, site.ignored, compared.is_list)


class Entries:
    """Knows which entries lead to pages of the crawl, whose own rows speak for them."""

    def __init__(
        self, store: Snapshot, edits: Iterable[Edit], anchors: Callable[[], pa.Table], changed: Any
    ) -> None:
        """`anchors` gives those of the fetched URLs. The changes of `changed` are reported."""
        entries = [edit for edit in edits if edit.target]
        targets = strings({edit.target for edit in entries})
        wanted = pa.table({"url": targets, "host": hosts_of(targets)}).drop_null()
        is_fetched = pc.field("visits") > 0
        found = store.find(URLS, wanted, ["url", "visits"]).filter(is_fetched)["url"]
        self._fetched = set(found.to_pylist())
        self._changed = set(changed.filter(among(changed, targets)).to_pylist())
        # The address of an entry may be known only to a script, or be spelt anew each day.
        titles = {edit.shape for edit in entries if len(edit.shape.encode()) >= _TITLE_BYTES}
        self._titles: set[tuple[str, str]] = set()
        if titles:
            titled = anchors().filter(pc.field("anchor").isin(titles))
            self._titles.update(zip(*titled.to_pydict().values(), strict=True))

    def untold(self, edits: list[Edit], host: str) -> list[Edit]:
        has_gained = any(edit.kind == Kind.ENTRY and not edit.old for edit in edits)
        return [edit for edit in edits if not self._is_told(edit, host, has_gained)]

    def _is_told(self, edit: Edit, host: str, has_gained: bool) -> bool:
        if edit.target is None:
            return False
        is_fetched = edit.target in self._fetched or (host, edit.shape) in self._titles
        if edit.new is None:
            return has_gained or (is_fetched and not looks_like_file(edit.target, edit.shape))
        is_amended = edit.old is not None and edit.kind == Kind.ENTRY
        return edit.target in self._changed if is_amended else is_fetched
