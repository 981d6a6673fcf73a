"""The pages of a bucket that are notices, each as it stands by itself."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Final, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, hosts_of, matching, strings, to_table, values_of, with_columns
from mrcrawl.pages.values import Attachments, Values
from mrcrawl.records import Cause, Change, State
from mrcrawl.reports.departures import departures
from mrcrawl.reports.reader import Store
from mrcrawl.store.tables import CHANGES, PAGES, URLS
from mrcrawl.urls.normalize import stands_for_request
from mrcrawl.watch.delisting import DELISTED
from mrcrawl.watch.noise import without_noise
from mrcrawl.watch.soft_errors import FAULTS

_KNOWN: Final = (
    "url host state cause parent anchor listing paged format record_id duplicate_of seeded "
    "attachment first_fetched_at"
).split()
_OF_PAGE: Final = "record_id url title published filename fields evidence fetched_at".split()
_STAND_INS: Final = [Cause.SAYS_MISSING, *FAULTS]
"""What a site sends in place of a page, with status 200."""


class NoticePage(NamedTuple):
    url: str
    host: str
    title: str
    published: str | None
    values: Values
    files: list[str]
    duplicate_of: str | None
    record_id: str
    first_seen: float
    changed_at: float
    pass_number: int
    """Of its last change."""
    gone_at: float | None


def files_on_other_hosts(store: Store) -> pa.Table:
    """The `parent` and `url` of attachments that their page's bucket may not know."""
    found = [pa.table({"parent": strings([]), "url": strings([])})]
    for bucket in store.commit.filled(URLS):
        rows = store.read(URLS, bucket, ["parent", "url", "host", "attachment"]).drop_null()
        rows = rows.filter(pc.field("attachment") > 0)
        rows = rows.filter(pc.not_equal(hosts_of(rows["parent"]), rows["host"]))
        found.append(rows.select(["parent", "url"]))
    return pa.concat_tables(found)


def notice_pages(
    store: Store, bucket: int, urls: Any, far_files: Callable[[], pa.Table]
) -> Iterator[NoticePage]:
    """A notice that has gone, or whose site shows an error page instead, is as it last was."""
    columns, needs = store.columns, store.settings.notices.needs
    rows = store.read(URLS, bucket, _KNOWN, urls)
    rows = rows.filter(~pc.field("listing") & ~pc.field("paged"))
    pieces = store.search(CHANGES, bucket, "url", rows["url"])
    log = without_noise(pa.concat_tables([to_table(Change, []), *pieces]), store.rules)
    log = log.sort_by([("pass_number", "descending"), ("fetched_at", "descending")])
    rows = _with_history(store, bucket, rows, log)
    has_gone = pc.any(rows["gone"]).as_py()
    pages = pc.unique(rows["url"])
    attachments = Attachments(store, bucket, pages, far_files() if has_gone else None)
    for piece in store.scan(PAGES, bucket, _OF_PAGE, rows["record_id"]):
        piece = piece.filter(pc.is_valid(piece["fields"]))
        infos = matching(rows, "record_id", piece["record_id"])
        piece = with_columns(infos, **{name: piece[name] for name in _OF_PAGE})
        piece = piece.filter(pc.or_(pc.is_null(piece["filename"]), _is_listed(store, piece)))
        for facts in zip(*map(values_of, piece.columns), strict=True):
            row = dict(zip(piece.column_names, facts, strict=True))
            files = attachments.of(row["url"])
            values = columns.merged(row["fields"], row["evidence"], files)
            own = {"title": row["title"], "published": row["published"], "files": files}
            if _has(needs, values.fields, own) and not stands_for_request(row["url"]):
                yield NoticePage(
                    url=row["url"],
                    host=row["host"],
                    title=row["title"] or row["anchor"] or row["filename"] or "",
                    published=row["published"],
                    values=values,
                    files=[file.url for file in files],
                    duplicate_of=row["duplicate_of"],
                    record_id=row["record_id"],
                    first_seen=row["first_fetched_at"] or row["fetched_at"],
                    changed_at=row["changed_at"] or row["fetched_at"],
                    pass_number=row["pass_number"] or 1,
                    gone_at=row["changed_at"] if row["gone"] else None,
                )


def _has(needs: Sequence[Sequence[str]], fields: dict[str, Any], own: dict[str, Any]) -> bool:
    if not needs:
        return bool(fields)
    return all(any(name in fields or own.get(name) for name in group) for group in needs)


def _with_history(store: Store, bucket: int, rows: pa.Table, log: pa.Table) -> pa.Table:
    """Add each URL's last change, and name its last real version. `log` has the newest first."""
    last = matching(log, "url", rows["url"])
    left = among(last["change"], ["gone", DELISTED])
    is_page = pc.is_valid(rows["format"])
    absent = rows["url"].filter(pc.and_not(left, is_page))
    reasons = departures(store, bucket, absent)
    pairs = zip(rows["url"].to_pylist(), last["pass_number"].to_pylist(), strict=True)
    gone = pa.array([pair in reasons for pair in pairs], pa.bool_())
    # A page that still answers has gone if it says so, or has left its list.
    gone = pc.or_(gone, pc.and_(left, is_page))
    gone = pc.or_(gone, among(rows["cause"], [Cause.SAYS_MISSING]))
    is_real = pc.and_not(is_page, among(rows["cause"], _STAND_INS))
    rows = with_columns(
        rows,
        record_id=pc.if_else(is_real, rows["record_id"], last["previous_id"]),
        changed_at=last["fetched_at"],
        pass_number=last["pass_number"],
        gone=gone,
    )
    moved = (pc.field("state") == State.REDIRECTED) & ~pc.field("gone")
    return rows.filter(pc.field("record_id").is_valid() & ~moved)


def _is_listed(store: Store, rows: pa.Table) -> Any:
    """Which rows are seeds or entries of a list. Only such a file is a notice by itself."""
    parents = pc.unique(rows["parent"].filter(pc.is_valid(rows["filename"])).drop_null())
    wanted = pa.table({"url": strings(parents), "host": hosts_of(parents)})
    known = store.find(URLS, wanted, ["url", "listing", "paged"])
    lists = known["url"].filter(pc.or_(known["listing"], known["paged"]))
    return pc.or_(rows["seeded"], among(rows["parent"], lists))
