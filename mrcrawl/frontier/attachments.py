"""A page's documents, which may be fetched where the scope does not reach, but lead no further."""

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among
from mrcrawl.frontier.scope import Scope
from mrcrawl.records import Attachment, PageLink
from mrcrawl.urls.links import LinkKind, is_attachment
from mrcrawl.urls.normalize import domain_of, host_of


def rank_of(link: PageLink) -> Attachment:
    """What a link shows of its target, if the source is no attachment itself."""
    return _rank(link.source, link.target or "", link.anchor, link.kind, link.attachment)


def attachment_ranks(links: pa.Table, source: pa.Table) -> pa.Array:
    """The rank that each link gives its target. `source` has the row of each link's page."""
    redirect = pc.equal(links["kind"], LinkKind.REDIRECT.value)
    ordinary = pc.equal(links["kind"], LinkKind.LINK.value)
    likely = pc.or_(redirect, pc.and_(ordinary, links["attachment"].fill_null(True)))
    rows = links.select(["source", "target", "anchor", "kind", "attachment"]).filter(likely)
    own = pa.array(map(_rank, *rows.to_pydict().values()), pa.int64())
    ranks = pc.replace_with_mask(pa.repeat(0, len(links)), likely.combine_chunks(), own)
    # A download link that is let in is followed to wherever it redirects.
    inherits = pc.and_(redirect, pc.greater(source["attachment"], 0)).fill_null(False)
    return pc.if_else(inherits, Attachment.OWN.value, ranks)


def without_links_from_outside(links: pa.Table, sources: pa.Table, scope: Scope) -> pa.Table:
    """Of what was fetched only as an attachment, keep nothing but its redirect."""
    attached = sources.filter(pc.and_not(pc.greater(sources["attachment"], 0), sources["seeded"]))
    places = zip(attached["url"].to_pylist(), attached["host"].to_pylist(), strict=True)
    if not (outside := [url for url, host in places if not scope.holds(url, host)]):
        return links
    redirect = pc.equal(links["kind"], LinkKind.REDIRECT.value)
    return links.filter(pc.or_(redirect, pc.invert(among(links["source"], outside))))


def _rank(source: str, target: str, anchor: str, kind: str, marked: bool | None) -> Attachment:
    if kind == LinkKind.REDIRECT:
        return Attachment.OWN if is_attachment(target, "") else Attachment.NO
    if kind != LinkKind.LINK or not (is_attachment(target, anchor) if marked is None else marked):
        return Attachment.NO
    is_own = domain_of(host_of(target)) == domain_of(host_of(source))
    return Attachment.OWN if is_own else Attachment.FOREIGN
