"""Finding the answers that a list's entries came from, by their titles."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise, product
from typing import Any, Final, NamedTuple

from turbohtml import Element

from mrcrawl.base.json_paths import unwrapped
from mrcrawl.parse.lists.rows import above, falls
from mrcrawl.recipes.answers import MisfitError, Received, fragment
from mrcrawl.recipes.rows import MARKUP, Fields, leaves_of, rows_around, rows_in
from mrcrawl.scout.entries import Shown
from mrcrawl.scout.view import Exchange, key_of, key_of_markup, texts_in
from mrcrawl.settings.recipes import Rows

_NAME: Final = re.compile(r"[\w-]+")
_CLASS: Final = re.compile(r"[a-zA-Z][\w-]*", re.ASCII)
_BEFORE_LITERAL: Final = re.compile(r"""[\w$"']{1,40}\s*[=:(>,]\s*(?=[\[{])""")
_MANY_ROWS: Final = 8
_TRIED_ROWS: Final = 300
_TRIED_LITERALS: Final = 30
_TOTAL: Final = re.compile(r"(?i)(?!.*page).*(?:total|count|hits|records).*")


class Source(NamedTuple):
    exchange: Exchange
    keys: dict[str, Any]
    """Those of `Rows` that give its rows, their titles and their dates."""
    rows: list[Fields]
    shown: list[tuple[Shown, Fields]]
    """The entries that it has, each with its row."""


def sources_of(entries: Sequence[Shown], log: Sequence[Exchange]) -> list[Source]:
    """The answers that between them have the most of the entries, in the order of the list."""
    left, found = list(entries), list[Source]()
    # A script or a page may hold a copy of a few entries, so data is looked into first.
    answered = sorted(
        (e for e in log if e.answer.status < 300), key=lambda e: e.answer.data is None
    )
    # Another list's answer may have a few like titles, so one that has many goes before it.
    for enough, exchange in product((_MANY_ROWS, 3), answered):
        is_free = left and not any(source.exchange is exchange for source in found)
        source = _best(exchange, left) if is_free else None
        if source and len(source.shown) >= min(len(source.rows), len(left), enough) * 0.6:
            found.append(source)
            taken = {id(entry) for entry, _ in source.shown}
            left = [entry for entry in left if id(entry) not in taken]
    return sorted(found, key=lambda source: log.index(source.exchange))


def _best(exchange: Exchange, entries: Sequence[Shown]) -> Source | None:
    sources = []
    for keys in _places(exchange, entries):
        with suppress(MisfitError, ValueError):
            rows = rows_in(exchange.answer, Rows(**keys))
            titles = ["text"] if "css" in keys else _title_fields(rows, entries)
            for title in titles:
                pairs = paired(entries, rows, title)
                named = {} if "css" in keys else {"title": title} | _date_key(rows, pairs)
                sources.append(Source(exchange, keys | named, rows, pairs))
    best = max(sources, key=lambda s: (len(s.shown), -len(s.rows)), default=None)
    return best if best and best.shown else None


def _places(exchange: Exchange, entries: Sequence[Shown]) -> Iterator[dict[str, Any]]:
    answer = exchange.answer
    if answer.data is not None:
        yield from ({"items": path} if path else {} for path in lists_in(answer.data))
        for path, value in leaves_of(answer.data):
            is_markup = isinstance(value, str) and len(MARKUP.findall(value[:2000])) > 3
            if is_markup and not re.search(r"(?<![^.])\d+(?![^.])", path):
                yield from ({"items": path, "css": css} for css in _css_in(value, entries))
        return
    if exchange.kind != "script" or "document.write" not in answer.text:
        yield from ({"css": css} for css in _css_in(answer.text, entries) if answer.text)
    for within in literals_around(answer, [entry.title for entry in entries[:3]]):
        for data in answer.embedded(within)[:3]:
            yield from ({"within": within, "items": path} for path in lists_in(data))


def lists_in(value: Any, path: str = "", depth: int = 0) -> Iterator[str]:
    """The paths to the lists in JSON. Those inside another's elements go through a `*`."""
    value = unwrapped(value)
    prefix = f"{path}." if path else ""
    if isinstance(value, list) and value and depth < 8:
        yield path
        inner = (
            lists_in(item, f"{prefix}*", depth + 1) for item in value[:3] if isinstance(item, dict)
        )
        yield from dict.fromkeys(path for paths in inner for path in paths)
    elif isinstance(value, dict) and depth < 8:
        if len(value) > 2 and all(isinstance(item, dict) for item in value.values()):
            yield f"{prefix}*"
        for key, item in list(value.items())[:200]:
            if key and "." not in key:
                yield from lists_in(item, prefix + key, depth + 1)


def literals_around(answer: Received, texts: Sequence[str]) -> list[str]:
    """Patterns for what stands before the literals of a script that may hold the texts."""
    starts = (text[:10] for text in texts)
    spellings = (spelt for start in starts for spelt in (start, json.dumps(start)[1:-1]))
    places = {answer.text.rfind(spelt) for spelt in spellings} - {-1}
    if not places:
        return []
    end = min(places)
    leads = [m[0] for m in _BEFORE_LITERAL.finditer(answer.text, max(end - 200_000, 0), end)]
    # The innermost are the rows' own keys, and the list itself follows an `=` or a tag.
    leads = sorted(dict.fromkeys(reversed(leads)), key=lambda lead: lead.rstrip()[-1] in ":,")
    parts = (map(re.escape, re.sub(r"([=:(>,])", r" \1 ", lead).split()) for lead in leads)
    return [r"\s*".join(some) + r"\s*(?=[\[{])" for some in parts][:_TRIED_LITERALS]


