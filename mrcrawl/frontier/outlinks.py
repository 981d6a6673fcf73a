"""From the links on pages to outlinks: the URLs that they lead to, with depth and score."""

from collections.abc import Iterable, Iterator
from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import (
    among,
    conform,
    holds,
    hosts_of,
    matching,
    moment,
    to_rows,
    to_table,
    with_columns,
)
from mrcrawl.frontier.attachments import attachment_ranks
from mrcrawl.frontier.order import ADDITIVE
from mrcrawl.politeness import robots
from mrcrawl.records import Outlink, Robots, State
from mrcrawl.settings import Settings
from mrcrawl.urls.links import LinkKind
from mrcrawl.urls.normalize import host_of

SOURCE_COLUMNS: Final = (
    "url host depth parent seed score anchor redirected_from hops seeded needed trusted detour "
    "paged turns listing fetched_at attachment"
).split()
"""What is needed of the URL table's row for a link's page."""
KNOWN_COLUMNS: Final = (
    "url state depth score seeded needed trusted fetched_at paged detour acts attachment spelling"
).split()
"""What is needed of the row for a link's target."""
_RIGHTS: Final = ("seeded", "needed", "trusted", "paged")
_UNCOMBINED_ROWS: Final = 200_000


def followed(links: pa.Table, settings: Settings) -> pa.Table:
    unwanted = [] if settings.assets else [LinkKind.ASSET]
    wanted = pc.and_not(links["follow"], among(links["kind"], unwanted))
    return links.filter(pc.and_(wanted, pc.is_valid(links["target"])))


def outlinks(links: pa.Table, source: pa.Table, scores: Any) -> pa.Table:
    """Give each link its outlink, without a host. `source` has the row of each link's page."""
    kind = links["kind"]
    redirect, paged = pc.equal(kind, LinkKind.REDIRECT), pc.equal(kind, LinkKind.PAGER)
    costs_depth = among(kind, [LinkKind.LINK, LinkKind.ACTION, LinkKind.SCRIPTED])
    scripted = pc.if_else(pc.equal(kind, LinkKind.SCRIPTED), -1, 0)
    # A sitemap passes on its own depth, but only a seed is at depth 0.
    listed = among(kind, [LinkKind.SITEMAP, LinkKind.LISTED])
    depth = pc.add(source["depth"], costs_depth.cast(pa.int64()))
    start = pc.coalesce(source["redirected_from"], links["source"])
    needed = among(kind, [LinkKind.SITEMAP, LinkKind.ASSET])
    detour = pc.if_else(links["off_topic"], pc.add(source["detour"], 1), 0)
    columns = {
        "url": links["target"],
        "depth": pc.max_element_wise(depth, listed.cast(pa.int64())),
        "parent": pc.if_else(redirect, source["parent"], links["source"]),
        "seed": source["seed"],
        "score": scores,
        "anchor": pc.if_else(redirect, source["anchor"], links["anchor"]),
        "redirected_from": pc.if_else(redirect, start, None),
        "hops": pc.if_else(pc.or_(costs_depth, paged), 0, pc.add(source["hops"], 1)),
        "seeded": pc.and_(redirect, source["seeded"]),
        "needed": pc.or_(needed, pc.and_(redirect, source["needed"])),
        "trusted": pc.and_(links["private"], source["trusted"]),
        "paged": paged,
        "turns": pc.if_else(costs_depth, 0, pc.add(source["turns"], paged.cast(pa.int64()))),
        "detour": pc.if_else(costs_depth, detour, source["detour"]),
        "acts": pc.if_else(pc.equal(kind, LinkKind.ACTION), 1, scripted),
        "modified_at": links["modified_at"],
        "attachment": attachment_ranks(links, source),
        "nofollow": links["nofollow"],
        "spelling": links["spelling"],
    }
    return conform(Outlink, pa.table(columns))


def with_loops(found: pa.Table, known: pa.Table) -> pa.Table:
    """Mark the redirects to an earlier URL of their own chain. `known` has their targets' rows."""
    target, start = matching(known, "url", found["url"]), found["redirected_from"]
    earlier = pc.less(target["hops"], found["hops"])
    passed = pc.and_(pc.equal(target["redirected_from"], start), earlier)
    loops = pc.or_kleene(pc.equal(found["url"], start), passed)
    return with_columns(found, loops=loops.fill_null(False))


def with_hosts(found: pa.Table) -> pa.Table:
    return with_columns(found, host=hosts_of(found["url"]))


