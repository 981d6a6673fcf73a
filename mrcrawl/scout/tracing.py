"""Finding where a value that a request sends has come from, in the answers before it."""

import re
from collections.abc import Callable, Iterator, Sequence
from html import escape
from typing import Any, Final, TypeAlias
from urllib.parse import quote

from mrcrawl.base.json_paths import at
from mrcrawl.recipes.answers import Received
from mrcrawl.recipes.rows import leaves_of
from mrcrawl.scout.secrets import looks_random
from mrcrawl.settings.recipes import Value
from mrcrawl.urls.normalize import resolve

_NAME: Final = re.compile(r"[a-zA-Z_][\w-]*", re.ASCII)
_CONTEXT: Final = re.compile(r"[\w-]+[^\w-]*", re.ASCII)
_NEXT_LINK: Final = r'<([^>]+)>[^,]*rel="?next'

Keys: TypeAlias = dict[str, Any]
"""Those of a `Value`."""


def trace(sent: Sequence[tuple[Received, str]]) -> Keys | None:
    """Say how to find each value in the answer that it is paired with."""
    return _common(sent, _places, lambda found, value: found == value)


def trace_address(sent: Sequence[tuple[Received, str]], base: str) -> Keys | None:
    """As `trace`, for URLs that the answers name whole."""

    def is_same(found: str | None, url: str) -> bool:
        return bool(found) and resolve(base, found or "", exact=True) == url

    def places(answer: Received, url: str) -> Iterator[Keys]:
        yield {"header": "link", "regex": _NEXT_LINK}
        texts = (str(value) for _, value in leaves_of(answer.data))
        if answer.data is None:
            texts = (n.attr(name) or "" for n in answer.tree.select("*") for name in n.attrs)
        for text in {text for text in texts if re.search("[/?]", text) and is_same(text, url)}:
            yield from _places(answer, text)

    return _common(sent, places, is_same)


def _common(
    sent: Sequence[tuple[Received, str]],
    places: Callable[[Received, str], Iterator[Keys]],
    is_same: Callable[[str | None, str], bool],
) -> Keys | None:
    """A page may hold the first value and JSON the later ones, so each kind has its own way."""

    def fits(keys: Keys, pairs: Sequence[tuple[Received, str]]) -> bool:
        return all(is_same(answer.value(Value(**keys)), value) for answer, value in pairs)

    found: Keys = {}
    for is_data in (True, False):
        if pairs := [pair for pair in sent if (pair[0].data is not None) == is_data]:
            if not (keys := next((k for k in places(*pairs[-1]) if fits(k, pairs)), None)):
                return None
            found |= keys
    return found if found and fits(found, sent) else None


def _places(answer: Received, value: str) -> Iterator[Keys]:
    yield from (
        {"header": n} for n, v in answer.headers.items() if v == value and n != "content-length"
    )
    if answer.data is not None:
        paths = [path for path, leaf in leaves_of(answer.data) if str(leaf) == value]
        paths = sorted(paths, key=lambda path: bool(re.search(r"\b\d+\b", path)))
        yield from ({"path": _from_the_end(path, answer.data)} for path in paths[:20])
        return
    for keys in [*_elements(answer, value), *_contexts(answer.text, value)]:
        yield from (keys, keys | {"last": True})


def _from_the_end(path: str, data: Any) -> str:
    """A cursor is often a field of the last row, however many there are."""
    keys = path.split(".")
    for place, key in enumerate(keys):
        if key.isdecimal() and isinstance(rows := at(data, ".".join(keys[:place])), list):
            keys[place] = "-1" if int(key) == len(rows) - 1 else key
    return ".".join(keys)


def _elements(answer: Received, value: str) -> Iterator[Keys]:
    if not answer.text.lstrip().startswith("<") or escape(value[:8], False) not in answer.text:
        return
    for node in answer.tree.select("*"):
        for name in (name for name in node.attrs if node.attr(name) == value):
            if _NAME.fullmatch(name) and _NAME.fullmatch(node.tag):
                marks = (
                    (key, node.attr(key) or "") for key in ("name", "rel", "id") if key != name
                )
                tests = [f'[{key}="{text}"]' for key, text in marks if _NAME.fullmatch(text)]
                tests += [f".{c}" for c in (node.attr("class") or "").split() if _NAME.fullmatch(c)]
                for test in [*tests[:3], f"[{name}]"]:
                    yield {"css": node.tag + test, "attribute": name}


def _contexts(text: str, value: str) -> Iterator[Keys]:
    """Patterns of the few words before a value. None holds another token."""
    for spelt in dict.fromkeys([value, escape(value), quote(value, ""), value.replace("/", "\\/")]):
        for match in list(re.finditer(rf"(?<![\w%]){re.escape(spelt)}(?!\w)", text))[-4:]:
            words = _CONTEXT.findall(text[max(match.start() - 80, 0) : match.start()])
            stop = text[match.end() : match.end() + 1].strip()
            group = rf"""([^\s"'<>{re.escape(stop) if stop not in "'<>" + '"' else ""}]+)"""
            for count in range(1, min(len(words), 4) + 1):
                if any(looks_random(word) for word in re.findall(r"[\w-]+", words[-count])):
                    break
                before = re.escape("".join(words[-count:]))
                before = re.sub(r"\d+", r"\\d+", re.sub(r"(?:\\\s)+", r"\\s*", before))
                if before.isprintable():
                    yield {"regex": before + group} | (
                        {"escaped": True} if "%" in spelt != value else {}
                    )
