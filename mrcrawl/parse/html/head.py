"""What a page says about itself: its title, date, language and rules for robots."""

import re
from typing import Final

from turbohtml import Element

from mrcrawl.parse.directives import directives
from mrcrawl.parse.draft import Draft
from mrcrawl.parse.html.tree import is_inside
from mrcrawl.parse.published import parse_date, stated_date
from mrcrawl.urls.normalize import resolve

_PUBLISHED_NAMES: Final = re.compile(
    r"(?:\w+[:._])?(?:published_?time|pub_?date|publish(?:ed)?[_-]?date|date_?published"
    r"|publication_date|date\.issued|issued|firstpublishedtime)"
)
_JSON_LD_DATE: Final = re.compile(r'"datePublished"\s*:\s*"([^"]+)"')


class Head:
    """Made from the tree before anything is taken out of it, and finished with the text."""

    def __init__(self, root: Element, draft: Draft) -> None:
        self.refreshes: list[tuple[Element, str]] = []
        self._draft = draft
        self._meta = meta = dict[str, str]()
        for node in root.iter_elements("meta"):
            get = node.attr
            name = get("name") or get("property") or get("http-equiv") or get("itemprop") or ""
            name, content = name.strip().lower(), get("content") or ""
            meta.setdefault(name, content)
            draft.directives |= directives(name, content)
            if name == "refresh":
                self.refreshes.append((node, content))
            elif _PUBLISHED_NAMES.fullmatch(name):
                draft.published = draft.published or parse_date(content)
        titles = (node for node in root.iter_elements("title") if not is_inside(node, 4, "svg"))
        draft.title = next((node.text.strip() for node in titles), "")
        if not draft.title:
            heading = root.select_one("h1")
            draft.title = meta.get("articletitle") or meta.get("og:title") or ""
            draft.title = draft.title or (heading.text if heading else "")
        draft.canonical = _canonical(root, draft)
        draft.declared_language = root.attr("lang") or meta.get("content-language")
        draft.published = draft.published or _marked_up_date(root)

    def finish(self, text: str, main_text: str) -> None:
        """Settle what depends on the page's text."""
        weak = self._meta.get("dc.date") or self._meta.get("date")
        if weak and not self._draft.published:
            self._draft.published = stated_date(main_text) or parse_date(weak)


def _canonical(root: Element, draft: Draft) -> str | None:
    """A page that names two canonical addresses has none."""
    nodes = [n for n in root.iter_elements("link") if "canonical" in (n.attr("rel") or "").lower()]
    if not nodes:
        return None
    declared = next(filter(None, (node.attr("href") for node in root.iter_elements("base"))), "")
    base = resolve(draft.url, declared) or draft.url
    hrefs = filter(None, ((node.attr("href") or "").strip() for node in nodes))
    targets = {resolve(base, href, draft.charset or "utf-8") for href in hrefs}
    return targets.pop() if len(targets) == 1 else None


def _marked_up_date(root: Element) -> str | None:
    for script in root.select('script[type="application/ld+json"]'):
        if dates := _JSON_LD_DATE.findall(script.text):
            return parse_date(dates[0])
    times = root.select("time[pubdate], time[itemprop=datePublished], time[class*=publish]")
    times = times or root.select("article > header time")
    days = {parse_date(node.attr("datetime") or node.text) for node in times}
    return days.pop() if len(days) == 1 else None
