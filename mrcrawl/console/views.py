"""The console's pages and downloads."""

import io
import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any, Final, NamedTuple

import pyarrow as pa
from flask import abort, request, send_file
from flask.typing import ResponseReturnValue

from mrcrawl.base.errors import UsageError
from mrcrawl.console import alerts, readings, urls
from mrcrawl.console.daily import next_run
from mrcrawl.console.finder import Finder
from mrcrawl.console.forms import form_values
from mrcrawl.console.frame import Frame, has_alerts
from mrcrawl.console.lists import LISTS, every_row, listing
from mrcrawl.console.notices import fields_of
from mrcrawl.export.names import file_name, fitted, safe
from mrcrawl.export.writers import write_table
from mrcrawl.reports.health import Sites
from mrcrawl.reports.reader import stream
from mrcrawl.settings import Settings, presets

PAGES: Final = (*LISTS, *"overview search alerts site url compare settings".split())
_HITS: Final = 10
_MOST_HITS: Final = 1000
_ROWS: Final = 50
_READ_AHEAD: Final = 20
"""So many pages of a list are read at once."""
_LAST_PAGE: Final = 2000
_TYPES: Final = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


class Pager(NamedTuple):
    number: int
    more: bool


class Shown(NamedTuple):
    """A page of a list."""

    rows: list[dict[str, Any]] | None = None
    """None while they are being read."""
    counts: dict[str, int] = {}  # noqa: RUF012
    total: int = 0
    pager: Pager | None = None
    error: str | None = None


