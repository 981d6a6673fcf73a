"""The fields of site rules, as columns. A page takes those it lacks from its attachments."""

import json
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, with_columns
from mrcrawl.reports.reader import Store
from mrcrawl.store.tables import LINKS, PAGES, URLS


def with_fields(store: Store) -> Callable[[pa.Table], pa.Table]:
    """A function that fills in `fields`, and adds a column for each field."""
    names = list(dict.fromkeys([*store.settings.field_names, *store.commit.hook_fields]))
    attached = _from_attachments(store) if names else {}

    def add(rows: pa.Table) -> pa.Table:
        if not names:
            return rows
        pairs = zip(rows["url"].to_pylist(), rows["fields"].to_pylist(), strict=True)
        found: list[dict[str, str]] = [
            attached.get(url, {}) | json.loads(own) if own else {} for url, own in pairs
        ]
        columns = {name: pa.array([row.get(name) for row in found], pa.string()) for name in names}
        for name in columns.keys() & rows.column_names:
            columns[name] = pc.coalesce(columns[name], rows[name].cast(pa.string()))
        merged = [json.dumps(row, ensure_ascii=False) if row else None for row in found]
        return with_columns(rows, **columns, fields=pa.array(merged, pa.string()))

    return add


def _from_attachments(store: Store) -> dict[str, dict[str, str]]:
    """By page. Of two attachments that give a field, the one linked first counts."""
    files: dict[str, str] = {}
    for bucket in store.commit.filled(PAGES):
        urls = store.read(URLS, bucket, ["record_id", "format"]).drop_null()
        columns = ["url", "filename", "fields"]
        for piece in store.scan(PAGES, bucket, columns, urls["record_id"]):
            piece = piece.drop_null().filter(pc.field("fields") != "{}")
            files.update(zip(piece["url"].to_pylist(), piece["fields"].to_pylist(), strict=True))
    targets, pages = pa.array(files, pa.string()), dict[str, dict[str, str]]()
    for bucket in store.commit.filled(LINKS) if files else ():
        for piece in store.scan(LINKS, bucket, ["source", "target", "boilerplate"]):
            wanted = pc.and_not(among(piece["target"], targets), piece["boilerplate"])
            for link in piece.filter(wanted).to_pylist():
                known = pages.get(link["source"], {})
                pages[link["source"]] = json.loads(files[link["target"]]) | known
    return pages
