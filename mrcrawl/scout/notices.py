"""Which answers a notice's title, text and files have come from."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Final, NamedTuple

from mrcrawl.parse.lists.rows import DATE, days_in
from mrcrawl.recipes.answers import MisfitError
from mrcrawl.recipes.content import fields_in, is_file_name
from mrcrawl.recipes.rows import MARKUP, Fields, files_among, leaves_of, rows_in, text_of
from mrcrawl.scout.addresses import places_of, templates_for
from mrcrawl.scout.sources import lists_in, literals_around
from mrcrawl.scout.view import FURNITURE, Exchange, View, key_of, key_of_markup
from mrcrawl.settings.recipes import Content, Rows
from mrcrawl.urls.links import looks_like_file

_PATH: Final = re.compile(r"[\w.-]+")
_PASSING: Final = re.compile(
    r"(?i)view|visit|hit|click|read|browse|count|(?<![a-z])(?:pv|now|ts)$|stamp|server|trace"
    r"|updat|modif|remain|prev|next"
)
"""The names of fields that change while the notice does not."""
_STATUS: Final = re.compile(r"(?i).*(?:status|state)")
_AMOUNT: Final = re.compile(r"\d(?:[\d,.' ]*\d)?")
_LONGEST_LABEL: Final = 30
_LONG: Final = 40
"""Characters from which a value is a text, and needs no label."""


class Added:
    """What a view shows that was not there before."""

    def __init__(self, view: View, before: str) -> None:
        self.view, self._before = view, key_of(before)
        self.key = key_of(view.document.text)

    @cached_property
    def segments(self) -> list[str]:
        """All the view's lines and cells."""
        return [
            part.strip() for part in re.split("[\n\t]", self.view.document.text) if part.strip()
        ]

    @cached_property
    def linked(self) -> set[str]:
        links = (link for link in self.view.document.links if link.anchor)
        return {
            key_of(link.anchor) for link in links if not looks_like_file(link.target, link.anchor)
        }

    @cached_property
    def prose(self) -> list[str]:
        """The keys of the new lines that are the page's own, and no links."""
        furniture = key_of("".join(node.text for node in self.view.tree.select(FURNITURE)))
        keys = (key for key in map(key_of, self.segments) if key not in self.linked)
        new = [key for key in keys if key not in self._before and key not in furniture]
        main = key_of(self.view.document.main_text)
        return [key for key in new if key in main] or new

    @cached_property
    def size(self) -> int:
        return sum(map(len, self.prose))

    def share_in(self, text: str) -> float:
        """How much of the prose a text has. A line counts if its longer half does."""
        key = key_of(text)
        halves = (
            (line, line[: len(line) // 2 + 1], line[len(line) // 2 - 1 :]) for line in self.prose
        )
        return sum(len(line) for line, *ends in halves if any(e in key for e in ends)) / max(
            self.size, 1
        )

    def shows(self, value: str) -> bool:
        key = key_of_markup(value)
        ends = [key] if len(key) < _LONG else [key[:20], key[-20:]]
        return len(key) > 1 and any(end in self.key for end in ends)

    def is_new(self, value: str) -> bool:
        return self.shows(value) and key_of_markup(value) not in self._before


class Part(NamedTuple):
    exchange: Exchange
    keys: dict[str, Any]
    """Those of `Content` that read its answer."""
    size: int
    """Characters that it adds to the page."""


def parts_of(
    exchanges: Sequence[Exchange], added: Added, title: str, files: Mapping[str, str], base: str
) -> list[Part]:
    """The answers that have added to the page, the weightiest first. `files` has names by URL."""
    parts: dict[str, Part] = {}
    for exchange in (e for e in exchanges if e.answer.status == 200 and e.answer.text):
        found = [
            _part(exchange, keys, added, title, files, base) for keys in _readings(exchange, added)
        ]
        if best := max(filter(None, found), key=lambda part: part.size, default=None):
            parts.setdefault(repr(best.keys) + key_of(exchange.answer.text[:500]), best)
    return sorted(parts.values(), key=lambda part: -part.size)


def _readings(exchange: Exchange, added: Added) -> Iterator[dict[str, Any]]:
    if exchange.answer.data is not None or exchange.kind != "script":
        yield {}
    if exchange.answer.data is None:
        lines = sorted((s for s in added.segments if key_of(s) in added.prose), key=len)[-3:]
        yield from ({"within": within} for within in literals_around(exchange.answer, lines)[:5])


def _part(
    exchange: Exchange,
    keys: dict[str, Any],
    added: Added,
    title: str,
    files: Mapping[str, str],
    base: str,
) -> Part | None:
    answer = exchange.answer
    if answer.data is None and not keys:
        size = int(added.share_in(text := answer.tree.to_text()) * added.size)
        return Part(exchange, {}, size) if size > max(10, 0.2 * len(key_of(text))) else None
    try:
        fields = fields_in(answer, Content(**keys))
    except MisfitError:
        return None
    data = answer.embedded(keys["within"])[0] if keys else answer.data
    found, size = shown_keys(fields, dict(leaves_of(data)), added, title)
    file_rule = _file_rule(exchange, keys, data, fields, files, base)
    has_files = file_rule or not files.keys().isdisjoint(files_among(fields, base).values())
    if size < 10 and not has_files:
        return None
    if size < 10:
        found = {"lines": []} if file_rule else {"files": _plain_files(fields, files, base)}
    return Part(exchange, keys | found | ({"files": [keys | file_rule]} if file_rule else {}), size)


def shown_keys(
    fields: Fields, leaves: Mapping[str, Any], added: Added, title: str
) -> tuple[dict[str, Any], int]:
    """The title, date and lines that give what the view shows of some fields, and their size."""
    texts = {p: fields[p] for p in leaves if p in fields and _PATH.fullmatch(p)}
    headings = (key_of(node.text) for node in added.view.tree.select("h1, h2, h3, [class*=title]"))
    by_key = {
        key_of_markup(value): path for path, value in reversed(texts.items()) if len(value) < 500
    }
    named = (by_key[key] for key in [key_of(title), *headings] if len(key) > 3 and key in by_key)
    title_path = next(
        (path for path in named if "*" not in _general(path) or path[:2] == "0."), None
    )
    places = {
        path: place
        for path, value in texts.items()
        if path != title_path
        and key_of_markup(value) not in added.linked
        and not looks_like_file(value if "<" not in value and len(value) < 200 else "", "")
        and (len(value) > _LONG or not _PASSING.search(path.rpartition(".")[2]))
        and (place := _place_of(path, fields, added))
    }
    lines, spellings = {}, [place.spelt for place in places.values()]
    for path, place in sorted(places.items(), key=lambda item: item[1]):
        name = (
            f"{path}.date"
            if texts[path].isdecimal() and place.spelt != texts[path] and f"{path}.date" in fields
            else path
        )
        label, unit = _beside(place, [*spellings, text_of(texts.get(title_path or "", ""))], added)
        lines[_general(name)] = f"{label}{{{_general(name)}}}{unit}"
    if not (title_path or places):
        return {}, 0
    # Other notices have what this one leaves empty.
    record = (title_path or max(places, key=lambda path: len(texts[path]))).rpartition(".")[0]
    for path, value in leaves.items():
        parent, _, name = path.rpartition(".")
        is_wanted = value in (None, "") or (_STATUS.fullmatch(name) and path in texts and record)
        if parent == record and is_wanted and _PATH.fullmatch(path) and not _PASSING.search(name):
            lines.setdefault(path, f"{name}: {{{path}}}")
    shown = [path for path in [title_path, *places] if path and added.is_new(texts[path])]
    dates = [path for path in places if f"{path}.date" in fields]
    keys = {"title": title_path, "date": _published(dates), "lines": list(lines.values())}
    return {k: v for k, v in keys.items() if v}, sum(len(key_of_markup(texts[p])) for p in shown)


class _Place(NamedTuple):
    segment: int
    start: int
    spelt: str


def _place_of(path: str, fields: Fields, added: Added) -> _Place | None:
    """Where a value is shown. A date or an amount may be spelt in another way."""
    text, day = text_of(fields[path]), fields.get(f"{path}.date")
    if len(text) > _LONG or MARKUP.search(fields[path]):
        start = key_of(text)[:12]
        numbers = (
            n
            for n, s in enumerate(added.segments)
            if (k := key_of(s)) and (start in k or (len(k) > 3 and start.startswith(k)))
        )
        return _Place(next(numbers, len(added.segments)), -1, text) if added.shows(text) else None
    is_number = bool(re.fullmatch(r"-?\d+(?:\.\d+)?", text))
    for number, segment in enumerate(added.segments):
        for match in DATE.finditer(segment) if day else ():
            if day in [*days_in(segment)]:
                return _Place(number, match.start(), text if text in segment else match[0])
        if is_number:
            for match in _AMOUNT.finditer(DATE.sub(lambda date: " " * len(date[0]), segment)):
                digits = re.sub(r"\D", "", re.sub(r"[.,]0{1,2}$", "", match[0]))
                if digits == re.sub(r"\.0+$|\D", "", text) and len(digits) > 2:
                    return _Place(number, match.start(), match[0])
        elif len(key_of(text)) > 1 and (found := places_of(text, segment)):
            return _Place(number, found[0][0], text)
    return None


def _beside(place: _Place, values: Sequence[str], added: Added) -> tuple[str, str]:
    """The label before a value, and the unit after it."""
    if place.start < 0:
        return "", ""
    segment = added.segments[place.segment]
    head, tail = segment[: place.start], segment[place.start + len(place.spelt) :]
    for value in filter(None, values):
        head = head.rpartition(value)[2]
    if not place.start and place.segment:
        above = added.segments[place.segment - 1]
        is_label = len(above) < _LONGEST_LABEL and key_of(above) not in added.linked
        if (
            is_label
            and not is_file_name(above)
            and not any(value and value in above for value in values)
        ):
            head = above.rstrip(":：") + ": "
    head = head.lstrip(" |·,;，；")
    is_plain = len(head) < _LONGEST_LABEL + 3 and not re.search(r"[{}\d]", head)
    return head if is_plain else "", tail if re.fullmatch(r" ?[^\d\s{}:：]{1,5}", tail) else ""


def _general(path: str) -> str:
    return re.sub(r"(?<![^.])\d+(?![^.])", "*", path)


def _published(paths: Sequence[str]) -> str | None:
    """Of the dates that are shown, the one whose name says so. A label is left to the parser."""
    return next(
        (path for path in paths if re.search(r"(?i)pub|creat|post|releas|(?<!\w)date$", path)), None
    )


def _file_rule(
    exchange: Exchange,
    keys: dict[str, Any],
    data: Any,
    fields: Fields,
    files: Mapping[str, str],
    base: str,
) -> dict[str, Any] | None:
    """None also if the files' addresses stand in the answer whole."""
    plain = set(files_among(fields, base).values())
    urls = {key_of(name): url for url, name in files.items() if url not in plain}
    parents = (path.rpartition(".")[0] for path, value in fields.items() if key_of(value) in urls)
    for items in dict.fromkeys([*lists_in(data), *parents] if urls else ()):
        with suppress(MisfitError):
            rows = rows_in(exchange.answer, Rows(**keys, items=items))
            named = [(row, name) for row in rows for name in row if key_of(row[name]) in urls]
            if link := named and templates_for(
                [(row, urls[key_of(row[n])]) for row, n in named], base
            ):
                return {"items": items, "link": link, "title": named[0][1]}
    return None


def _plain_files(fields: Fields, files: Mapping[str, str], base: str) -> list[dict[str, Any]]:
    """The rule for an answer that has nothing but files."""
    path, url = next(item for item in files_among(fields, base).items() if item[1] in files)
    row, _, name = path.rpartition(".")
    titles = (p for p, value in fields.items() if p.startswith(row) and value == files[url])
    keys = {"items": re.sub(r"\.?\d+$", "", row), "link": f"{{{name}}}"}
    return [keys | {"title": path.rpartition(".")[2]} for path in titles][:1] or [keys]
