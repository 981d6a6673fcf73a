"""Finding the row of a URL that the URL table has under another spelling.

A row keeps the name that it was given first, so no upgrade and no new rule renames a page.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, conform, matching, with_columns
from mrcrawl.base.lookup import Prefixes
from mrcrawl.records import Cause, State, URLInfo
from mrcrawl.rules.sites import SiteRules
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import URLS
from mrcrawl.urls.identity import Parameters, may_vary, starts_of_spellings, stems

_OF_A_LINK: Final = "url host parent anchor redirected_from attachment paged found_at".split()
_SHUT_OUT: Final = pc.field("state").isin([State.BLOCKED, State.SKIPPED]) & ~pc.field("cause").isin(
    [Cause.WASTE, Cause.OTHER_FORMAT]
)
"""robots.txt or a pattern may shut out one spelling and not another."""
_TITLE_BYTES: Final = 12
_PATH_NAMES_A_PAGE: Final = r"//[^/]*/[^?]*(?:\d|\.(?i:html?|pdf|docx?|xlsx?|zip|txt)(?:\?|$))"


def by_site(method: Callable[[Parameters, Any], Any], rows: pa.Table, rules: SiteRules) -> Any:
    """Call a method of Parameters on each row's `url`, by the rules of its `host`."""
    hosts = defaultdict(list)
    for host in pc.unique(rows["host"].filter(may_vary(rows["url"]))).to_pylist():
        hosts[rules[host].parameters].append(host)
    found = method(Parameters(), rows["url"])
    for own in hosts.keys() - {Parameters()}:
        found = pc.if_else(among(rows["host"], hosts[own]), method(own, rows["url"]), found)
    return found


def row_names(links: pa.Table, reader: TableReader, rules: SiteRules, bucket: int) -> Any:
    """The URL of the row that each link leads to, be that row stored or yet to be added.

    The links are to one bucket, and have some columns of URLInfo. A new row is named by its
    shortest link, less any tracking parameters.
    """
    starts = Prefixes(starts_of_spellings(links["url"][0].as_py())) if len(links) == 1 else None
    pieces = reader.scan(URLS, bucket, ["url", "host"], starts)
    varying = [rows.filter(may_vary(rows["url"])) for rows in pieces]
    if not any(map(len, varying)) and not pc.any(may_vary(links["url"])).as_py():
        return links["url"]
    links = _identified(conform(URLInfo, links, _OF_A_LINK), rules)
    stored = _alike(links, varying, reader, rules, bucket)
    exact = among(links["url"], stored["url"])
    if pc.all(exact).as_py():
        return links["url"]
    # A released store has a row for each day's spelling. Its lists link to the latest.
    stored = with_columns(stored, done=pc.equal(stored["state"], State.DONE.value))
    order = [("done", "descending"), ("found_at", "descending"), ("url", "ascending")]
    stored = stored.filter(~_SHUT_OUT).sort_by(order).select(links.column_names)
    new = with_columns(links, url=by_site(Parameters.without_tracking, links, rules))
    order = pa.table({"length": pc.binary_length(new["url"]), "url": new["url"]})
    order = pc.sort_indices(order, [("length", "ascending"), ("url", "ascending")])
    rows = pa.concat_tables([stored, new.take(order)])
    naming = pa.concat_tables([_naming(stored), _naming(links)])["identity"]
    names = {
        key: matching(rows.select(["url", key]), key, links[key])["url"]
        for key in ("identity", "here", "sure")
    }
    is_signed = by_site(Parameters.are_signed, links, rules)
    # A token that alone tells a link from its page may well be that of the next page.
    parents = pa.table({"url": links["parent"].fill_null(""), "host": links["host"]})
    goes_on = pc.equal(by_site(Parameters.identities, parents, rules), links["identity"])
    goes_on = pc.and_(goes_on, pc.or_(is_signed, links["paged"]))
    likely = pc.if_else(_named_by_place(links, is_signed), names["here"], names["identity"])
    found = pc.if_else(pc.or_(among(links["identity"], naming), goes_on), names["sure"], likely)
    found = pc.coalesce(_on_another_page(links, stored, rules), found)
    return pc.if_else(exact, links["url"], found)


