"""The links of a web page: anchors, frames, what scripts hide, and assets."""

import re
from functools import lru_cache
from operator import itemgetter
from typing import Final
from urllib.parse import unquote

from turbohtml import Element, Node

from mrcrawl.parse.draft import MAX_ANCHOR_CHARACTERS, Draft, one_line
from mrcrawl.parse.html import controls, scripts
from mrcrawl.parse.html.embedded import embedded_anchors
from mrcrawl.parse.html.handlers import Acts
from mrcrawl.parse.html.layout import Layout
from mrcrawl.parse.html.literals import is_address
from mrcrawl.parse.html.markup_links import Markup, fuller
from mrcrawl.parse.html.menus import MAX_CHOICES, form_choices, forms_of, jump_choices
from mrcrawl.parse.html.redirects import script_redirects
from mrcrawl.parse.html.refresh import refresh_link
from mrcrawl.parse.html.tree import is_inside
from mrcrawl.parse.plain import css_addresses
from mrcrawl.urls.actions import action_of, lone_verbs, names_object
from mrcrawl.urls.links import (
    Link,
    LinkKind,
    is_attachment,
    is_file_address,
    may_offer_files,
    names_file,
    offers_file,
)
from mrcrawl.urls.normalize import (
    has_session_id,
    is_same_site,
    normalize,
    origin_of,
    resolve,
    route_of,
)
from mrcrawl.urls.viewers import viewed_document

_ORDINARY: Final = LinkKind.LINK.value
_MEDIA: Final = re.compile(r"\.(?:swf|flv|mp[34]|wmv|avi|wav|svg|png|jpe?g|gif)(?:$|\?)", re.I)
_OPTIONS_WITH_ADDRESSES: Final = 'option:is([value*="/"], [value*="."], [value*="?"])'
_MOST_WAYS_ON: Final = 3
_PLAIN: Final = re.compile(
    r"(?:https?://(?:[a-z\d]++(?:-[a-z\d]++)*+\.)++[a-z]{2,}+/|/?(?=[\w~-]))(?:[\w~-][\w.~-]*+/?)*+"
    r"(?:\?[\w.~%=&+,/-]++)?",
    re.ASCII,
)
"""A URL or path that is in normal form as it stands, unless it has a session id."""
_FEED_TYPES: Final = ("application/rss+xml", "application/atom+xml")
_ASSET_RELATIONS: Final = {"stylesheet", "icon", "apple-touch-icon", "preload", "modulepreload"}
_SRCSET: Final = re.compile(r"[\s,]*(\S+?)(?:,+(?:\s|$)|\s[^,]*|$)")
_normal: Final = lru_cache(maxsize=1024)(normalize)


