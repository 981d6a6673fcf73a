"""The links of a web page: anchors, frames, what scripts hide, and assets."""

import re
from functools import lru_cache
from operator import itemgetter
from typing import Final
from urllib.parse import unquote

from turbohtml import Element, Node

from mrcrawl.parse.draft import MAX_ANCHOR_CHARACTERS, Draft, one_line
from mrcrawl.parse.html import controls, scripts
from mrcrawl.parse.html.layout import Layout
from mrcrawl.parse.html.refresh import refresh_link
from mrcrawl.parse.html.tree import is_inside
from mrcrawl.parse.plain import css_addresses
from mrcrawl.urls.actions import action_of, lone_verbs
from mrcrawl.urls.links import (
    Link,
    LinkKind,
    is_attachment,
    is_file_address,
    names_file,
    offers_file,
)
from mrcrawl.urls.normalize import host_of, normalize, origin_of, resolve, route_of

_ORDINARY: Final = LinkKind.LINK.value
_MEDIA: Final = re.compile(r"\.(?:swf|flv|mp[34]|wmv|avi|wav|svg|png|jpe?g|gif)(?:$|\?)", re.I)
_PLAIN_PATH: Final = re.compile(r"/?(?:[\w~-][\w.~-]*+/?)++", re.ASCII)
_PDF_VIEWER: Final = re.compile(r"viewer\.html\?(?:[^#]*&)?file=([^&#]+)")
_DOCUMENT_TYPE: Final = re.compile(r"application/(?:pdf|msword|vnd\.|zip|rtf|octet)|text/csv")
_FEED_TYPES: Final = ("application/rss+xml", "application/atom+xml")
_ASSET_RELATIONS: Final = {"stylesheet", "icon", "apple-touch-icon", "preload", "modulepreload"}
_SRCSET: Final = re.compile(r"[\s,]*(\S+?)(?:,+(?:\s|$)|\s[^,]*|$)")
_normal: Final = lru_cache(maxsize=1024)(normalize)