def _title_fields(rows: Sequence[Fields], entries: Sequence[Shown]) -> list[str]:
    """The fields that hold a shown title."""
    titles, counts = [key_of(entry.title) for entry in [*entries[:3], entries[-1]]], Counter[str]()
    for row in rows[:_TRIED_ROWS]:
        for name, value in row.items():
            if len(value) < 2000 and any(_is_alike(t, key_of_markup(value)) for t in titles):
                counts[name] += 1 + (key_of_markup(value) in titles)
    return [name for name, _ in counts.most_common(3)]


def _is_alike(shown: str, sent: str) -> bool:
    """A title may be shown cut short, or with a number or a label beside it."""
    is_cut = len(shown) > 3 and shown in sent and len(sent) < 8 * len(shown) + 40
    return shown == sent or is_cut or (sent in shown and len(sent) > max(3, 0.35 * len(shown)))


def paired(
    entries: Sequence[Shown], rows: Sequence[Fields], title: str
) -> list[tuple[Shown, Fields]]:
    """Give each entry the first free row with its title, or else with one like it."""
    keys = [key_of_markup(row.get(title, "")) for row in rows]
    free: dict[str, list[int]] = defaultdict(list)
    for number, key in enumerate(keys):
        free[key].append(number)
    wanted = [key_of(entry.title) for entry in entries]
    found = {n: free[key].pop(0) for n, key in enumerate(wanted) if key and free.get(key)}
    if 2 * len(found) < min(len(rows), len(entries)):  # "Lot 1" is like "Lot 12", so only then.
        for number, key in enumerate(wanted):
            alike = (n for n, sent in enumerate(keys[:_TRIED_ROWS]) if _is_alike(key, sent))
            rest = (n for n in alike if n not in found.values())
            if number not in found and (place := next(rest, None)) is not None:
                found[number] = place
    return [(entries[number], rows[place]) for number, place in sorted(found.items())]


def _date_key(rows: Sequence[Fields], pairs: Sequence[tuple[Shown, Fields]]) -> dict[str, str]:
    """The date that is shown, and by which the list is ordered."""

    def merit(name: str) -> tuple[bool, int]:
        days = [row[name] for row in rows if name in row]
        shown = sum(entry.fields.get("date") == row.get(name) for entry, row in pairs)
        return len(set(days)) > 1 and falls(list(pairwise(days))), shown

    names = [name for name in (rows[0] if rows else ()) if name.endswith(".date")]
    names = [name for name in names if name.replace(".date", ".year") in rows[0]]
    best = max(names, key=merit, default=None)
    return {"date": best.removesuffix(".date")} if best and any(merit(best)) else {}


def total_path(source: Source, shown: int, is_all: bool) -> str | None:
    """Where an answer says how many entries the whole list has, unless the browser belies it."""
    counts = (
        (int(value), path)
        for path, value in leaves_of(source.exchange.answer.data)
        if _TOTAL.fullmatch(path.rpartition(".")[2]) and not re.search(r"\b\d+\b", path)
        if str(value).isdecimal() and (int(value) == shown if is_all else int(value) >= shown)
    )
    return min(counts, default=(0, None))[1]


def _css_in(markup: str, entries: Sequence[Shown]) -> list[str]:
    if "<" not in markup:
        return []
    tree, wanted = fragment(markup), {key_of(entry.title) for entry in entries}
    found = [node for node, text in texts_in(tree).items() if key_of(text) in wanted]
    # A side box may have some of the same titles.
    by_shape: dict[tuple[str, ...], list[Element]] = defaultdict(list)
    for node in found:
        by_shape[tuple(above(node, level).tag for level in range(5))].append(node)
    return [selector_for(max(by_shape.values(), key=len))] if found else []


def selector_for(nodes: Sequence[Element]) -> str:
    """The shortest selector from the elements' rows down that picks the fewest others."""
    root, rows = list(nodes[0].ancestors)[-1], rows_around(nodes)
    least = [nodes[0], *nodes[0].ancestors].index(rows[0]) if len(nodes) > 1 else 0
    steps: list[str] = []
    selectors = []
    for level in range(least + 5):
        parts = [above(node, level) for node in nodes]
        if parts[0].tag in ("body", "html") or len({part.tag for part in parts}) > 1:
            break
        steps.insert(0, _step(parts, is_shared=level > least))
        selectors += [" > ".join(steps)] * (level >= least)
    return min(selectors or [" > ".join(steps) or "a"], key=lambda css: len(root.select(css)))


def _step(parts: Sequence[Element], is_shared: bool) -> str:
    first = parts[0]
    tag = first.tag if _NAME.fullmatch(first.tag) else "*"
    if is_shared and len(set(parts)) == 1 and _CLASS.fullmatch(name := first.attr("id") or ""):
        return f"{tag}#{name}"
    names = filter(_CLASS.fullmatch, (first.attr("class") or "").split())
    if shared := next((name for name in names if all(p.has_class(name) for p in parts)), None):
        return f"{tag}.{shared}"
    places = {len(part.xpath(f"preceding-sibling::{tag}")) for part in parts}  # type: ignore[arg-type]
    has_twins = any(len(above(part, 1).select(f":scope > {tag}")) > 1 for part in parts)
    is_fixed = len(places) == 1 and has_twins and (len(parts) > 1 or tag == "td") and not is_shared
    return f"{tag}:nth-of-type({min(places) + 1})" if is_fixed else tag
