"""Web pages: the tree, what its head says, and the order in which the rest is read."""

import re
from typing import Final

from turbohtml import Element
from w3lib.encoding import html_to_unicode

from mrcrawl.parse.document import Body
from mrcrawl.parse.draft import Draft, within_tag_limit
from mrcrawl.parse.html.counters import without_bare_counters
from mrcrawl.parse.html.layout import Found, Layout
from mrcrawl.parse.html.links import PageLinks, asset_addresses, handler_links
from mrcrawl.parse.html.main_text import split_main_text
from mrcrawl.parse.html.tree import is_inside, tree_of
from mrcrawl.parse.published import parse_date, stated_date

MAX_HTML_BYTES: Final = 10 * 2**20
MAX_TAGS: Final = 400_000

_CONTROLS: Final = bytes([*range(1, 9), *range(14, 28), 127])
_PUBLISHED_NAMES: Final = re.compile(
    r"(?:\w+[:._])?(?:published_?time|pub_?date|publish(?:ed)?[_-]?date|date_?published"
    r"|publication_date|date\.issued|issued|firstpublishedtime)"
)
_SELF_CLOSED: Final = re.compile(r"<(script|style|title|textarea|iframe|select|a)(\s[^<>]*)?/>")
_JSON_LD_DATE: Final = re.compile(r'"datePublished"\s*:\s*"([^"]+)"')


def read_html(body: Body, draft: Draft) -> None:
    source = _source(body, draft)
    tree = tree_of(source, draft.report)
    root = tree.root
    assert root is not None
    # The layout takes out inline elements, so what they say is read first.
    handlers, assets = handler_links(tree), asset_addresses(tree) if draft.options.assets else []
    layout = Layout(root)
    links = PageLinks(draft, layout)
    meta = _read_head(root, layout.found, draft, links)
    text, main_text, boilerplate = split_main_text(layout, draft.title, links.read_anchors())
    links.add_anchors(boilerplate)
    links.add_others(handlers, assets)
    draft.write_page(_visible(text), _visible(without_bare_counters(main_text, source)))
    if not draft.published and (weak := meta.get("dc.date") or meta.get("date")):
        draft.published = stated_date(main_text) or parse_date(weak)


def _visible(text: str) -> str:
    for sign in "\u200b\ufeff":
        if sign in text:  # Many times quicker than a replace that finds nothing.
            text = text.replace(sign, "")
    return text


def _source(body: Body, draft: Draft) -> str:
    """The page, cut to the limits that keep its tree in bounds."""
    data = body.data
    if len(data) > MAX_HTML_BYTES:
        data = data[: max(data.rfind(b"<", 0, MAX_HTML_BYTES), MAX_HTML_BYTES - 4096)]
        draft.report(f"HTML cut at the limit of {MAX_HTML_BYTES >> 20} MiB")
    data = within_tag_limit(data, MAX_TAGS, draft)
    draft.charset, text = html_to_unicode(body.content_type, data, url=body.url)
    if "xhtml" in (body.content_type or "").lower():
        # In HTML's syntax these would stay open, and swallow the page.
        text = _SELF_CLOSED.sub(r"<\1\2></\1>", text)
    has_controls = any(map(data.__contains__, _CONTROLS))  # Quick, unlike on text.
    return text.encode().translate(None, _CONTROLS).decode() if has_controls else text


def _read_head(root: Element, found: Found, draft: Draft, links: PageLinks) -> dict[str, str]:
    """Take the title, language, date and robot rules. Returns the meta elements by name."""
    meta: dict[str, str] = {}
    for node in found["meta"]:
        get = node.attr
        name = get("name") or get("property") or get("http-equiv") or get("itemprop") or ""
        name, content = name.strip().lower(), get("content") or ""
        meta.setdefault(name, content)
        if name in ("robots", "mrcrawl"):
            draft.nofollow |= not {"nofollow", "none"}.isdisjoint(
                re.split(r"[\s,;]+", re.sub(r":\s+", ":", content.lower()))
            )
        elif name == "refresh":
            links.add_refresh(node, content)
        elif _PUBLISHED_NAMES.fullmatch(name):
            draft.published = draft.published or parse_date(content)
    titles = (node for node in found["title"] if not is_inside(node, 4, "svg"))
    draft.title = next((node.text.strip() for node in titles), "")
    if not draft.title:
        heading = root.select_one("h1")
        draft.title = meta.get("articletitle") or meta.get("og:title") or ""
        draft.title = draft.title or (heading.text if heading else "")
    draft.declared_language = root.attr("lang") or meta.get("content-language")
    draft.published = draft.published or _marked_up_date(root, found)
    return meta


def _marked_up_date(root: Element, found: Found) -> str | None:
    for script in found["script"]:
        if script.attr("type") == "application/ld+json":
            dates = _JSON_LD_DATE.findall(script.text)
            if dates:
                return parse_date(dates[0])
    if not found["time"]:
        return None
    times = root.select("time[pubdate], time[itemprop=datePublished], time[class*=publish]")
    times = times or root.select("article > header time")
    days = {parse_date(node.attr("datetime") or node.text) for node in times}
    return days.pop() if len(days) == 1 else None
