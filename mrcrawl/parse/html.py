"""Web pages: the tree, what its head says, and the order in which the rest is read."""

import re
from collections import defaultdict
from typing import Final

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode
from w3lib.encoding import html_to_unicode

from mrcrawl.parse import layout
from mrcrawl.parse.document import Body
from mrcrawl.parse.draft import Draft
from mrcrawl.parse.html_links import PageLinks
from mrcrawl.parse.main_text import split_main_text
from mrcrawl.parse.published import parse_date, stated_date

MAX_HTML_BYTES: Final = 16 * 2**20
MAX_TAGS: Final = 600_000

# Elements by the job they have here. One walk sorts them, which is faster than a query for each.
_ROLES: Final = {
    "anchor": "a area",
    "frame": "frame iframe embed object",
    "cell": "td th",
    "row": "tr",
    "box": "div ul ol dl table section nav aside header footer main select noscript",
    "preformatted": "pre textarea xmp listing plaintext",
    "unseen": "style noembed noframes datalist",
    "script": "script",
    "option": "option",
    "meta": "meta",
    "link": "link",
    "base": "base",
    "title": "title",
    "time": "time",
}
_ROLE_OF: Final = {
    LexborHTMLParser("").create_node(tag).tag_id: role
    for role, tags in _ROLES.items()
    for tag in tags.split()
}
_PUBLISHED_NAMES: Final = re.compile(
    r"(?:\w+[:._])?(?:published_?time|pub_?date|publish(?:ed)?[_-]?date|date_?published"
    r"|publication_date|date\.issued|issued|firstpublishedtime)"
)
_JSON_LD_DATE: Final = re.compile(r'"datePublished"\s*:\s*"([^"]+)"')


def read_html(body: Body, draft: Draft) -> None:
    source = _source(body, draft)
    tree = LexborHTMLParser(layout.mark_breaks(source), options=LexborDocumentOptions.WO_EVENTS)
    root = tree.root
    assert root is not None
    found: defaultdict[str, list[LexborNode]] = defaultdict(list)
    role_of = _ROLE_OF.get
    for node in root.traverse():
        if role := role_of(node.tag_id):
            found[role].append(node)

    links = PageLinks(draft, found["base"])
    links.add_embedded(found, root)
    meta = _read_head(root, found, draft, links)
    anchors = found["anchor"] + links.clickable(root, source)
    for node in reversed(found["script"] + found["unseen"] + found["title"]):
        node.decompose()
    layout.mark_structure(found)
    marked = links.mark_anchors(anchors)
    lines = layout.lines_of(root, found)
    text, main_text, boilerplate = split_main_text(lines, draft.title)
    links.add_anchors(marked, boilerplate)
    draft.write_page(layout.finish(text), layout.finish(main_text))
    if not draft.published and (weak := meta.get("dc.date") or meta.get("date")):
        draft.published = stated_date(main_text) or parse_date(weak)


def _source(body: Body, draft: Draft) -> bytes:
    """The page in UTF-8, cut to the limits that keep its tree in bounds."""
    data = body.data
    if len(data) > MAX_HTML_BYTES:
        data = data[: max(data.rfind(b"<", 0, MAX_HTML_BYTES), MAX_HTML_BYTES - 4096)]
        draft.report(f"HTML cut at the limit of {MAX_HTML_BYTES >> 20} MiB")
    if len(data) > MAX_TAGS and data.count(b"<") > MAX_TAGS:
        allowed = re.match(rb"(?:[^<]*+<){%d}+" % MAX_TAGS, data)
        data = data[: allowed.end() - 1] if allowed else data
        draft.report(f"HTML cut at the limit of {MAX_TAGS:,} tags")
    draft.charset, text = html_to_unicode(body.content_type, data, url=body.url)
    return text.encode()


def _read_head(
    root: LexborNode, found: dict[str, list[LexborNode]], draft: Draft, links: PageLinks
) -> dict[str, str]:
    """Take the title, language, date and robot rules. Returns the meta elements by name."""
    meta: dict[str, str] = {}
    for node in found["meta"]:
        get = node.attributes.get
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
    titles = (node for node in found["title"] if not _inside(node, "svg"))
    draft.title = next((node.text().strip() for node in titles), "")
    if not draft.title:
        heading = root.css_first("h1")
        draft.title = meta.get("articletitle") or meta.get("og:title") or ""
        draft.title = draft.title or (heading.text() if heading else "")
    draft.declared_language = root.attributes.get("lang") or meta.get("content-language")
    draft.published = draft.published or _marked_up_date(root, found)
    return meta


def _marked_up_date(root: LexborNode, found: dict[str, list[LexborNode]]) -> str | None:
    for script in found["script"]:
        if script.attrs.get("type") == "application/ld+json":
            dates = _JSON_LD_DATE.findall(script.text())
            if dates:
                return parse_date(dates[0])
    if not found["time"]:
        return None
    times = root.css("time[pubdate], time[itemprop=datePublished], time[class*=publish]")
    times = times or root.css("article > header time")
    days = {parse_date(node.attrs.get("datetime") or node.text()) for node in times}
    return days.pop() if len(days) == 1 else None


def _inside(node: LexborNode, tag: str) -> bool:
    for _ in range(4):
        if (parent := node.parent) is None:
            return False
        if parent.tag == tag:
            return True
        node = parent
    return False
