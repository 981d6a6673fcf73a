"""Leading all the links to one URL to one row, however they spell it.

Mappers do that for the rows that are stored, so that the links table names them. Reducers do it
for the spellings that turn up together.
"""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, by_bucket, hosts_of, matching, with_columns
from mrcrawl.frontier.scope import Scope
from mrcrawl.rules.sites import SiteRules
from mrcrawl.rules.spellings import by_site, row_names
from mrcrawl.store.snapshot import TableReader
from mrcrawl.urls.identity import Parameters, may_vary
from mrcrawl.urls.links import LinkKind


@dataclass(frozen=True, slots=True)
class Respelling:
    reader: TableReader
    rules: SiteRules
    scope: Scope

    def of_links(self, links: pa.Table) -> pa.Table:
        """Give rows of the links table the targets that the URL table knows them by.

        Only the pages' own buckets are asked, and those of their attachments and redirects.
        """
        target, redirect = links["target"], pc.equal(links["kind"], LinkKind.REDIRECT.value)
        varies = may_vary(target).fill_null(False)
        if not pc.any(varies).as_py():
            return links
        distinct = pc.unique(target)
        found = pa.table(
            {
                "row": pa.arange(0, len(links)),
                "url": target,
                "host": hosts_of(distinct).take(pc.index_in(target, distinct)),
                "parent": links["source"],
                "anchor": links["anchor"],
                "redirected_from": pc.if_else(redirect, links["source"], None),
                "attachment": links["attachment"].fill_null(False).cast(pa.int64()),
                "paged": pc.equal(links["kind"], LinkKind.PAGER.value),
                "spelling": links["spelling"],
            }
        )
        leads_off = pc.and_(varies, pc.or_(redirect, links["attachment"].fill_null(False)))
        wanted = pc.or_(among(found["host"], hosts_of(pc.unique(links["source"]))), leads_off)
        parts = [found.filter(pc.invert(wanted))]
        found = found.filter(wanted)
        for bucket, some in by_bucket(found, found["host"], self.reader.bucket_of):
            parts.append(self._renamed(some, bucket))
        found = pa.concat_tables(parts).sort_by("row")
        return with_columns(links, target=found["url"], spelling=found["spelling"])

    def of_outlinks(self, links: pa.Table, known: Any, bucket: int) -> pa.Table | None:
        """Give the outlinks to URLs that are not `known` those of their rows, if any differs."""
        stays = pc.or_(among(links["url"], known), links["seeded"])
        if not (unknown := links.filter(pc.invert(stays))).num_rows:
            return None
        renamed = self._renamed(unknown, bucket)
        if renamed["url"].equals(unknown["url"]):
            return None
        return pa.concat_tables([links.filter(stays), renamed])

    def worth_keeping(self, links: pa.Table, known: pa.Table) -> pa.Table:
        """A known URL takes a link's spelling only if that is one that expires, and another."""
        if links["spelling"].null_count == len(links):
            return links
        row = matching(known.select(["url", "spelling"]), "url", links["url"])
        differs = pc.not_equal(links["spelling"], pc.coalesce(row["spelling"], row["url"]))
        spelt = with_columns(links, url=links["spelling"].fill_null(""))
        is_fresh = pc.and_(differs, by_site(Parameters.expire, spelt, self.rules))
        kept = pc.if_else(pc.is_valid(row["url"]), is_fresh, True)
        return with_columns(links, spelling=pc.if_else(kept, links["spelling"], None))

    def _renamed(self, links: pa.Table, bucket: int) -> pa.Table:
        written, names = links["url"], row_names(links, self.reader, self.rules, bucket)
        moves = pc.not_equal(written, names)
        if self.scope.has_patterns and pc.any(moves).as_py():
            # `include` and `exclude` may tell two spellings apart.
            both = {*written.filter(moves).to_pylist(), *names.filter(moves).to_pylist()}
            fit = list(filter(self.scope.fits_patterns, both))
            moves = pc.and_(moves, pc.equal(among(written, fit), among(names, fit)))
        # A row may have taken another signature since this one, which is its own, was first seen.
        tells = pc.or_(moves, by_site(Parameters.expire, links, self.rules))
        spelling = pc.coalesce(links["spelling"], pc.if_else(tells, written, None))
        return with_columns(links, url=pc.if_else(moves, names, written), spelling=spelling)


def without_old_sessions(rows: pa.Table, rules: SiteRules) -> pa.Table:
    """In a new pass, a URL that needs no session id or signature is not sent yesterday's."""
    if rows["spelling"].null_count == len(rows):
        return rows
    spelt = pa.table({"url": rows["spelling"].fill_null(""), "host": rows["host"]})
    stale = pc.and_not(*(by_site(Parameters.expire, some, rules) for some in (spelt, rows)))
    return with_columns(rows, spelling=pc.if_else(stale, None, rows["spelling"]))
