"""The web page that is stored for a recipe: the site's own, with what its scripts would add."""

from collections.abc import Iterable
from html import escape
from typing import Final

from turbohtml import Document, Element

from mrcrawl.recipes.answers import fragment
from mrcrawl.recipes.content import Notice
from mrcrawl.recipes.rows import Entry, fields_of_elements, link_of
from mrcrawl.settings.recipes import Recipe
from mrcrawl.urls.normalize import resolve

_PLACEHOLDER: Final = 80
"""The most characters of a text such as "Loading", which stands where the content will."""


def page_of(
    recipe: Recipe,
    source: str,
    base: str,
    entries: Iterable[Entry] = (),
    notice: Notice | None = None,
) -> str:
    tree = fragment(source)
    body = tree.select_one("body") or Element("body")
    if recipe.is_list or notice:
        tree.remove("noscript, template")
        if recipe.is_list:  # Its own dead entries and pager would be taken up without the recipe.
            tree.remove("a[href^='javascript:' i]")
        markup = _notice(notice) if notice else f"<ul>{''.join(map(_entry, entries))}</ul>"
        place = (recipe.into and tree.select_one(recipe.into)) or body
        if notice and not recipe.into:
            body.remove(":scope > :not(script)")
        elif _is_placeholder(place):
            headings = [] if notice else place.select(":scope > :is(h1, h2, h3)")
            markup = "".join(h.html for h in headings if "{{" not in h.text) + markup
            place.clear()
        place.insert_adjacent_html("beforeend", markup)
    if notice:
        _name(tree, notice)
    if recipe.menu:
        links = " ".join(_link(url, text) for url, text in recipe.menu.items())
        body.insert_adjacent_html("afterbegin", f"<nav>{links}</nav>")
    for rows in recipe.links:
        nodes = tree.select(str(rows.css))
        for node, fields in zip(nodes, fields_of_elements(nodes), strict=True):
            if not _is_link(node, base) and (url := link_of(rows.link, fields, base)):
                _make_link(node, url)
    return tree.html


def notice_page(notice: Notice) -> str:
    """A page of nothing but a notice."""
    tree = fragment(_notice(notice))
    _name(tree, notice)
    return tree.html


def _is_placeholder(place: Element) -> bool:
    """A template's own text goes too, as it would when the script fills it."""
    text = place.to_text()
    return "{{" in text or (len(text.strip()) < _PLACEHOLDER and not place.select_one("a[href]"))


def _link(url: str | None, text: str) -> str:
    return f'<a href="{escape(url)}">{escape(text)}</a>' if url else escape(text)


def _entry(entry: Entry) -> str:
    parts = [_link(entry.url, entry.title), entry.date, *(_link(url, "") for url in entry.files)]
    return f"<li>{' '.join(filter(None, parts))}</li>\n"


def _notice(notice: Notice) -> str:
    heading = f"<h1>{escape(notice.title)}</h1>" if notice.title else ""
    # Each is parsed alone, so that a tag which it leaves open cannot swallow the next.
    bodies = (fragment(markup).select_one("body") for markup in notice.markup)
    text = "\n".join(body.inner_html for body in bodies if body)
    files = "".join(f"<p>{_link(url, name)}</p>" for url, name in notice.files.items())
    shown = notice.title and notice.title in fragment(text).text[: len(notice.title) + 200]
    return f"<article>{'' if shown else heading}{text}{files}</article>"


def _name(tree: Document, notice: Notice) -> None:
    """All of an application's pages come with one title."""
    head = tree.select_one("head") or Element("head")
    if notice.title:
        head.remove("title, link[rel=canonical], meta[property='og:title']")
        head.insert_adjacent_html("afterbegin", f"<title>{escape(notice.title)}</title>")
    if notice.date:
        head.insert_adjacent_html("afterbegin", f'<meta name="pubdate" content="{notice.date}">')


def _is_link(node: Element, base: str) -> bool:
    href = ((anchor := node.closest("a")) and anchor.attr("href")) or "#"
    return href[0] != "#" and resolve(base, href) is not None


def _make_link(node: Element, url: str) -> None:
    if anchor := node.closest("a"):
        anchor.attrs["href"] = url
    else:
        node.set_inner_html(f'<a href="{escape(url)}">{node.inner_html}</a>')