class PageLinks:
    """Resolves a page's addresses against its base, and adds them to its draft."""

    def __init__(self, draft: Draft, layout: Layout) -> None:
        self.layout = layout
        self.anchors: list[tuple[int, str, str, bool]] = []
        """For each target of each anchor: the anchor's number, the target, its text, nofollow."""
        self._attachments: set[tuple[int, str]] = set()
        self.draft = draft
        self.charset = draft.charset or "utf-8"
        if self.charset == "gbk":
            self.charset = "gb18030"
        declared = next(filter(None, (node.attr("href") for node in layout.found["base"])), None)
        self.base = (declared and resolve(draft.url, declared)) or draft.url
        path = self.base.partition("?")[0]
        self.folder = path[: path.rfind("/") + 1]
        self.normal_folder = _normal(self.folder)

    def target(self, href: str) -> tuple[str | None, bool]:
        """The address in normal form, and whether it looks like a file's."""
        if "#" in href:
            if route_of(href):
                return _target(self.base, href.strip(), self.charset)
            href = href.partition("#")[0]
        if len(href) < 500:
            if (folder := self.normal_folder) and (is_file := _if_plain(href)) is not None:
                return (origin_of(folder) if href[0] == "/" else folder) + href, is_file
            if known := _in_folder(self.folder, href, self.charset):
                return known
        return _target(self.base, href.strip(), self.charset)

    def add(self, href: str | None, anchor: str = "", kind: LinkKind = LinkKind.LINK) -> None:
        if href and href[0] != "#" and (target := self.target(href)[0]):
            anchor = one_line(anchor, MAX_ANCHOR_CHARACTERS)
            attached = (kind == LinkKind.LINK and is_attachment(target, anchor)) or None
            self.draft.add(Link(target, anchor, kind=kind.value, attachment=attached))

    def add_refresh(self, node: Element, content: str) -> None:
        if link := refresh_link(self.base, content, self.charset, self.draft.url):
            # A browser that runs scripts stays on the page.
            self.draft.add(Link(link.target) if is_inside(node, 1, "noscript") else link)

    def read_anchors(self) -> set[int]:
        """Resolve the anchors, and return the numbers of those that lead to attachments."""
        files = set()
        texts = self.layout.anchor_texts
        for number, node in enumerate(self.layout.anchors):
            href, handler, text = node.attr("href"), node.attr("onclick"), texts[number]
            if not text or text[-1] in ".…":
                text = _fuller(text, node)
            elif len(text) > MAX_ANCHOR_CHARACTERS or not text.isprintable():
                text = one_line(text, MAX_ANCHOR_CHARACTERS)
            target, is_file = self.target(href) if href and href[0] != "#" else (None, False)
            nofollow = "nofollow" in rel.lower() if (rel := node.attr("rel")) else False
            if target:
                self.anchors.append((number, target, text, nofollow))
                if is_file or _offers(node, target, text):
                    self._attachments.add((number, target))
            elif href and href.lstrip()[:11].lower() == "javascript:":
                handler = f"{unquote(href)};{handler or ''}"
            for hidden in scripts.handler_addresses(handler) if handler else ():
                target, hidden_file = self.target(hidden)
                if target:
                    self.anchors.append((number, target, text, nofollow))
                    is_file |= hidden_file
                    if is_attachment(target, text):
                        self._attachments.add((number, target))
            if is_file or names_file(text):
                files.add(number)
        return files

    def add_anchors(self, boilerplate: set[int]) -> None:
        links, add, make = self.draft.links, self.draft.add, tuple.__new__
        kinds = self._acting_anchors()
        for number, target, text, nofollow in self.anchors:
            if kinds and (kind := kinds.get((number, target))):
                # "Delete" is no name for the page that a scripted link's target may be.
                anchor = text if kind == LinkKind.ACTION else ""
                add(Link(target, anchor, nofollow, kind.value, number in boilerplate))
                continue
            known, attached = links.get(target), (number, target) in self._attachments
            if (
                known
                and len(known.anchor) >= len(text)
                and not (known.boilerplate or known.nofollow or kinds or attached)
            ):
                continue  # An index repeats its targets, and a merge would change nothing.
            add(
                make(
                    Link, (target, text, nofollow, _ORDINARY, number in boilerplate, None, attached)
                )
            )

    def _acting_anchors(self) -> dict[tuple[int, str], LinkKind]:
        """The kind of each anchor that is no ordinary link, by its number and target."""
        verbs = lone_verbs(map(itemgetter(2), self.anchors))
        marked, kinds = set(self.layout.root.select(controls.CONTROLS)), {}
        for number, target, text, _ in self.anchors if verbs or marked else ():
            node = self.layout.anchors[number]
            if (text in verbs or node in marked) and self._may_act(target):
                is_href = self.target(node.attr("href") or "")[0] == target
                if kind := controls.kind_of_control(node, target, text, is_href):
                    kinds[number, target] = kind
        return kinds

    def _may_act(self, target: str) -> bool:
        """The page itself is a page, and no site may keep another's pages out of the crawl."""
        return target != self.draft.url and host_of(target) == host_of(self.draft.url)

    def _add_clicked(self, href: str, anchor: str) -> None:
        target = self.target(href)[0]
        acts = target and self._may_act(target) and action_of(target, anchor)
        self.add(href, anchor, LinkKind.ACTION if acts else LinkKind.LINK)

    def add_others(self, handlers: list[tuple[str, str]], assets: list[str | None]) -> None:
        """Every link that is not an anchor in the text."""
        found = self.layout.found
        for node in found["frame"] + found["iframe"] + found["embed"] + found["object"]:
            self._add_frame(node)
        for menu in found["select"]:
            for node in menu.select("option[value]"):
                if scripts.is_address(value := (node.attr("value") or "").strip()):
                    self.add(value, node.text)
        for node in found["link"]:
            get = node.attr
            if get("rel") == "next" or get("type") in _FEED_TYPES:
                target = self.target(href)[0] if (href := get("href")) else None
                if target and target not in self.draft.links:
                    self.draft.add(Link(target, boilerplate=True))
        for address, anchor in handlers:
            self._add_clicked(address, anchor)
        if found["script"]:
            self._add_scripted([node.text for node in found["script"]])
        for href in assets:
            self.add(href, kind=LinkKind.ASSET)

    def _add_frame(self, node: Element) -> None:
        get = node.attr
        source = get("src") or get("data") or get("data-src") or ""
        if not _MEDIA.search(source):
            self.add(source, get("title") or "")
        if viewed := _PDF_VIEWER.search(source):
            self.add(resolve(self.target(source)[0] or self.base, unquote(viewed[1])))

    def _add_scripted(self, codes: list[str]) -> None:
        pages, count = scripts.pager_pages("\n".join(codes))
        for page in pages:
            self.add(page, kind=LinkKind.PAGER)
        if count > scripts.MAX_PAGER_PAGES:
            self.draft.report(f"pager of {count:,} pages cut at {scripts.MAX_PAGER_PAGES}")
        for code in codes:
            for href, anchor in scripts.script_links(code):
                if not anchor and controls.is_in_acting_function(code, href):
                    self.add(href, kind=LinkKind.SCRIPTED)
                else:
                    self._add_clicked(href, anchor)


