"""Marking a page as a copy of its canonical page, if their texts bear that out.

A print view or a `noindex` one that names none is compared with the page that it is about.
An update notes the pages whose claim is in question, and the next one reads both texts.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, conform, hosts_of, matching, to_rows, with_columns
from mrcrawl.pages.copies import labels_of
from mrcrawl.pages.fingerprints import figures_of
from mrcrawl.records import Claim, Copy, HTMLPage, Likeness
from mrcrawl.rules.sites import SiteRules
from mrcrawl.rules.spellings import row_names
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import CLAIMS, LINKS, PAGES, URLS
from mrcrawl.urls.shapes import PRINT_VIEW, names_of, names_parent

_COLUMNS: Final = (
    "url host parent canonical redirect_to record_id text_digest duplicate_of noindex format"
).split()
_PRINTS: Final = pc.match_substring_regex(pc.field("url"), PRINT_VIEW)
_CLAIMS: Final = pc.field("canonical").is_valid() | pc.field("noindex") | _PRINTS
_HAS_TEXT: Final = pc.field("format").is_valid() & pc.field("text_digest").is_valid()
_WORD: Final = re.compile(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+")
_LEAST_SHARED: Final = 0.85
"""Of the shorter text's runs of three words."""
_MOST_ADDED: Final = 40
"""Words that the longer text may have beyond twice the other's."""
_MOST_VISITS: Final = 20
_PAIRS: Final = 200
"""So many are in memory at once."""


def bears_out(page: HTMLPage, original: HTMLPage) -> bool:
    """Whether one of two texts holds nearly all of the other, and no figure in another's place."""
    if any(a and b and a != b for a, b in zip(labels_of(page), labels_of(original), strict=True)):
        return False
    texts = page.main_text, original.main_text
    ours, theirs = _figures_beyond(page, original), _figures_beyond(original, page)
    if ours and theirs and not _is_counted(page, original, ours, theirs):
        return False
    shorter, longer = sorted((_WORD.findall(text) for text in texts), key=len)
    if len(longer) > 2 * len(shorter) + _MOST_ADDED:
        return False
    runs, others = (set(zip(w, w[1:], w[2:], strict=False)) for w in (shorter, longer))
    return len(runs & others) >= max(_LEAST_SHARED * len(runs), 1)


def _figures_beyond(page: HTMLPage, other: HTMLPage) -> list[str]:
    """Those of a page's main text that the other lacks. Its main text may have left a line out."""
    beside = set(other.text.split("\n")).difference(other.main_text.split("\n"))
    shared = beside.intersection(page.main_text.split("\n"))
    own, known = (
        Counter(figures_of("\n".join(texts)).split())
        for texts in ([page.main_text], [other.main_text, *shared])
    )
    return list((own - known).elements())


def _is_counted(page: HTMLPage, original: HTMLPage, ours: list[str], theirs: list[str]) -> bool:
    """Whether a print view differs only in a count of visits, which asking for it has raised."""
    if not (re.search(PRINT_VIEW, page.url) and len(ours) == len(theirs) == 1):
        return False
    is_number = all(figure.isdecimal() and len(figure) < 10 for figure in (*ours, *theirs))
    return is_number and 0 < int(ours[0]) - int(theirs[0]) <= _MOST_VISITS


def claims(
    reader: TableReader, bucket: int, before: pa.Table, after: pa.Table, has_any: bool
) -> pa.Table:
    """A bucket's pages that have just changed, or whose canonical page has.

    `has_any` says that some stored page has a canonical one.
    """
    names = ["url", "canonical", "text_digest", "noindex"]
    old, new = matching(before.select(names), "url", after["url"]), after.select(names)
    differ = (pc.not_equal(old[n].fill_null(""), new[n].fill_null("")) for n in names[1:3])
    changed = new.filter(pc.or_(*differ))
    found, names = [changed.filter(_CLAIMS).select(["url"])], ["canonical", "canonical_copy_of"]
    for rows in reader.scan(URLS, bucket, ["url", *names]) if has_any and changed.num_rows else ():
        touched = pc.or_(*(among(rows[name], changed["url"]) for name in names))
        found.append(rows.select(["url"]).filter(touched))
    return conform(Claim, pa.concat_tables(found).group_by("url").aggregate([]))


def judged_claims(reader: TableReader, rules: SiteRules, bucket: int) -> Iterator[Copy]:
    pages = reader.read(URLS, bucket, _COLUMNS, reader.read(CLAIMS, bucket)["url"])
    pages = pages.filter(_CLAIMS & _HAS_TEXT)
    if not pages.num_rows:
        return
    urls = pc.coalesce(pages["canonical"], _subjects(reader, bucket, pages))
    links = pa.table({"url": urls.fill_null(""), "host": pages["host"]})
    named = _rows(reader, row_names(links, reader, rules, bucket))
    originals = _rows(reader, pc.coalesce(named["redirect_to"], named["url"]))
    for start in range(0, len(pages), _PAIRS):
        some = pages.slice(start, _PAIRS), originals.slice(start, _PAIRS)
        pairs = list(zip(*(table.to_pylist() for table in some), strict=True))
        wanted = pa.concat_tables(some).filter([_may_be_copy(*pair) for pair in pairs] * 2)
        texts = {page.url: page for page in to_rows(HTMLPage, reader.find(PAGES, wanted))}
        for page, original in pairs:
            url, other = page["url"], original["url"]
            is_copy = _may_be_copy(page, original) and bears_out(texts[url], texts[other])
            mark = other if is_copy else None
            yield Copy(url, page["host"], page["text_digest"], mark, Likeness.CANONICAL)


def _subjects(reader: TableReader, bucket: int, pages: pa.Table) -> Any:
    """For each page with no canonical link, the linked or linking page that it is about."""
    views = pages["url"].filter(pc.is_null(pages["canonical"]))
    links = reader.read(LINKS, bucket, ["source", "target"], views)
    parents = pages.select(["url", "parent"]).rename_columns(links.column_names).drop_null()
    parents = parents.filter(among(parents["source"], views))
    # The linking page may itself be a copy of the one that the view names.
    targets = pc.coalesce(_rows(reader, parents["target"])["canonical"], parents["target"])
    links = pa.concat_tables([with_columns(parents, target=targets), links])
    links = links.filter(names_parent(links["source"], links["target"]))
    links = links.filter(pc.field("source") != pc.field("target"))
    known = _rows(reader, links["target"])
    links = links.filter(among(links["target"], known.filter(_HAS_TEXT & ~_CLAIMS)["url"]))
    # Of two names that an address holds, the longer is less likely to be there by chance.
    order = pc.sort_indices(pc.negate(pc.binary_length(names_of(links["target"]))))
    return matching(links.take(order), "source", pages["url"])["target"]


def _may_be_copy(page: dict[str, Any], original: dict[str, Any]) -> bool:
    """No marks may form a circle."""
    is_own = original["canonical"] is None and page["url"] not in original.values()
    return is_own and bool(original["text_digest"] and original["format"])


def _rows(reader: TableReader, urls: Any) -> pa.Table:
    """Each URL's row, or one of nulls."""
    wanted = pa.table({"url": urls, "host": hosts_of(urls)}).drop_null()
    return matching(reader.find(URLS, wanted, _COLUMNS), "url", urls)
