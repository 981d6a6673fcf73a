"""Trying site rules and hooks on one page, as a crawl would apply them."""

import tempfile

from mrcrawl.base.errors import CrawlError
from mrcrawl.frontier.attachments import rank_of
from mrcrawl.frontier.scope import Scope
from mrcrawl.pages.hooked import finish
from mrcrawl.parse.document import Body, Document, PagePlan
from mrcrawl.records import PageLink
from mrcrawl.rules import hooks
from mrcrawl.rules.sites import Site, SiteRules
from mrcrawl.settings import Settings
from mrcrawl.urls.links import Link, LinkKind
from mrcrawl.urls.normalize import host_of


class Trial:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._rules = settings, SiteRules(settings)
        self._hooks = hooks.load(hooks.pack(settings.hooks), settings.hook_timeout)

    def download(self, url: str) -> Body:
        """Crawl one page into a store that is thrown away."""
        from mrcrawl.crawler import Crawler  # It takes longer to load than most files to read.
        from mrcrawl.reports.reader import Store

        given = self._settings.given()
        for rule in given.get("sites", {}).values():
            rule.pop("search", None)
        given |= {"depth": 0, "max_pages": 1, "sitemaps": False, "runner": "inline"}
        with tempfile.TemporaryDirectory() as folder:
            Crawler(folder, Settings(**given)).run(url)
            store = Store(folder)
            if page := next(store.pages(), None):
                return Body(
                    page.url, store.body(page), page.content_type, page.truncated, attached=True
                )
            reasons = store.table("urls")["reason"].drop_null().to_pylist()
            raise CrawlError(f"{url} gave no page: {'; '.join(reasons)}.")

    def plan(self, body: Body, has_address: bool) -> PagePlan | None:
        """Without its address, a JSON file answers the first search, and any other is a notice."""
        searched = any(rule.search for rule in self._settings.sites.values())
        is_json = body.data.lstrip(b"\xef\xbb\xbf \r\n\t")[:1] in (b"{", b"[")
        for url in self._rules.first_pages() if searched and (has_address or is_json) else ():
            if not has_address or _path(url) == _path(body.url):
                return self._rules.plan(url, 0, None)
        if has_address:
            return self._rules.plan(body.url, 1, None)
        fields = Site(self._settings.site_rules).fields
        return PagePlan(fields) if fields else None

    def finish(self, body: Body, document: Document) -> Document:
        return finish(body.url, body.data, document, self._hooks)

    def rejection(self, url: str, link: Link) -> str | None:
        """Why a link on the page at `url` would not be followed, if its host is the seed's."""
        settings = self._settings.model_copy(update={"scope": "host"})
        scope = Scope(settings, self._rules, {host_of(url): ()}.get)
        led = link.kind in (LinkKind.PAGER, LinkKind.REDIRECT)
        acts = link.kind in (LinkKind.ACTION, LinkKind.SCRIPTED)
        rank = rank_of(PageLink(url, **link._asdict()))
        reason = scope.rejection(
            link.target,
            host_of(link.target),
            anchor=link.anchor,
            led=led,
            acts=acts,
            attachment=rank,
        )
        return reason or self._hooks.refusal(hooks.FoundLink(link.target, link.anchor, url, 1))


def _path(url: str) -> str:
    return url.partition("#")[0].partition("?")[0]
