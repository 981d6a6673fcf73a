"""How addresses are made of entries' fields, and the pattern that like addresses share."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Final, NamedTuple, TypeAlias
from urllib.parse import quote, unquote

from mrcrawl.recipes.rows import Fields, link_of
from mrcrawl.scout.secrets import is_secret
from mrcrawl.urls.normalize import origin_of, resolve
from mrcrawl.urls.presses import with_parameters
from mrcrawl.urls.vocabulary import fold

_USABLE: Final = re.compile(r"(?!data-mrcrawl)[\w.-]+")
_OF_A_DATE: Final = re.compile(r"(?:.*\.)?(?:year|month|day)")
_DATE_FORMS: Final = ("ymd", "y/m/d", "y-m/d", "ym/d", "y/md", "y/m", "y-m", "ym", "y")
_SEPARATOR: Final = re.compile(r"([/?&=#!;,]+)")
_ENDING: Final = re.compile(r"\.[a-z]{2,5}$")
_ANY: Final = "[^/?&#]+"
_MOST_TEMPLATES: Final = 3

Pair: TypeAlias = tuple[Fields, str]
"""An entry's fields, and the address that it leads to."""


def templates_for(pairs: Sequence[Pair], base: str) -> list[str] | None:
    """Templates that give each entry its address, or None if the fields do not explain them."""
    found: list[str] = []
    left = list(pairs)
    while left and len(found) < _MOST_TEMPLATES:
        tried = (
            t for pair in left[:: max(len(left) // 3, 1)] for t in _templates(pair, left, base)
        )
        best = max(tried, key=lambda t: len(left) - len(_unexplained([t], left, base)))
        if len(rest := _unexplained([best], left, base)) == len(left) or "{" not in best:
            return None
        # One that only some entries have the fields for is an exception, and goes first.
        found = min(
            [*found, best], [best, *found], key=lambda ts: len(_unexplained(ts, pairs, base))
        )
        left = rest
    return None if _unexplained(found, pairs, base) else found


def _unexplained(templates: Sequence[str], pairs: Sequence[Pair], base: str) -> list[Pair]:
    return [(fields, url) for fields, url in pairs if link_of(templates, fields, base) != url]


def _templates(pair: Pair, pairs: Sequence[Pair], base: str) -> Iterator[str]:
    fields, url = pair
    whole = (name for name, value in fields.items() if resolve(base, value) == url)
    yield from (f"{{{name}}}" for name in whole if _USABLE.fullmatch(name))
    text = url.removeprefix(origin_of(base)) if origin_of(url) == origin_of(base) else url
    like = [(_pieces(row), other) for row, other in pairs if _frame(other) == _frame(url)][:40]
    spans: dict[tuple[int, int], str] = {}
    start = 0 if text.startswith("/") else len(origin_of(url))
    for piece, value in sorted(_pieces(fields).items(), key=lambda item: -len(item[1])):
        values = [row.get(piece) for row, _ in like]
        fitting = sum(bool(v and places_of(v, at)) for v, (_, at) in zip(values, like, strict=True))
        for begin, end in places_of(value, text) if fitting >= 0.7 * len(like) else ():
            is_free = begin >= start and all(end <= b or begin >= e for b, e in spans)
            parameter = re.search(r"(\w+)=$", text[:begin])
            is_named = parameter and fold(piece).endswith(fold(parameter[1]))
            if is_free and (is_named or len(value) > 2 or (len(set(values)) > 1 and not spans)):
                spans[begin, end] = piece
    for (begin, end), piece in sorted(spans.items(), reverse=True):
        text = text[:begin] + piece + text[end:]
    yield text


def _pieces(fields: Fields) -> dict[str, str]:
    """What a template could hold, each with what it would give."""
    usable = {name: value for name, value in fields.items() if _USABLE.fullmatch(name)}
    pieces = {
        f"{{{n}}}": v for n, v in usable.items() if len(v) < 500 and not _OF_A_DATE.fullmatch(n)
    }
    for prefix in (name.removesuffix("year") for name in usable if name.endswith("year")):
        parts = {part[0]: prefix + part for part in ("year", "month", "day")}
        for form in _DATE_FORMS if set(parts.values()) <= usable.keys() else ():
            piece = "".join(f"{{{parts[sign]}}}" if sign in parts else sign for sign in form)
            pieces[piece] = "".join(usable[parts[sign]] if sign in parts else sign for sign in form)
    return pieces


def places_of(value: str, text: str) -> list[tuple[int, int]]:
    """Where a value stands in an address or request, and is no part of a longer word or number."""
    spellings = dict.fromkeys([value, quote(value, ""), quote(value, "/:?=&%")])
    before = r"(?<!\d)" if value[0].isdigit() else r"(?<![a-zA-Z])" if value[0].isalpha() else ""
    after = r"(?!\d)" if value[-1].isdigit() else r"(?![a-zA-Z])" if value[-1].isalpha() else ""
    pattern = f"(?<!%)(?<!%\\w){before}(?:{'|'.join(map(re.escape, spellings))}){after}"
    return [match.span() for match in re.finditer(pattern, text)]


def _frame(url: str) -> list[str]:
    return [origin_of(url), *_SEPARATOR.findall(url)]


def within_list(url: str, names: Sequence[str]) -> str:
    """The template of an address for entries that have none: the list's, with their fields."""
    fields = "&".join(f"{re.sub(r'[^a-zA-Z0-9]+', '', name) or 'id'}={{{name}}}" for name in names)
    return with_parameters(url, fields).removeprefix(origin_of(url))


class Shape(NamedTuple):
    """An address in pieces, of which some differ from page to page."""

    origin: str
    pieces: list[str]
    variable: dict[int, list[str]]
    """By the piece's place, what it has been seen to be."""

    @property
    def name(self) -> str:
        return "".join("*" if n in self.variable else piece for n, piece in enumerate(self.pieces))

    def values(self) -> dict[str, str]:
        """What a request may have taken from the address, by a name for each."""
        found: dict[str, str] = {}
        for place in self.variable:
            piece = self.pieces[place]
            named = self.pieces[place - 2] if self.pieces[place - 1].endswith("=") else ""
            stem = named if re.fullmatch(r"[a-zA-Z]\w*", named, re.ASCII) else "id"
            parts = [piece, _ENDING.sub("", piece), *re.findall(r"[\da-f-]{32,}|\d+", piece)]
            for part in dict.fromkeys(parts):
                found[stem if stem not in found else f"{stem}{len(found) + 1}"] = unquote(part)
        return found

    def pattern(self, used: Mapping[str, str] = {}) -> str:
        """With a group for each of the values that a request uses."""
        left, parts = dict(used), [f"^{_escaped(self.origin)}"]
        for place, piece in enumerate(self.pieces):
            if place not in self.variable:
                parts.append(_escaped(piece))
                continue
            seen, end = self.variable[place], 0
            spans = ((s, name) for name, v in list(left.items()) for s in places_of(v, piece)[:1])
            for (begin, stop), name in sorted(spans):
                if begin >= end:
                    is_number = left.pop(name).isdigit() and (
                        stop - begin < len(piece) or all(map(str.isdigit, seen))
                    )
                    wide = r"\d+" if is_number else f"{_ANY}?"
                    parts += _like(piece[end:begin], seen), f"(?P<{name}>{wide})"
                    end = stop
            parts.append(_like(piece[end:], seen))
        return "".join([*parts, "$"])


def shape_of(url: str, others: Collection[str] = (), exact: bool = False) -> Shape:
    """A piece differs if it does among the others, or has a digit. If `exact`, only secrets do."""
    origin = origin_of(url)
    pieces = _SEPARATOR.split(url.removeprefix(origin))
    like = [_SEPARATOR.split(o.removeprefix(origin)) for o in others if _frame(o) == _frame(url)]
    variable = {}
    for place, piece in list(enumerate(pieces))[::2]:
        seen = list(dict.fromkeys([piece, *(other[place] for other in like)]))
        name = pieces[place - 2] if place and pieces[place - 1].endswith("=") else ""
        is_name = "".join(pieces[place + 1 : place + 2]).startswith("=")
        differs = not (exact or is_name) and (len(seen) > 1 or re.search(r"\d", piece))
        if piece and (differs or is_secret(name, piece)):
            variable[place] = seen
    return Shape(origin, pieces, variable)


def _like(text: str, seen: Sequence[str]) -> str:
    """A pattern for a part of a piece. Its letters stay, if all that were seen share them."""
    forms = {re.sub(r"\d+", "0", piece) for piece in seen}
    is_random = len(re.findall(r"\d+", text)) > 3 or "%" in text
    if not text or (len(forms) == 1 and not is_random and len(re.sub(r"\d", "", text)) < 16):
        return r"\d+".join(map(_escaped, re.split(r"\d+", text)))
    ending = _ENDING.search(text)
    return _ANY.replace("+", "*") + (_escaped(ending[0]) if ending else "")


def _escaped(text: str) -> str:
    return re.sub(r"[.^$*+?()\[\]{}|\\]", r"\\\g<0>", text)


def stem_pattern(url: str) -> str:
    """A pattern for a page, and for the others of its list or its kind."""
    origin = origin_of(url)
    path = re.sub(r"(?:[_/-]\d+/?)?(?:\.\w+)?$", "", re.split("[?#]", url.removeprefix(origin))[0])
    return f"^{_escaped(origin)}" + r"\d+".join(map(_escaped, re.split(r"\d+", path)))
