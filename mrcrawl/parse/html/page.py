"""Web pages: the tree, and the order in which its parts are read."""

import re
from typing import Final

from w3lib.encoding import html_to_unicode

from mrcrawl.parse.document import Body
from mrcrawl.parse.draft import Draft, within_tag_limit
from mrcrawl.parse.html.head import Head
from mrcrawl.parse.html.links import PageLinks, asset_addresses
from mrcrawl.parse.html.main_text import MainText
from mrcrawl.parse.html.markdown import markdown_of
from mrcrawl.parse.html.markup_links import Markup
from mrcrawl.parse.html.pictures import add_pictures
from mrcrawl.parse.html.tree import tree_of
from mrcrawl.parse.html.walk import lay_out
from mrcrawl.parse.lists.judging import read_list
from mrcrawl.parse.lists.page import ListPage

MAX_HTML_BYTES: Final = 10 * 2**20
MAX_TAGS: Final = 400_000

_CONTROLS: Final = bytes([*range(1, 9), *range(14, 28), 127])
_SELF_CLOSED: Final = re.compile(r"<(script|style|title|textarea|iframe|select|a)(\s[^<>]*)?/>")


def read_html(body: Body, draft: Draft) -> None:
    source = _source(body, draft)
    tree = tree_of(source, draft.report)
    root = tree.root
    assert root is not None
    markup, assets = Markup(root, source), asset_addresses(tree) if draft.options.assets else []
    head = Head(root, draft)
    layout = lay_out(root)
    links = PageLinks(draft, layout, markup)
    for node, content in head.refreshes:
        links.add_refresh(node, content)
    main = MainText(layout, links.read_anchors())
    text, main_text = layout.text(), main.text
    links.add_anchors(main.outside, main.weights)
    links.add_others(text, assets)
    draft.write_page(_visible(text), _visible(main_text))
    if draft.options.markdown:
        markdown = markdown_of(layout, main.kept, lambda href: links.target(href)[0])
        draft.markdown = _visible(markdown)
    head.finish(text, main_text)
    read_list(ListPage(root, links, main_text, main.outside))
    add_pictures(source, main_text, links)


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