class Views:
    def __init__(self, frame: Frame) -> None:
        self._frame, self._finder = frame, Finder()
        self._page, self._read = frame.page, frame.read

    def start(self) -> str:
        return self._page("start", **_form(Settings()))

    def settings(self) -> str:
        return self._page("settings", **_form(self._frame.store.settings))

    def status(self) -> str:
        return self._page("status")

    def overview(self) -> str:
        at = self._frame.store.settings.daily_at
        return self._page(
            "overview",
            growth=self._read(readings.growth),
            doubts=self._read(readings.doubts),
            failures=self._list("failures", {}),
            next_run=at and next_run(at, time.time()),
        )

    def changes(self) -> str:
        return self._page(
            "changes", shown=self._list("changes"), doubts=self._read(readings.doubts)
        )

    def notices(self) -> str:
        store = self._frame.store
        shown = self._list("notices") if store.columns.names else None
        for row in (shown and shown.rows) or ():
            row["evidence"] = json.loads(row["evidence"] or "{}")
        doubts = self._read(readings.doubts)
        return self._page("notices", shown=shown, fields=fields_of(store), doubts=doubts)

    def hosts(self) -> str:
        return self._page("hosts", shown=self._list("hosts"))

    def seeds(self) -> str:
        return self._page("seeds", shown=self._list("seeds"))

    def urls(self) -> str:
        return self._page("urls", shown=self._list("urls"))

    def failures(self) -> str:
        shown = self._list("failures")
        return self._page("failures", shown=shown, causes=self._read(urls.causes, _given("host")))

    def dead(self) -> str:
        return self._page("dead", shown=self._list("dead"))

    def links(self) -> str:
        return self._page("links", shown=self._list("links"))

    def site(self) -> str:
        host = _given("host").lower()
        site, hosts = self._read(readings.site, host), self._list("hosts", {"host": host})
        return self._page("site", host=host, site=site, hosts=hosts)

    def url(self) -> str:
        detail = self._read(readings.detail, _given("u"), _given("v"))
        links = self._list("links", {"u": detail.explanation.url}) if detail else None
        return self._page("url", detail=detail, links=links)

    def compare(self) -> str:
        versions = self._read(readings.versions, _given("u"), _given("old"), _given("new"))
        return self._page("compare", versions=versions)

    def alerts(self) -> str:
        found = trial = error = None
        # What has been sent is in no commit, and a sheet of alerts may be edited at any time.
        fresh = self._frame.commands.last("notify"), time.time() // 60
        try:
            if has_alerts(self._frame.store):
                found = self._read(alerts.alerts, also=fresh)
            trial = self._read(alerts.trial, _given("q")) if _given("q") else None
        except UsageError as cause:
            error = str(cause)
        is_set = has_alerts(self._frame.store)
        return self._page("alerts", is_set=is_set, found=found, trial=trial, error=error)

    def search(self) -> str:
        typed, number = _given("q"), min(_page_number(), _MOST_HITS // _HITS)
        found, results, error = self._read(self._finder.searcher), None, None
        try:
            if typed and found:
                results = found.searcher.search(typed, _HITS, (number - 1) * _HITS)
        except UsageError as cause:
            error = str(cause)
        pager = Pager(number, bool(results and results.more) and number * _HITS < _MOST_HITS)
        # A link on another site may open this page, but must not start a job.
        asked = request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
        return self._page(
            "search", found=found, results=results, error=error, pager=pager, asked=asked
        )

    def original(self) -> ResponseReturnValue:
        """Always a download of no known type, so that a browser never runs it as ours."""
        store = self._frame.store
        page = next((p for p in store.versions(_given("u")) if p.record_id == _given("v")), None)
        if page is None:
            abort(404, "The store has no such version.")
        response = send_file(
            io.BytesIO(store.body(page)),
            "application/octet-stream",
            as_attachment=True,
            download_name=fitted(safe(file_name(page.url, page.filename, page.format)), 150),
        )
        response.headers["Content-Security-Policy"] = "sandbox; default-src 'none'"
        return response

    def download(self, name: str, format: str) -> ResponseReturnValue:
        """A list with the filters of its page, and every row."""
        store = self._frame.store
        if name not in (*LISTS, "search"):
            abort(404, "There is no such list.")
        rows = self._hits() if name == "search" else every_row(store, name, _filters())
        doubts = Sites(store).table() if name in ("changes", "notices") else None
        file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
        write_table(stream(rows), format, file, {"Sites to check": doubts} if doubts else {})
        file.seek(0)
        title = f"{PurePosixPath(store.storage.uri).name}-{name}-{time.strftime('%Y-%m-%d')}"
        saved_as = f"{fitted(safe(title), 150)}.{format}"
        return send_file(file, _TYPES[format], as_attachment=True, download_name=saved_as)

    def _hits(self) -> Iterator[pa.Table]:
        searcher = self._finder.searcher(self._frame.store).searcher
        hits = searcher.search(_given("q"), _MOST_HITS).hits
        rows = [h._asdict() | {"title": h.title.text, "snippet": h.snippet.text} for h in hits]
        names = "url title snippet format published fetched".split()
        yield pa.Table.from_pylist(rows, pa.schema([(name, pa.string()) for name in names]))

    def _list(self, name: str, filters: dict[str, str] | None = None) -> Shown:
        """With `filters` it is a part of another page, whose query does not bear on it."""
        number = _page_number() if filters is None else 1
        filters = _filters() if filters is None else filters
        kind, most = filters.pop("kind", ""), -(-number // _READ_AHEAD) * _READ_AHEAD * _ROWS
        try:
            found = self._read(listing, name, tuple(sorted(filters.items())), most)
        except UsageError as error:
            return Shown(error=str(error))
        if found is None:
            return Shown()
        total = found.counts[kind]
        number = min(number, max(1, -(-total // _ROWS)))
        rows = found.first[kind][(number - 1) * _ROWS :][:_ROWS].to_pylist() if total else []
        pager = Pager(number, total > number * _ROWS and number < _LAST_PAGE)
        return Shown(rows, found.counts, total, pager)


def _form(settings: Settings) -> dict[str, Any]:
    return {
        "values": form_values(settings),
        "presets": presets.shipped(),
        "zone": time.strftime("%Z"),
    }


def _given(name: str) -> str:
    return request.args.get(name, "").strip()


def _filters() -> dict[str, str]:
    names = (name for name in request.args if name not in ("page", "reply"))
    return {name: _given(name) for name in names if _given(name)}


def _page_number() -> int:
    return min(max(request.args.get("page", 1, int), 1), _LAST_PAGE)
