"""Which of a query's words the attachments of pages hold."""

from collections import defaultdict
from typing import Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, by_bucket, hosts_of, matching
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.tables import LINKS, PAGES, URLS
from mrcrawl.watch.match import Query, Term

WEB_PAGES: Final = ("html", "feed")
SEARCHED: Final = ("title", "main_text", "filename")
"""The title is first. Not `text`, in which a sidebar names other notices."""
_MOST_REDIRECTS: Final = 5


def attachment_terms(
    store: Snapshot, bucket: int, pages: pa.Array, query: Query
) -> dict[str, set[Term]]:
    """The terms in the files that each of a bucket's pages links to, on whichever host."""
    links = store.read(LINKS, bucket, ["source", "target", "boilerplate"], pages)
    links = links.filter(pc.invert(links["boilerplate"])).select(["source", "target"])
    # A page that has gone has no links any more, but is still the parent of its files.
    children = store.read(URLS, bucket, ["parent", "url"])
    children = children.filter(among(children["parent"], pages))
    links = pa.concat_tables([links, children.rename_columns(links.column_names)])
    held: dict[str, set[Term]] = defaultdict(set)
    for _ in range(_MOST_REDIRECTS):
        onward = []
        for number, part in by_bucket(links, hosts_of(links["target"]), store.bucket_of):
            columns = ["url", "format", "record_id", "redirect_to"]
            known = store.read(URLS, number, columns, pc.unique(part["target"]))
            targets = matching(known, "url", part["target"]).append_column("source", part["source"])
            files = targets.filter(
                pc.field("format").is_valid() & ~pc.field("format").isin(WEB_PAGES)
            )
            terms = {
                # A file's title is not that of the page.
                record_id: query.terms_in(None, *texts)
                for piece in store.scan(PAGES, number, ["record_id", *SEARCHED], files["record_id"])
                for record_id, *texts in zip(*piece.to_pydict().values(), strict=True)
            }
            for row in files.select(["source", "record_id"]).to_pylist():
                held[row["source"]] |= terms.get(row["record_id"], set())
            onward.append(targets.select(["source", "redirect_to"]).drop_null())
        if not onward:
            break
        links = pa.concat_tables(onward).rename_columns(["source", "target"])
    return held
