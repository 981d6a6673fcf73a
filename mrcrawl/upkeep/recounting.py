"""Making what is derived from the URL table agree with it, once rows have come or gone."""

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import conform, matching, moment, with_columns
from mrcrawl.pages.copies import regroup
from mrcrawl.records import Copy, Likeness, Text
from mrcrawl.urls import posted
from mrcrawl.urls.normalize import host_of


class Member(NamedTuple):
    """A page in the group of its text or of its family, as the URL table has it."""

    digest: str
    url: str
    text_digest: str
    duplicate_of: str | None
    """Its mark of that likeness."""


def members_of(rows: pa.Table) -> Iterator[pa.Table]:
    # A row of format 1 has only `duplicate_of`.
    is_other = pc.or_(*(pc.is_valid(rows[kind]) for kind in (Likeness.CANONICAL, Likeness.NEAR)))
    same = pc.if_else(is_other, rows[Likeness.SAME], rows["duplicate_of"])
    for group, marks in (("text_digest", same), ("family", rows[Likeness.NEAR])):
        members = conform(Member, with_columns(rows, digest=rows[group], duplicate_of=marks))
        yield members.filter(pc.and_(pc.is_valid(rows[group]), pc.is_valid(rows["text_digest"])))


def settled(rows: pa.Table, restored: pa.Table) -> tuple[pa.Table, pa.ChunkedArray]:
    """Queue the URLs whose body is lost, and give those that no link has claimed their depth.

    Return the rows, and a mask of those that this changes.
    """
    lost = pc.and_(pc.is_valid(rows["digest"]), pc.is_null(rows["warc_file"]))
    # A page that a form leads to is fetched when the page before it is.
    due = pc.and_not(lost, pc.match_substring(rows["url"], posted.MARK))
    guessed = matching(restored, "url", rows["url"])["depth"]
    unclaimed = pc.equal(rows["depth"], guessed).fill_null(False)
    rows = with_columns(
        rows,
        **{n: pc.if_else(lost, None, rows[n]) for n in ("digest", "etag", "last_modified")},
        due_at=pc.if_else(due, moment(0), rows["due_at"]),
        attempts=pc.if_else(due, 0, rows["attempts"]),
        depth=pc.subtract(rows["depth"], unclaimed.cast(pa.int64())),
    )
    return rows, pc.or_(lost, unclaimed)


def regrouped(known: list[Text], members: list[Member]) -> tuple[list[Text], list[Copy]]:
    """Return the groups of the texts table that were wrong, and the marks that are."""
    by_key = {(member.digest, member.url): member for member in members}
    rows = [row for row in known if (row.digest, row.url) in by_key]
    noted = {(row.digest, row.url) for row in rows}
    # Only reading its page gives the lines of a family's member.
    rows += [
        Text(m.digest, m.url, m.duplicate_of)
        for key, m in by_key.items()
        if key not in noted and m.digest == m.text_digest
    ]
    right, _ = regroup(rows, [])
    wrong = {row.digest for row in set(known) ^ set(right)}
    gone = [Text(digest) for digest in wrong - {row.digest for row in right}]
    copies = []
    for row in right:
        if (member := by_key[row.digest, str(row.url)]).duplicate_of != row.duplicate_of:
            likeness = Likeness.SAME if member.digest == member.text_digest else Likeness.NEAR
            url, digest = member.url, member.text_digest
            copies.append(Copy(url, host_of(url), digest, row.duplicate_of, likeness))
    return [row for row in right if row.digest in wrong] + gone, copies
