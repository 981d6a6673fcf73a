"""Each list as a workbook or CSV file, with the filters of its page and every row."""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import Final, NamedTuple

import pyarrow as pa
from flask import abort, send_file
from werkzeug.wrappers import Response

from mrcrawl.alerts.notifier import Notifier
from mrcrawl.base.arrow import to_table
from mrcrawl.console import readings
from mrcrawl.console.advice import with_advice
from mrcrawl.console.finder import MOST_HITS, Finder
from mrcrawl.console.lists import LISTS, Filters, every_row
from mrcrawl.export.names import fitted, safe
from mrcrawl.export.writers import write_table
from mrcrawl.records import Time
from mrcrawl.reports.health import Sites
from mrcrawl.reports.reader import Store, stream

_TYPES: Final = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


class _Sent(NamedTuple):
    alert: str
    to: str
    sent_at: Time
    subject: str
    error: str | None
    title: str
    url: str


def download(store: Store, finder: Finder, name: str, format: str, filters: Filters) -> Response:
    host = filters.get("host", "").lower()
    others: dict[str, Callable[[], pa.Table]] = {
        "search": lambda: _hits(store, finder, filters.get("q", "")),
        "history": lambda: to_table(readings.Visit, readings.site(store, host).visits),
        "sent": lambda: to_table(_Sent, _sent(store)),
    }
    if name not in (*LISTS, *others):
        abort(404, "There is no such list.")
    rows = iter([others[name]()]) if name in others else every_row(store, name, filters)
    doubts = with_advice(Sites(store).table()) if name in ("changes", "notices") else None
    file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
    write_table(stream(rows), format, file, {"Sites to check": doubts} if doubts else {})
    file.seek(0)
    title = f"{PurePosixPath(store.storage.uri).name}-{name}-{time.strftime('%Y-%m-%d')}"
    saved_as = f"{fitted(safe(title), 150)}.{format}"
    return send_file(file, _TYPES[format], as_attachment=True, download_name=saved_as)


def _hits(store: Store, finder: Finder, query: str) -> pa.Table:
    hits = finder.searcher(store).searcher.search(query, MOST_HITS).hits
    rows = [h._asdict() | {"title": h.title.text, "snippet": h.snippet.text} for h in hits]
    names = "url title snippet format published fetched".split()
    return pa.Table.from_pylist(rows, pa.schema([(name, pa.string()) for name in names]))


def _sent(store: Store) -> Iterator[_Sent]:
    """A row for each notice of each message."""
    notifier = Notifier(store)
    for name in notifier.alerts:
        for one in reversed(notifier.history(name)):
            for title, url in one.links or [("", "")]:
                yield _Sent(name, one.to, one.time, one.subject, one.error, title, url)
