"""The console's pages and actions."""

import io
import shlex
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any, Final, NamedTuple
from urllib.parse import urlencode

import pyarrow.compute as pc
from flask import Flask, abort, g, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from mrcrawl.base.errors import CrawlError, UsageError
from mrcrawl.console import readings
from mrcrawl.console.commands import Commands
from mrcrawl.console.display import FILTERS
from mrcrawl.console.guard import guard
from mrcrawl.console.reports import Reports
from mrcrawl.export.names import file_name, fitted, safe
from mrcrawl.reports.reader import Store
from mrcrawl.reports.status import figures, problems
from mrcrawl.search.build import LOCAL_RUNNERS, index_state
from mrcrawl.search.searcher import Searcher
from mrcrawl.store.paths import STOP_FILE

MAX_FORM_BYTES: Final = 4 * 2**20
_HITS: Final = 10
_ROWS: Final = 50
_LAST_PAGE: Final = 100_000
_LAST_PAGE_OF_HITS: Final = 100
_RETURNS: Final = ("overview", "search", "hosts", "urls", "failures", "changes", "url")


class Pager(NamedTuple):
    number: int
    more: bool


class Console:
    """`patience` is how many seconds a page waits for a reading, before it is sent without."""

    def __init__(self, location: str, token: str, patience: float = 1.0) -> None:
        self._uri, self._patience = Store(location).storage.uri, patience
        self._reports, self._indexes = Reports(patience), Reports(5 * patience)
        self.commands = Commands(self._uri)
        self.app = app = Flask("mrcrawl.console")
        app.config.update(MAX_CONTENT_LENGTH=MAX_FORM_BYTES, MAX_FORM_MEMORY_SIZE=MAX_FORM_BYTES)
        app.jinja_env.filters.update(FILTERS)
        app.jinja_env.globals.update(here=_here, place=shlex.quote(location))
        app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
        guard(app, token)
        app.add_url_rule("/", view_func=self.overview)
        for name in (*_RETURNS[1:], "original", "status"):
            app.add_url_rule(f"/{name}", view_func=getattr(self, name))
        rule = "/<any(crawl, pause, inject, index):name>"
        app.add_url_rule(rule, view_func=self.act, methods=["POST"])
        for kind in (HTTPException, CrawlError, OSError):
            app.register_error_handler(kind, _error)

    def overview(self) -> str:
        return self._page("overview", growth=self._read(readings.growth))

    def search(self) -> str:
        typed, number = _given("q"), min(_page_number(), _LAST_PAGE_OF_HITS)
        store, results, error = self._store, None, None
        state = index_state(store)
        if typed and state != "missing":
            built = store.commit.derived["index"]["commit"]
            searcher, g.pending = self._indexes.get(
                "index", built, lambda: Searcher(store, allow_stale=True)
            )
            try:
                results = searcher and searcher.search(typed, _HITS, (number - 1) * _HITS)
            except UsageError as cause:
                error = str(cause)
        pager = Pager(number, bool(results and results.more) and number < _LAST_PAGE_OF_HITS)
        # A link on another site may open this page, but must not start a job.
        asked = request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
        return self._page(
            "search", results=results, error=error, index=state, pager=pager, asked=asked
        )

    def hosts(self) -> str:
        table, health, rows, pager = self._read(readings.hosts), {}, None, None
        if table is not None:
            counts = pc.value_counts(table["health"]).to_pylist()
            health = {entry["values"]: entry["counts"] for entry in counts}
            if name := _given("name"):
                table = table.filter(pc.match_substring(table["host"], name.lower()))
            if _given("health"):
                table = table.filter(pc.equal(table["health"], _given("health")))
            part, pager = _paged(table)
            rows = part.to_pylist()
        return self._page("hosts", rows=rows, health=health, pager=pager)

    def urls(self) -> str:
        return self._page("urls", **self._listing(_given("kind")))

    def failures(self) -> str:
        kind = _given("kind") or "trouble"
        return self._page("failures", problems=self._read(problems), **self._listing(kind))

    def _listing(self, kind: str) -> dict[str, Any]:
        if kind and kind not in readings.KINDS:
            abort(404, f"There are no URLs of the kind {kind!r}.")
        listing = self._read(readings.urls, kind, _given("host"), _given("format"))
        rows, pager = _paged(listing.rows if listing else [])
        return {"listing": listing, "rows": rows, "pager": pager}

    def changes(self) -> str:
        try:
            kinds, error = self._read(readings.changes, _given("since"), _given("match")), None
        except UsageError as cause:
            kinds, error = {}, str(cause).replace("--since", "Since")
        shown = [part for kind, part in (kinds or {}).items() if _given("kind") in ("", kind)]
        rows, pager = _paged([row for part in shown for row in part.rows])
        cut = any(part.total > len(part.rows) for part in shown)
        doubts = self._read(readings.doubts)
        return self._page(
            "changes", kinds=kinds, rows=rows, pager=pager, error=error, cut=cut, doubts=doubts
        )

    def url(self) -> str:
        return self._page("url", detail=self._read(readings.detail, _given("u"), _given("v")))

    def original(self) -> ResponseReturnValue:
        """Always a download of no known type, so that a browser never runs it as ours."""
        versions = self._store.versions(_given("u"))
        page = next((page for page in versions if page.record_id == _given("v")), None)
        if page is None:
            abort(404, "The store has no such version.")
        response = send_file(
            io.BytesIO(self._store.body(page)),
            "application/octet-stream",
            as_attachment=True,
            download_name=fitted(safe(file_name(page.url, page.filename, page.format)), 150),
        )
        response.headers["Content-Security-Policy"] = "sandbox; default-src 'none'"
        return response

    def status(self) -> str:
        return self._page("status")

    def act(self, name: str) -> ResponseReturnValue:
        store, seeds = self._store, request.form.get("seeds", "").strip()
        is_light = name == "pause" or (name == "inject" and store.storage.is_leased())
        if store.settings.runner not in LOCAL_RUNNERS and not is_light:
            abort(409, f"This store's jobs run on {store.settings.runner}. Use the command line.")
        if name == "inject" and not seeds:
            abort(400, "No seeds were given. Type one address a line.")
        patience = 10 * self._patience if name in ("pause", "inject") else 0.0
        self.commands.start(name, seeds if name == "inject" else "", patience)
        view, _, query = request.form.get("back", "").partition("?")
        address = url_for(view if view in _RETURNS else "overview")
        return redirect(f"{address}?{query}" if query and query.isprintable() else address, 303)

    @property
    def _store(self) -> Store:
        """One commit for the whole request."""
        if "store" not in g:
            g.store = Store(self._uri)
        store: Store = g.store
        return store

    def _read(self, reading: Callable[..., Any], *arguments: str) -> Any:
        store = self._store
        value, pending = self._reports.get(
            (reading, arguments), store.commit.number, lambda: reading(store, *arguments)
        )
        g.pending = pending or g.get("pending")
        return value

    def _page(self, name: str, **values: Any) -> str:
        store, jobs, news = self._store, self.commands.running(), self.commands.news()
        facts = figures(store)
        state = self._state(facts, jobs)
        return render_template(
            f"{name}.html",
            facts=facts,
            state=state,
            news=news,
            version=f"{store.commit.number} {state} {news and news.ended_at}",
            name=PurePosixPath(self._uri).name,
            commit=store.commit,
            local=store.settings.runner in LOCAL_RUNNERS,
            pending=g.get("pending"),
            **values,
        )

    def _state(self, facts: dict[str, Any], jobs: set[str]) -> str:
        if "index" in jobs:
            return "indexing"
        if facts["running"]:
            return "pausing" if self._store.storage.exists(STOP_FILE) else "running"
        if "crawl" in jobs:
            return "starting"
        if not facts["pass"]:
            return "ready"
        return "finished" if facts["finished"] and not facts["seeds_in_inbox"] else "paused"


def _given(name: str) -> str:
    return request.args.get(name, "").strip()


def _page_number() -> int:
    return min(max(request.args.get("page", 1, int), 1), _LAST_PAGE)


def _paged(rows: Any) -> tuple[Any, Pager]:
    number = min(_page_number(), max(1, -(-len(rows) // _ROWS)))
    return rows[(number - 1) * _ROWS : number * _ROWS], Pager(number, len(rows) > number * _ROWS)


def _here(**changed: object) -> str:
    """The query of this page with some arguments changed, from its first page on."""
    arguments = {**request.args.to_dict(), "page": None, **changed}
    return "?" + urlencode({name: value for name, value in arguments.items() if value})


def _error(error: Exception) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        status, title, message = error.code or 500, error.name, error.description
        if status == 413:
            message = "That is more than 4 MiB. Give `mrcrawl inject` the seeds in a file."
    elif isinstance(error, UsageError):
        status, title, message = 400, "That cannot be shown", str(error)
    else:
        status, title, message = 503, "The store cannot be read", str(error)
    return render_template("error.html", title=title, message=message), status