class PageLinks:
    """Resolves a page's addresses against its base, and adds them to its draft."""

    def __init__(self, draft: Draft, layout: Layout, markup: Markup) -> None:
        self.layout, self.markup = layout, markup
        self.anchors: list[tuple[int, str, str, bool]] = []
        """For each target of each anchor: the anchor's number, the target, its text, nofollow."""
        self._attachments: set[tuple[int, str]] = set()
        self._guarded: dict[tuple[int, str], LinkKind] = {}
        """The targets that a function of the page's scripts shows to act."""
        self.draft = draft
        self.charset = draft.charset or "utf-8"
        if self.charset == "gbk":
            self.charset = "gb18030"
        declared = next(filter(None, (node.attr("href") for node in markup.found["base"])), None)
        self.base = (declared and resolve(draft.url, declared)) or draft.url
        path = self.base.partition("?")[0]
        self.folder = path[: path.rfind("/") + 1]
        self.normal_folder = _normal(self.folder)
        self._origin = origin_of(self.normal_folder) if self.normal_folder else ""

    def target(self, href: str) -> tuple[str | None, bool]:
        """The address in normal form, and whether it looks like a file's."""
        if "#" in href:
            if route_of(href):
                return _target(self.base, href.strip(), self.charset)
            href = href.partition("#")[0]
        known = None
        if len(href) < 500:
            if (folder := self.normal_folder) and (is_file := _if_plain(href)) is not None:
                start = "" if ":" in href else self._origin if href[0] == "/" else folder
                return start + href, is_file
            known = _in_folder(self.folder, href, self.charset)
        found = known or _target(self.base, href.strip(), self.charset)
        if (url := found[0]) and "=" in href and has_session_id(href):
            self.draft.spellings[url] = resolve(self.base, href, self.charset, exact=True) or url
        return found

    def add(
        self,
        href: str | None,
        anchor: str = "",
        kind: LinkKind = LinkKind.LINK,
        is_document: bool = False,
    ) -> None:
        if not href or href[0] == "#" or not (target := self.target(href)[0]):
            return
        anchor, is_ordinary = one_line(anchor, MAX_ANCHOR_CHARACTERS), kind == LinkKind.LINK
        if is_ordinary and (viewed := viewed_document(self.base, href)):
            self.draft.add(Link(viewed.target, anchor, attachment=True))
            if viewed.is_certain:
                return
        attached = is_ordinary and (is_document or is_attachment(target, anchor))
        self.draft.add(Link(target, anchor, kind=kind.value, attachment=attached or None))

    def add_refresh(self, node: Element, content: str) -> None:
        if link := refresh_link(self.base, content, self.charset, self.draft.url):
            # A browser that runs scripts stays on the page.
            self.draft.add(Link(link.target) if is_inside(node, 1, "noscript") else link)

    def read_anchors(self) -> set[int]:
        """Resolve the anchors, and return the numbers of those that lead to attachments."""
        files = set()
        texts, documents = self.layout.anchor_texts, self.markup.documents
        likely = may_offer_files(texts)
        for number, node in enumerate(self.layout.anchors):
            href, handler, text = node.attr("href"), node.attr("onclick"), texts[number]
            if not text or text[-1] in ".…":
                text = fuller(text, node)
            elif len(text) > MAX_ANCHOR_CHARACTERS or not text.isprintable():
                text = one_line(text, MAX_ANCHOR_CHARACTERS)
            target, is_file = self.target(href) if href and href[0] != "#" else (None, False)
            nofollow = "nofollow" in rel.lower() if (rel := node.attr("rel")) else False
            offers = offers_file(text) if text in likely or text is not texts[number] else False
            if target and (is_file or offers or "viewer" in target or node in documents):
                is_file |= self._note_anchor(number, href or "", text, nofollow)
            elif target:
                self.anchors.append((number, target, text, nofollow))
            elif href and href.lstrip()[:11].lower() == "javascript:":
                handler = f"{unquote(href.lstrip()[11:])};{handler or ''}"
            for hidden, acts in self.markup.led_to(handler, node).items() if handler else ():
                is_file |= self._note_anchor(number, hidden, text, nofollow, acts)
            if is_file or (offers and names_file(text)):
                files.add(number)
        return files

    def _note_anchor(
        self, number: int, href: str, text: str, nofollow: bool, acts: Acts = Acts.NO
    ) -> bool:
        """Note a target that needs a closer look, and return whether its address is a file's."""
        target, is_file = self.target(href)
        if not target:
            return False
        viewed = viewed_document(self.base, href)
        targets = [viewed.target] if viewed else []
        for url in targets if viewed and viewed.is_certain else [target, *targets]:
            self.anchors.append((number, url, text, nofollow))
            is_marked = self.layout.anchors[number] in self.markup.documents
            if viewed or is_marked or is_attachment(url, text):
                self._attachments.add((number, url))
        if acts and self._kind(target, "", acts) == LinkKind.SCRIPTED:
            self._guarded[number, target] = LinkKind.SCRIPTED
        return is_file or bool(viewed)

    def add_anchors(self, boilerplate: set[int], shares: list[float]) -> None:
        """`shares` has each anchor's weight. A target weighs as much as all its anchors."""
        weights: dict[str, float] = {}
        for number, target, _, _ in self.anchors:
            weights[target] = weights.get(target, 0.0) + shares[number]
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
            outside, weight = number in boilerplate, weights[target]
            add(make(Link, (target, text, nofollow, _ORDINARY, outside, None, attached, weight)))

    def _acting_anchors(self) -> dict[tuple[int, str], LinkKind]:
        """The kind of each anchor that is no ordinary link, by its number and target."""
        verbs = lone_verbs(map(itemgetter(2), self.anchors))
        marked, kinds = self.markup.controls, self._guarded
        for number, target, text, _ in self.anchors if verbs or marked else ():
            node = self.layout.anchors[number]
            if (text in verbs or node in marked) and self._may_act(target):
                is_href = self.target(node.attr("href") or "")[0] == target
                if kind := controls.kind_of_control(node, target, text, is_href):
                    kinds[number, target] = kind
        return kinds

    def _may_act(self, target: str) -> bool:
        """The page itself is a page, and no site may keep another's pages out of the crawl."""
        return target != self.draft.url and is_same_site(target, self.draft.url)

    def _kind(self, target: str, anchor: str, acts: Acts) -> LinkKind:
        """The kind of a link that a script opens."""
        if not self._may_act(target):
            return LinkKind.LINK
        if action_of(target, anchor):
            return LinkKind.ACTION
        is_guarded = acts == Acts.YES or (acts == Acts.PERHAPS and names_object(target))
        return LinkKind.SCRIPTED if is_guarded else LinkKind.LINK

    def _add_clicked(self, href: str, anchor: str = "", acts: Acts = Acts.NO) -> None:
        if href[0] != "#" and (target := self.target(href)[0]):
            kind = self._kind(target, anchor, acts)
            self.add(href, "" if kind == LinkKind.SCRIPTED else anchor, kind)

    def add_others(self, text: str, assets: list[str | None]) -> None:
        """Every link that is not an anchor. `text` is the page's."""
        markup, found = self.markup, self.markup.found
        for node in found["frame"] + found["iframe"] + found["embed"] + found["object"]:
            self._add_frame(node)
        self._add_menus(found["select"])
        for node in found["link"]:
            get = node.attr
            if get("rel") == "next" or get("type") in _FEED_TYPES:
                self._add_unless_known(get("href"), "")
        for click in markup.clicks:
            self._add_clicked(*click)
        self._add_scripted()
        if len(self.anchors) <= _MOST_WAYS_ON:
            self._add_redirects(script_redirects(self.layout.root, markup, text, self.draft.url))
        for href in assets:
            self.add(href, kind=LinkKind.ASSET)

    def _add_unless_known(self, href: str | None, anchor: str) -> None:
        """Add a link that is no part of the main text."""
        target = self.target(href)[0] if href else None
        if target and target not in self.draft.links and not action_of(target):
            self.draft.add(Link(target, one_line(anchor, MAX_ANCHOR_CHARACTERS), boilerplate=True))

    def _add_frame(self, node: Element) -> None:
        get = node.attr
        source = get("src") or get("data") or get("data-src") or ""
        if not source and (named := node.select_one("param:is([name=src i], [name=url i])")):
            source = named.attr("value") or ""
        if not _MEDIA.search(source):
            self.add(source, get("title") or "", is_document=node in self.markup.documents)

    def _add_menus(self, menus: list[Element]) -> None:
        for menu in menus:
            for node in menu.select(_OPTIONS_WITH_ADDRESSES):
                if is_address(value := (node.attr("value") or "").strip()):
                    self.add(value, node.text)
        choices = [choice for menu in menus for choice in jump_choices(menu, self.markup.scripts)]
        count = len(choices)
        for form, holder in forms_of(menus).items():
            some, all_of_them = form_choices(form, holder, self.charset)
            choices, count = choices + some, count + all_of_them
        for choice in choices[:MAX_CHOICES]:
            self._add_unless_known(*choice)
        if count > MAX_CHOICES:
            self.draft.report(f"{count:,} choices of menus cut at {MAX_CHOICES}")

    def _add_scripted(self) -> None:
        codes = self.markup.codes
        for code in codes:
            for href in dict.fromkeys([*scripts.navigations(code), *scripts.named_addresses(code)]):
                acts = controls.is_in_acting_function(code, href)
                self._add_clicked(href, acts=Acts.YES if acts else Acts.NO)
            self._add_embedded(code, is_code=True)
        for data in self.markup.data:
            self._add_embedded(data, is_code=False)

    def _add_embedded(self, text: str, is_code: bool) -> None:
        for anchor in embedded_anchors(text, is_code):
            if anchor.is_next:
                self.add(anchor.href, kind=LinkKind.PAGER)
            # An application's state repeats the page's links, and would take them out of its menus.
            elif self.target(anchor.href)[0] not in self.draft.links:
                acts = Acts.PERHAPS if "token=" in anchor.href else Acts.NO
                self._add_clicked(anchor.href, anchor.text, acts)

    def _add_redirects(self, hrefs: list[str]) -> None:
        targets = {self.target(href)[0] for href in hrefs} - {self.draft.url}
        # The page's own anchors, if it has any, may only say "click here".
        if all(anchor[1] in targets for anchor in self.anchors):
            for target in sorted(filter(None, targets)):
                if self.draft.links.get(target, Link(target)).kind == _ORDINARY:
                    self.draft.add(Link(target, kind=LinkKind.REDIRECT.value))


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
    """Whether an address that needs no resolving looks like a file's. None for the others."""
    is_plain = _PLAIN.fullmatch(href) and not ("=" in href and has_session_id(href))
    return is_file_address(href) if is_plain else None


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
