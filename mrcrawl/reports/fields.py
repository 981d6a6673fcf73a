"""The columns that fields add to a report."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import strings, with_columns
from mrcrawl.pages.values import Attachments, Values
from mrcrawl.reports.reader import Store
from mrcrawl.urls.normalize import host_of


def as_json(found: Sequence[dict[str, Any]]) -> pa.Array:
    texts = [json.dumps(row, ensure_ascii=False) if row else None for row in found]
    return pa.array(texts, pa.string())


def with_fields(store: Store, bucket: int, pages: Any = None) -> Callable[[pa.Table], pa.Table]:
    """A function that fills in `fields` and `evidence`, and adds a column for each field.

    It takes rows of one bucket, and only those of `pages` if that is given.
    """
    columns, attachments = store.columns, Attachments(store, bucket, pages)

    def add(rows: pa.Table) -> pa.Table:
        if not columns.names:
            return rows
        own = zip(*rows.select(["url", "fields", "evidence"]).to_pydict().values(), strict=True)
        found = [
            columns.merged(fields, evidence, attachments.of(url) if fields else ())
            for url, fields, evidence in own
        ]
        fields = [values.fields for values in found]
        rows = with_columns(
            rows, fields=as_json(fields), evidence=as_json([values.evidence for values in found])
        )
        arrays = columns.arrays(fields)
        for name in arrays.keys() & rows.column_names:
            if arrays[name].type == pa.string():
                arrays[name] = pc.coalesce(arrays[name], rows[name].cast(pa.string()))
        return with_columns(rows, **arrays)

    return add


def values_of_page(store: Store, url: str) -> Values:
    """The fields of a URL's current page, as the exports have them."""
    if not store.columns.names or (page := store.page(url)) is None or page.fields is None:
        return Values({}, {})
    bucket = store.bucket_of(host_of(page.url))
    files = Attachments(store, bucket, strings([page.url])).of(page.url)
    return store.columns.merged(page.fields, page.evidence, files)
