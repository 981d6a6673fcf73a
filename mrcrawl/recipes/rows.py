"""The like things in an answer, such as a list's entries: their fields, and where they lead."""

import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Final, NamedTuple, TypeAlias

from turbohtml import Element

from mrcrawl.base.json_paths import NoSuchPathError, at, unwrapped
from mrcrawl.base.templates import fill_url, names_in
from mrcrawl.parse.draft import MAX_ANCHOR_CHARACTERS, collapse, one_line
from mrcrawl.parse.lists.rows import days_in, spaced_text
from mrcrawl.recipes.answers import MisfitError, Received, fragment
from mrcrawl.settings.recipes import Rows
from mrcrawl.urls.links import looks_like_file
from mrcrawl.urls.normalize import resolve

MOST_ROWS: Final = 20_000
MARKUP: Final = re.compile(r"</?[a-zA-Z][^<>]*>")

_EPOCH: Final = re.compile(r"(?:/Date\()?(1[0-9]{9})(?:\d{3})?(?:[+-]\d+)?(?:\)/)?")
_ARGUMENT: Final = re.compile(r"""'([^']*)'|"([^"]*)"|(?<![\w.])(\d+)(?![\w.])""")
_OF_LOOKS: Final = ("class", "style")
_DEEPEST: Final = 12

Fields: TypeAlias = dict[str, str]
"""By the names that templates call them."""


class Entry(NamedTuple):
    url: str | None
    title: str
    date: str | None = None
    files: Sequence[str] = ()


def rows_in(answer: Received, rows: Rows) -> list[Fields]:
    """Raise MisfitError if the answer has no place for them."""
    if rows.css and rows.items is None:
        return fields_of_elements(answer.tree.select(rows.css)[:MOST_ROWS])
    found = items_in(answer, rows)
    if rows.css:
        markup = "".join(item for item in found if isinstance(item, str))
        return fields_of_elements(fragment(markup).select(rows.css)[:MOST_ROWS])
    return [fields_of(item) for item in found[:MOST_ROWS]]


def items_in(answer: Received, rows: Rows) -> list[Any]:
    problem = "the answer is not JSON"
    for data in answer.embedded(rows.within) if rows.within else [answer.data]:
        try:
            if data is not None:
                found = unwrapped(at(data, rows.items or ""))
                return found if isinstance(found, list) else [found] if found else []
        except NoSuchPathError as error:
            problem = str(error)
    raise MisfitError(problem)


def leaves_of(value: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Each text, number and null in JSON, with its path."""
    value = unwrapped(value)
    if not isinstance(value, dict | list):
        yield path or "item", value
    elif depth < _DEEPEST:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves_of(item, f"{path}.{key}" if path else str(key), depth + 1)


def fields_of(item: Any) -> Fields:
    """A date also has its `.date`, `.year`, `.month` and `.day`, and markup its attributes."""
    fields: Fields = {}
    for path, value in leaves_of(item):
        if value is None or isinstance(value, bool) or not (text := str(value).strip()):
            continue
        fields[path] = text
        if len(text) < 40:
            fields |= _parts_of_date(f"{path}.", day_of(text))
        elif len(text) < 2000 and MARKUP.search(text):
            tree = fragment(text)
            if first := tree.select_one("body a") or tree.select_one("body *"):
                fields |= {f"{path}.{k}": v for k, v in fields_of_elements([first])[0].items()}
    return fields


def fields_of_elements(titles: Sequence[Element]) -> list[Fields]:
    """The attributes around each title, the nearest first. A name's second use has `-2`."""
    return [_fields_of_row(t, row) for t, row in zip(titles, rows_around(titles), strict=True)]


def rows_around(titles: Sequence[Element]) -> list[Element]:
    """The largest element around each title that holds no other."""
    shares = Counter(node for title in titles for node in title.ancestors)
    rows = []
    for row in titles:
        for _ in range(8 if len(titles) > 1 else 3):
            above = row.parent
            if not isinstance(above, Element) or shares[above] > 1 or above.tag == "body":
                break
            row = above
        rows.append(row)
    return rows


def _fields_of_row(title: Element, row: Element) -> Fields:
    inside = row.select("*")[:200]
    within = {row, *inside}
    around = [node for node in title.ancestors if isinstance(node, Element) and node in within]
    fields, uses = {"text": collapse(title.text)}, Counter[str]()
    for node in dict.fromkeys([title, *around, *inside]):
        for key in node.attrs:
            if key in _OF_LOOKS or not (value := (node.attr(key) or "").strip()):
                continue
            name = re.sub(r"[^\w-]", "", key)
            uses[name] += 1
            fields[name := f"{name}-{uses[name]}" if uses[name] > 1 else name] = value
            for number, argument in enumerate(_ARGUMENT.findall(value)[:12], 1):
                fields[f"{name}.{number}"] = "".join(argument)
    fields |= {f"text.{n}": collapse(text) for n, text in enumerate(row.stripped_strings, 1)}
    beside = spaced_text(row).replace(spaced_text(title), " ")[:1000]
    return fields | _parts_of_date("", next(days_in(beside), None))


def day_of(text: str) -> str | None:
    if epoch := _EPOCH.fullmatch(text):
        return time.strftime("%Y-%m-%d", time.localtime(int(epoch[1])))
    return next(days_in(text), None)


def _parts_of_date(prefix: str, day: str | None) -> Fields:
    parts = [day, *day.split("-")] if day else []
    names = ("date", "year", "month", "day")
    return {prefix + name: part for name, part in zip(names, parts, strict=False)}


def link_of(templates: Sequence[str], fields: Fields, base: str) -> str | None:
    for template in templates:
        with suppress(KeyError):
            names = names_in(template)
            is_whole = len(names) == 1 and template == f"{{{min(names)}}}"
            href = fields[min(names)] if is_whole else None
            if url := resolve(
                base, href or fill_url(template, fields.__getitem__, in_path="/:?=&%")
            ):
                return url
    return None


def text_of(value: str) -> str:
    """Titles come with tags around a keyword, and with entities."""
    return collapse(fragment(value).text if "<" in value or "&" in value else value)


def files_among(fields: Fields, base: str) -> dict[str, str]:
    """The fields that are a file's address, each with its URL."""
    return {
        name: url
        for name, value in fields.items()
        if re.fullmatch(r"(?:https?:|\.{0,2}/)[^<>\n]{1,2000}", value)
        and looks_like_file(value, "")
        and (url := resolve(base, value))
    }


def entry_of(fields: Fields, rows: Rows, base: str) -> Entry:
    url = link_of(rows.link or (["{href}"] if rows.css else []), fields, base)
    title = text_of(fields.get(rows.title or "text", ""))
    if rows.css and len(whole := fields.get("title", "")) > len(title.rstrip(".…")):
        title = whole
    files = [file for file in dict.fromkeys(files_among(fields, base).values()) if file != url]
    date = day_of(fields.get(rows.date or "date", "")[:40])
    return Entry(url, one_line(title, MAX_ANCHOR_CHARACTERS), date, files)