def _on_another_page(links: pa.Table, stored: pa.Table, rules: SiteRules) -> Any:
    """The rows of the entries whose address has changed as they moved through their list."""
    if all(rows["identity"].equals(rows["placeless"]) for rows in (links, stored)):
        return pa.nulls(len(links), pa.string())

    def entries(rows: pa.Table) -> Any:
        is_titled = pc.greater_equal(pc.binary_length(rows["anchor"]), _TITLE_BYTES)
        keys = pc.binary_join_element_wise(rows["placeless"], rows["anchor"], " ")
        return pc.if_else(pc.and_not(is_titled, rows["paged"]), keys, None)

    known = with_columns(stored, entry=entries(stored)).select(["url", "entry"]).drop_null()
    parents = pa.table({"url": links["parent"].fill_null(""), "host": links["host"]})
    parents = with_columns(parents, url=by_site(Parameters.identities, parents, rules))
    goes_on = pc.equal(_placeless(parents, rules), links["placeless"])
    is_new = pc.invert(among(links["identity"], stored["identity"]))
    moved = pc.and_not(pc.and_(is_new, _share_their_place(links)), goes_on)
    return pc.if_else(moved, matching(known, "entry", entries(links))["url"], None)


def _share_their_place(links: pa.Table) -> Any:
    """A mask of the links with no place, or with one that another entry of their page has too."""
    is_placed = pc.not_equal(links["identity"], links["placeless"]).combine_chunks()
    placed = links.filter(is_placed).select(["parent", "identity", "placeless"])
    keys = [
        (parent, frozenset(re.split("[?&]", whole)).difference(re.split("[?&]", rest)))
        for parent, whole, rest in zip(*placed.to_pydict().values(), strict=True)
    ]
    pages = Counter(key for key, _ in set(zip(keys, placed["placeless"].to_pylist(), strict=True)))
    is_shared = pa.array([pages[key] > 1 for key in keys], pa.bool_())
    return pc.replace_with_mask(pc.invert(is_placed), is_placed, is_shared)


def _identified(rows: pa.Table, rules: SiteRules) -> pa.Table:
    """Add `identity`, its forms `sure` and `placeless`, and `here`, which adds the link's page."""
    identity = by_site(Parameters.identities, rows, rules)
    place = pc.coalesce(rows["redirected_from"], rows["parent"], "")
    place = pa.table({"url": place, "host": rows["host"]})
    here = pc.binary_join_element_wise(identity, by_site(Parameters.identities, place, rules), " ")
    sure = by_site(Parameters.sure_identities, rows, rules)
    placeless = _placeless(with_columns(rows, url=identity), rules)
    return with_columns(rows, identity=identity, sure=sure, here=here, placeless=placeless)


def _placeless(rows: pa.Table, rules: SiteRules) -> Any:
    return by_site(Parameters.without_places, rows, rules)


def _alike(
    links: pa.Table, varying: list[pa.Table], reader: TableReader, rules: SiteRules, bucket: int
) -> pa.Table:
    """The rows that have one of the links' identities, but for a place in a list."""
    keys = [links.select([name]).rename_columns(["url"]) for name in ("identity", "placeless")]
    wanted = stems(links["identity"])
    for rows in varying:
        rows = rows.filter(among(stems(rows["url"]), wanted))
        named = with_columns(rows, url=by_site(Parameters.identities, rows, rules))
        keys.append(
            rows.select(["url"]).filter(among(_placeless(named, rules), links["placeless"]))
        )
    columns = [*_OF_A_LINK, "state", "cause"]
    return _identified(reader.read(URLS, bucket, columns, pa.concat_tables(keys)["url"]), rules)


def _naming(rows: pa.Table) -> pa.Table:
    """The identities that one page has shown with several values, as a list shows its entries."""
    rows = rows.filter(pc.field("identity") != pc.field("sure"))
    groups = rows.group_by(["identity", "parent", "found_at"], use_threads=False)
    counts = groups.aggregate([("sure", "count_distinct"), ("anchor", "count_distinct")])
    values, anchors = pc.field("sure_count_distinct"), pc.field("anchor_count_distinct")
    return counts.filter((values > 2) | ((values > 1) & (anchors > 1))).select(["identity"])


def _named_by_place(links: pa.Table, is_signed: Any) -> Any:
    """A mask of the links of which too little is left to tell them from other pages' links."""
    is_file = pc.or_(pc.greater(links["attachment"], 0), pc.is_valid(links["redirected_from"]))
    is_bare = pc.and_not(is_signed, pc.match_substring(links["identity"], "?"))
    is_named = pc.match_substring_regex(links["identity"], _PATH_NAMES_A_PAGE)
    has_token = pc.not_equal(links["identity"], links["sure"])
    return pc.and_(has_token, pc.and_not(pc.or_(is_file, is_bare), is_named))
