"""What a page says about itself: its headline, author, date and language, and its rules."""

import html
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Final

from turbohtml import Element

from mrcrawl.parse.directives import NAMES, directives
from mrcrawl.parse.draft import Draft
from mrcrawl.parse.html.author import Author
from mrcrawl.parse.html.headline import Headline
from mrcrawl.parse.html.page_date import PageDate
from mrcrawl.parse.html.tree import is_inside
from mrcrawl.parse.language import language_of
from mrcrawl.urls.normalize import resolve

_HEADINGS: Final = ("h1", "h2", "h3")
_TAGS: Final = ("meta", "title", "link", "base", "script", "time", "dt", *_HEADINGS)
_MARKED: Final = (
    "[rel~=author], [itemprop~=author], .author, [itemprop~=datePublished], abbr.published"
)
"""Microdata and microformats."""
_DESCRIPTIONS: Final = ("description", "og:description", "twitter:description", "dc.description")
_JSON_DATE: Final = re.compile(r'"datePublished"\s*:\s*"([^"]+)"')
_ABOUT_OTHERS: Final = re.compile("Review|Comment|Image|Video|Product|Event")
_MOST_JSON: Final = 200_000


class Head:
    """Made from the tree before anything is taken out of it, and finished with the text."""

    def __init__(self, root: Element, draft: Draft) -> None:
        self.refreshes: list[tuple[Element, str]] = []
        self._draft = draft
        found: defaultdict[str, list[Element]] = defaultdict(list)
        for node in root.iter_elements(_TAGS):  # A walk costs as much for one tag as for all.
            found["headings" if (tag := node.tag) in _HEADINGS else tag].append(node)
        meta = self._read_meta(found["meta"])
        titles = (node for node in found["title"] if not is_inside(node, 4, "svg"))
        draft.title = next((node.text.strip() for node in titles), "")
        draft.canonical = _canonical(found["link"], found["base"], draft)
        draft.declared_language = root.attr("lang") or meta.get("content-language")
        things = list(_linked_data(found["script"]))
        work = _main_work(things)
        descriptions = [*map(meta.get, _DESCRIPTIONS), _text(work.get("description"))]
        draft.description = next(filter(None, descriptions), "")
        for node in root.select(_MARKED):
            is_date = node.tag == "abbr" or "date" in (node.attr("itemprop") or "")
            if node.tag not in ("time", "meta"):
                found["time" if is_date else "author"].append(node)
        self._author = Author(_names(work.get("author"), things), meta, found["author"])
        self._address = draft.canonical or meta.get("og:url") or draft.url
        self._headline = Headline(
            root, found["headings"], meta, [_text(work.get("headline")), draft.title]
        )
        self._date = PageDate(found["time"], found["dt"], meta, _text(work.get("datePublished")))

    def finish(self, text: str, main_text: str) -> None:
        """Settle what depends on the page's text."""
        draft, links = self._draft, self._draft.links.values()
        draft.headline = self._headline.find(text, main_text, links)
        at = _place_of(draft.headline, text, main_text)
        draft.language = language_of(main_text, draft.declared_language)
        declared = (draft.declared_language or "").lower()
        locale = declared if declared[:2] == draft.language else draft.language
        draft.published = self._date.find(text, main_text, at, self._address, locale, links)
        draft.author = self._author.find(text, at)

    def _read_meta(self, nodes: list[Element]) -> dict[str, str]:
        """The first value of each name. Rules for robots and refreshes count every time."""
        meta: dict[str, str] = {}
        for node in nodes:
            get = node.attr
            name = get("name") or get("property") or get("http-equiv") or get("itemprop")
            if not name or not (content := (get("content") or "").strip()):
                continue
            meta.setdefault(name := name.strip().lower(), content)
            if name == "refresh":
                self.refreshes.append((node, content))
            elif name in NAMES:
                self._draft.directives |= directives(name, content)
        return meta


def _place_of(headline: str, text: str, main_text: str) -> int:
    """Where the headline's line starts. Of several, the last before the main text's body counts."""
    body = next((line for line in main_text[:3000].split("\n") if len(line) > 120), "")
    end = text.find(body) if body and body != headline else -1
    lined = f"\n{text[:end] if end > 0 else text}\n"
    at = lined.rfind(f"\n{headline}\n") if end > 0 else lined.find(f"\n{headline}\n")
    if at < 0 and headline and (inside := lined.rfind(headline[:40])) >= 0 and end > 0:
        return lined.rfind("\n", 0, inside)
    return at if headline else -1


def _canonical(links: list[Element], bases: list[Element], draft: Draft) -> str | None:
    """A page that names two canonical addresses has none."""
    nodes = [n for n in links if "canonical" in (n.attr("rel") or "").lower()]
    if not nodes:
        return None
    declared = next(filter(None, (node.attr("href") for node in bases)), "")
    base = resolve(draft.url, declared) or draft.url
    hrefs = filter(None, ((node.attr("href") or "").strip() for node in nodes))
    targets = {resolve(base, href, draft.charset or "utf-8") for href in hrefs}
    return targets.pop() if len(targets) == 1 else None


def _linked_data(scripts: list[Element]) -> Iterator[dict[str, Any]]:
    """The outermost things in the page's JSON-LD."""
    for script in scripts:
        if script.attr("type") != "application/ld+json":
            continue
        try:
            data = json.loads((source := script.text)[:_MOST_JSON], strict=False)
        except (ValueError, RecursionError):
            data = [{"datePublished": day} for day in _JSON_DATE.findall(source)[:1]]
        for thing in _listed(data):
            yield from (thing, *_listed(thing.get("@graph")), *_listed(thing.get("mainEntity")))


def _main_work(things: list[dict[str, Any]]) -> dict[str, Any]:
    """The article or page that the JSON-LD describes. Many articles are a list's entries."""
    works = [thing for thing in things if not _ABOUT_OTHERS.match(str(thing.get("@type")))]
    articles = [work for work in works if "headline" in work]
    if len({_text(article["headline"]) for article in articles}) > 2:
        return {}
    typed = [work for work in works if re.search("Article|Posting", str(work.get("@type")))]
    dated = (work for work in [*articles, *works] if "datePublished" in work)
    return next(dated, next(iter(articles or typed), {}))


def _names(authors: Any, things: list[dict[str, Any]]) -> str:
    by_id = {_text(thing.get("@id")): thing for thing in things if "@id" in thing}
    names = (
        _text(author.get("name") or by_id.get(_text(author.get("@id")), {}).get("name"))
        if isinstance(author, dict)
        else _text(author)
        for author in (authors if isinstance(authors, list) else [authors])
    )
    return ", ".join(dict.fromkeys(filter(None, names)))


def _listed(value: Any) -> list[dict[str, Any]]:
    values = value if isinstance(value, list) else [value]
    return [each for each in values if isinstance(each, dict)]


def _text(value: Any) -> str:
    """JSON may hold half a surrogate pair, and templates escape it as if it were HTML."""
    if not isinstance(value, str):
        return ""
    return html.unescape(value[:2000]).encode(errors="ignore").decode().strip()