def folders_above(pages: pa.Table) -> pa.Table:
    """Every folder above each page, as if the page linked to them."""
    inherited = pages.select(["url", "host", "depth", "seed", "score", "trusted", "detour"])
    found = []
    for page in to_rows(Outlink, conform(Outlink, inherited.filter(pc.invert(pages["needed"])))):
        path = page.url.partition("?")[0]
        ends = [end + 1 for end, sign in enumerate(path) if sign == "/"][3:]
        link = page._replace(depth=page.depth + 1, parent=page.url)
        found += [link._replace(url=path[:end]) for end in ends]
    return to_table(Outlink, found)


def named_sitemaps(rows: pa.Table, score: float) -> pa.Table:
    """The sitemaps that some robots.txt files name, or that were found without."""
    named = pc.match_substring(rows["text"], "sitemap", ignore_case=True)
    named = pc.or_kleene(named, pc.not_equal(rows["sitemap"], ""))
    found = [
        Outlink(
            url,
            host_of(url),
            depth=1,
            parent=f"{row.origin}/robots.txt",
            score=score,
            needed=True,
            trusted=row.private,
        )
        for row in to_rows(Robots, rows.filter(named))
        for url in robots.sitemaps(row)
    ]
    return to_table(Outlink, found)


def from_seeds(seeds: pa.Table) -> pa.Table:
    yes = pa.repeat(True, seeds.num_rows)
    seeds = with_columns(with_hosts(seeds), seed=seeds["url"], seeded=yes, trusted=yes)
    return conform(Outlink, seeds)


def combine(found: pa.Table, settings: Settings) -> pa.Table:
    """Leave one outlink for each URL: the shallowest, with all that any of them allows."""
    if found.num_rows < 2:
        return found
    if found["spelling"].null_count < len(found):
        # Where the site also writes a URL plainly, it is asked for so.
        plain = among(found["url"], found["url"].filter(pc.is_null(found["spelling"])))
        found = with_columns(found, spelling=pc.if_else(plain, None, found["spelling"]))
    order = pc.sort_indices(found, [("depth", "ascending"), ("hops", "ascending")])
    wanted = [("row", "first"), *((name, "any") for name in (*_RIGHTS, "loops"))]
    wanted += [("modified_at", "max"), ("detour", "min"), ("acts", "max"), ("attachment", "max")]
    wanted += [("spelling", "first")] * (found["spelling"].null_count < len(found))
    wanted += [("score", "sum" if settings.fetch_order in ADDITIVE else "max")]
    facts = found.select(["url", *(name for name, _ in wanted[1:])])
    facts = facts.take(order).append_column("row", order)
    groups = facts.group_by("url", use_threads=False).aggregate(wanted)
    merged = {name: groups[f"{name}_{how}"] for name, how in wanted[1:]}
    return with_columns(found.take(groups["row_first"]), **merged)


def combining(tables: Iterable[pa.Table], settings: Settings) -> Iterator[pa.Table]:
    """Pass tables on, with all outlinks combined in one. Memory grows with their distinct URLs."""
    held, rows, most = [to_table(Outlink, [])], 0, _UNCOMBINED_ROWS
    for table in tables:
        if not holds(table, Outlink):
            yield table
            continue
        held.append(table)
        if (rows := rows + len(table)) > most:
            held = [combine(pa.concat_tables(held), settings)]
            rows, most = len(held[0]), max(most, 2 * len(held[0]))
    yield combine(pa.concat_tables(held), settings)


def improving(found: pa.Table, known: pa.Table, settings: Settings, opened_at: float) -> pa.Table:
    """Drop the outlinks that would change nothing, so that a known link costs no write."""
    known = matching(known, "url", found["url"])
    modified = pc.greater(found["modified_at"], known["fetched_at"])
    to_beat = 0.0 if settings.fetch_order in ADDITIVE else known["score"]
    tests = [
        pc.less(found["detour"], known["detour"]),
        pc.greater(found["acts"], known["acts"]),
        pc.greater(found["attachment"], known["attachment"]),
        pc.less(found["depth"], known["depth"]),
        pc.and_(pc.greater(found["score"], to_beat), pc.equal(known["state"], State.WAITING)),
        *(pc.and_not(found[name], known[name]) for name in _RIGHTS),
        found["loops"],
        pc.is_valid(found["spelling"]),
        pc.and_(modified, pc.less(known["fetched_at"], moment(opened_at))),
    ]
    keep = pc.is_null(known["url"])
    for test in tests:
        keep = pc.or_(keep, test.fill_null(False))
    return found.filter(keep)
