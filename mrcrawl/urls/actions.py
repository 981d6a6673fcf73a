"""Tells links that act, by logging out or deleting, from links to pages about such things.

A verb counts only where it stands alone: as an endpoint, a parameter or the whole text of a
link. One that manuals also have pages about, such as "delete", needs something to act on.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import compress, repeat
from typing import Final
from urllib.parse import parse_qsl, unquote, unquote_to_bytes

from mrcrawl.urls.links import looks_like_file
from mrcrawl.urls.normalize import target_of
from mrcrawl.urls.vocabulary import CART, DELETE, Verb, fold, vocabulary, words_of

GUARDED: Final = "guarded by a nonce"

_MOST_SEGMENTS: Final = 16
_LETTERS: Final = bytes(n if n > 127 or chr(n).isalpha() else 32 for n in range(256))
_ORNAMENTS: Final = " [](){}<>«»‹›【】「」（）|·•+*×✕✖❌→←>!！.。…:\ufe0f🗑🛒"
_ENDING: Final = re.compile(r"(.+)\.([a-z][a-z\d]{0,5})", re.IGNORECASE)
_PROGRAM: Final = re.compile(r"php\d?|as[phm]x?|jspx?|jspa|do|action|cgi|pl|cfm|json|jsf|xhtml")
_STATIC: Final = re.compile(r"[sj]?html?")
_ID: Final = re.compile(r"\d+|(?=.*\d)(?:[\da-f-]{8,}|[\w=]{16,})|.+@.+", re.IGNORECASE)
_NAMES_OBJECT: Final = re.compile(r".*(?:ids?|key|token|hash|mail|file|name|path|slug|item)")
_NAMES_NO_OBJECT: Final = re.compile(r"v|ver|version|page|lang|t|utm.*|fbclid|gclid")
_SWITCHED_ON: Final = re.compile(r"|true|yes|on|y", re.IGNORECASE)
_HOME: Final = ("", "index", "default", "home", "main")
_SHOWING: Final = ("page", "view", "type", "q", "s")
_OF_MEDIAWIKI: Final = re.compile(r"[/=]Special:UserLogout\b")


def action_of(url: str, anchor: str | None = None) -> str | None:
    """What a request for the URL would do, as far as it and the text of a link to it show."""
    target = target_of(url)
    spelt = unquote_to_bytes(target) if "%" in target else target.encode()
    if any(map(_is_cue, spelt.translate(_LETTERS).split())) and (action := _Address(url).action()):
        return action
    if anchor and (verb := vocabulary().anchors.get(anchor.casefold().strip(_ORNAMENTS))):
        return verb.action if _Address(url).suits(verb, anchor) else None
    return None


def lone_verbs(anchors: Iterable[str]) -> set[str]:
    """The texts that are only a verb. A page has hundreds, so this runs no Python for each."""
    texts = set(anchors)
    keys = map(str.strip, map(str.casefold, texts), repeat(_ORNAMENTS))
    return set(compress(texts, map(vocabulary().anchors.__contains__, keys)))


def may_be_its_page(url: str, action: str) -> bool:
    """Shops and lists put a script's "Add to cart" or "Delete" on the link to a thing's page."""
    ends_in_id = "?" not in url and _ID.fullmatch(url.rstrip("/").rpartition("/")[2])
    return action == CART or (action == DELETE and bool(ends_in_id))


def names_object(url: str) -> bool:
    """Whether the URL may stand for something done to one record, unlike a file's or a page's."""
    address = _Address(url)
    return (bool(address.query) or address.has_object) and not looks_like_file(url, "")


@lru_cache(maxsize=65536)
def _is_cue(word: bytes) -> bool:
    text, known = word.decode(errors="replace"), vocabulary()
    if len(text) > 40:
        return False
    return bool(known.verb(text)) or not known.cues.isdisjoint([fold(text), *words_of(text)])


class _Address:
    def __init__(self, url: str) -> None:
        self._known, self._url = vocabulary(), url
        path, _, query = target_of(url).partition("?")
        self.query = [(fold(k), v) for k, v in parse_qsl(query, keep_blank_values=True)]
        segments = filter(None, path.split("/")[-_MOST_SEGMENTS:])
        self._segments = [unquote(segment).partition(";")[0] for segment in segments] or [""]
        self._ending = ""
        if named := _ENDING.fullmatch(self._segments[-1]):
            self._segments[-1], self._ending = named[1], named[2].lower()
        self._is_static = bool(_STATIC.fullmatch(self._ending))
        self._is_program = bool(_PROGRAM.fullmatch(self._ending))
        self._is_file = bool(self._ending) and not (self._is_static or self._is_program)
        self._in_manual = not self._known.manuals.isdisjoint(map(fold, self._segments[:-1]))
        self._query_has_object = any(
            (_ID.fullmatch(value) or _NAMES_OBJECT.fullmatch(name))
            and not _NAMES_NO_OBJECT.fullmatch(name)
            for name, value in self.query
        )
        self.has_object = self._query_has_object or any(map(_ID.fullmatch, self._segments))

    def action(self) -> str | None:
        if _OF_MEDIAWIKI.search(unquote(self._url)):
            return self._known.verbs["logout"].action
        if verb := self._verb_in_query() or self._verb_in_path():
            return verb.action
        has_nonce = any(value and name in self._known.nonces for name, value in self.query)
        if has_nonce and not self._is_file and not looks_like_file(self._url, ""):
            words = words_of(unquote(target_of(self._url)))
            return GUARDED if self._known.reading.isdisjoint(words) else None
        return None

    def suits(self, verb: Verb, anchor: str) -> bool:
        """Whether a link whose text is only the verb does that, rather than explain it."""
        name, is_keyword = self._segments[-1], anchor.isascii() and anchor.isupper()
        if self._is_file or (verb.is_ambiguous and is_keyword):
            return False
        if self._query_has_object and (self._is_program or not self._in_manual):
            return True
        if self._in_manual or (not self.query and fold(name) in _HOME):
            return False
        is_named = self._known.verb(name) is not None
        if self._is_static or (len(words_of(name)) > 2 and not _ID.fullmatch(name)):
            return (
                is_named and verb.action != DELETE and not (verb.is_ambiguous and anchor.isascii())
            )
        if verb.is_ambiguous and not (self.has_object or self.query):
            return not anchor.islower() and (is_named or verb.action != DELETE)
        return True

    def _verb_in_query(self) -> Verb | None:
        """As in ?action=delete, ?route=account/logout, ?logout and ?add-to-cart=5."""
        known, endpoint = self._known, self._segments[-1]
        for name, value in self.query:
            # Drupal's ?q= and ThinkPHP's ?s= hold a route, where other sites' hold a search.
            if name in known.parameters or (name in ("q", "s") and "/" in value):
                *folders, last = re.split("[/.]", f"{endpoint}/{value.strip('/')}")
                verb = known.verbs.get(fold(folders[-1] + last)) or (
                    known.verb_in(last) if "-" not in last else known.verb(last)
                )
                # A manual's ?page=delete has nothing to delete.
                shows = name in _SHOWING and not self._query_has_object
                if verb and not (shows and (verb.is_ambiguous or self._in_manual)):
                    return verb
            elif value != "0" and (_ID.fullmatch(value) or _SWITCHED_ON.fullmatch(value)):
                verb = known.verb(name) or known.verbs.get(fold(endpoint) + name)
                if verb and not re.fullmatch(r"\d{4}-\d\d-\d\d", value):
                    return verb
        return None

    def _verb_in_path(self) -> Verb | None:
        """As in /logout, /cart/add, /posts/5/delete, /unsubscribe/TOKEN and delNotice.do?id=5."""
        known, segments = self._known, self._segments
        for place, name in enumerate(() if self._is_file else segments):
            before, after = segments[place - 1] if place else "", segments[place + 1 :]
            has_object = self._query_has_object or any(map(_ID.fullmatch, after))
            is_code = has_object and (self._is_program or "-" not in name)
            verb = known.verbs.get(fold(before + name))
            verb = verb or (known.verb_in(name) if is_code else known.verb(name))
            if not verb or (after and not (has_object and all(map(_is_no_title, after)))):
                continue
            if has_object and (verb.action == DELETE or not self._in_manual):
                return verb
            if verb.action == DELETE and _ID.fullmatch(before) and not self._is_static:
                return verb
            is_personal = fold(before) in known.accounts
            is_endpoint = self._is_program or not (before or self._is_static)
            if self._is_program and not verb.is_ambiguous:
                return verb
            if not self._in_manual and (not verb.is_ambiguous or is_personal or is_endpoint):
                return verb
        return None


def _is_no_title(segment: str) -> bool:
    return "-" not in segment or bool(_ID.fullmatch(segment))