def handler_links(root: Node) -> list[tuple[str, str]]:
    """The addresses that a click on something other than an anchor leads to, with its text."""
    return [
        (href, _fuller(node.text[:2000].strip(), node))
        for node in root.select("[onclick]")
        if node.tag not in ("a", "area")
        for href in scripts.handler_addresses(node.attr("onclick") or "")
    ]


def asset_addresses(root: Node) -> list[str | None]:
    hrefs: list[str | None] = []
    for node in root.select("img, source, script, video, audio, track, embed, input[type=image]"):
        get = node.attr
        hrefs += get("src"), get("data-src"), get("data-original"), get("poster")
        hrefs += _SRCSET.findall(get("srcset") or "")
    for node in root.select("link[href][rel]"):
        if _ASSET_RELATIONS.intersection((node.attr("rel") or "").lower().split()):
            hrefs.append(node.attr("href"))
    hrefs += (node.attr("background") for node in root.select("[background]"))
    for node in root.select("style, [style*=url i]"):
        hrefs += css_addresses(node.attr("style") or node.text)
    return hrefs


@lru_cache(maxsize=16384)
def _if_plain(href: str) -> bool | None:
    """Whether a path that needs no resolving looks like a file's. None for other addresses."""
    return is_file_address(href) if _PLAIN_PATH.fullmatch(href) else None


@lru_cache(maxsize=16384)
def _in_folder(folder: str, href: str, charset: str) -> tuple[str | None, bool] | None:
    """Most addresses depend on the folder alone, which a site's pages share. None for the rest."""
    href = href.strip()
    needs_page = href[:1] in ("", "?") or (":" in href[:6] and "://" not in href[:9])
    return None if needs_page else _target(folder, href, charset)


def _target(base: str, href: str, charset: str) -> tuple[str | None, bool]:
    if "{{" in href or "${" in href or "<%" in href:  # A template that a script would fill.
        return None, False
    return resolve(base, href, charset), is_file_address(href)


def _offers(node: Element, target: str, text: str) -> bool:
    if offers_file(text) and is_attachment(target, text):
        return True
    return node.attr("download") is not None or bool(_DOCUMENT_TYPE.match(node.attr("type") or ""))


def _fuller(text: str, node: Element) -> str:
    """Lists cut long titles short and give them whole in an attribute; icons have only those."""
    get = node.attr
    full = get("title") or get("aria-label") or get("alt") or get("value")
    if not full and not text and (image := node.select_one("img")):
        full = image.attr("alt") or image.attr("title")
    return one_line(max(text, full or "", key=lambda t: len(t.rstrip(".…"))), MAX_ANCHOR_CHARACTERS)
