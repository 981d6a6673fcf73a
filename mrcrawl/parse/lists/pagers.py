"""Finding the controls that turn a list: a run of page numbers, or one that leads on."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import Final, NamedTuple

from turbohtml import Element

from mrcrawl.parse.lists.labels import LONGEST, Onward, meaning
from mrcrawl.parse.lists.rows import above, spaced_text

CONTROLS: Final = (
    "a, area, button, input:is([type=submit i], [type=image i], [type=button i]), [onclick],"
    " [role=link], [hx-get], :is(select[onchange], select[name*=pag i]) option"
)

_CURRENT: Final = re.compile(r"(?<![a-z])(?:active|curr?|current\w*|on|selected|this\w*|now)\b")
_NEXT: Final = re.compile(r"next(?<![a-z]next)|Next|xiayiye")
_RIGHT: Final = re.compile(r"(?:angle|arrow|caret|chevron)[-_]right")
DIGITS: Final = re.compile(r"\d{1,18}")
_LONE_NUMBER: Final = re.compile(r"(?<![\w.:/-])\d{1,3}(?![\w.:-])", re.ASCII)
_OF_A_CALENDAR: Final = re.compile(
    r"(?<!\d)(?:19|20)\d\d[-/_.]?(?:0?[1-9]|1[0-2])(?:[-/_.]?[0-3]\d)?(?!\d)"
    r"|(?<![a-z])(?:month|mon|week|day|date|year)=[^&]*"
)
_DAYS: Final = set(map(str, range(1, 29)))
_BOX_CHARACTERS: Final = 400

Address = Callable[[Element], str | None]


class Pager(NamedTuple):
    place: Element
    """One of its controls."""
    is_sure: bool
    """It can be nothing but a pager."""
    next: Element | None
    """None on the last page."""
    number: int = 0
    """Of the page that it stands on, if it shows that."""
    numbered: Sequence[tuple[int, Element]] = ()


def pagers_of(controls: Sequence[Element], url: str, address: Address) -> Iterator[Pager]:
    """Yield what may be the page's pager, the likeliest first."""
    numbers: list[tuple[int, int, Element]] = []
    onward: list[tuple[Onward, Element]] = []
    for place, node in enumerate(controls):
        text = node.text
        if len(text) > LONGEST and len(text := text.strip()) > LONGEST:
            continue
        number, leads_on = meaning(text)
        if number:
            numbers.append((place - len(numbers), number, node))
        elif leads_on := leads_on or _marked_onward(node, text):
            onward.append((leads_on, node))
    onward.sort(key=lambda pair: -pair[0])
    runs = [[pair[1:] for pair in run] for _, run in groupby(numbers, lambda entry: entry[0])]
    for run in sorted(runs, key=lambda run: run[0][1].tag == "option"):
        if pager := _numbered(run, [node for _, node in onward], url, address):
            # A menu of pages often builds its addresses in ways that "next" does not.
            if pager.next and pager.next.tag == "option":
                sure = (node for surely, node in onward if surely == Onward.SURELY)
                if plain := next(filter(address, sure), None):
                    pager = Pager(plain, True, plain, pager.number)
            yield pager
    for surely, node in onward:
        if surely > Onward.FAINTLY or address(node):
            yield Pager(node, surely == Onward.SURELY, None if is_disabled(node) else node)


def is_step(url: str, target: str, entries: int | None) -> bool:
    """Whether an address is another with a higher page number or offset, and no other date.

    `entries` is how many a page has. With None, that may be any number.
    """
    folder = DIGITS.split(url.partition("?")[0].rpartition("/")[0] + "/")[0]
    if not (target.startswith(folder) and _has_same_dates(url, target)):
        return False
    before, after = (Counter(map(int, DIGITS.findall(text))) for text in (url, target))
    gone, new = list(before - after), list(after - before)
    if len(new) != 1 or len(gone) > 1:
        return False
    if entries is None:
        return True
    return new[0] - gone[0] in (1, entries) if gone else new[0] in (1, 2, entries, entries + 1)


def is_kin(url: str, target: str, entries: int | None) -> bool:
    """Whether an address may be that of the next page, as one with another query may."""
    same_path = url.partition("?")[0] == target.partition("?")[0]
    return _has_same_dates(url, target) if same_path else is_step(url, target, entries)


def _has_same_dates(url: str, target: str) -> bool:
    return _OF_A_CALENDAR.findall(url) == _OF_A_CALENDAR.findall(target)


def _marked_onward(node: Element, text: str) -> Onward:
    """A picture or an icon is named by its attributes."""
    get = node.attr
    if "next" in (get("rel") or ""):
        return Onward.PERHAPS
    if len(text) > 2 and len(text.strip()) > 2:
        return Onward.NO
    parts = [node, *node.select("img, i, span, svg")[:2]]
    labels = (part.attr(name) for part in parts for name in ("title", "aria-label", "alt", "value"))
    if said := max((meaning(label[:LONGEST])[1] for label in labels if label), default=Onward.NO):
        return said
    names = (part.attr(n) for part in [*parts, above(node, 1)] for n in ("class", "id", "src"))
    named = " ".join(filter(None, names))
    return Onward.PERHAPS if _NEXT.search(named) else _as_arrow(named)


def _as_arrow(names: str) -> Onward:
    return Onward.FAINTLY if _RIGHT.search(names) else Onward.NO


def is_disabled(node: Element) -> bool:
    """Whether a control, its parent, or the item around that is marked so."""
    parent, outer = above(node, 1), above(node, 2)
    is_wrapper = outer.tag in ("li", "a", "button")
    return any(
        "disabled" in part.attrs
        or part.attr("aria-disabled") == "true"
        or "disable" in (part.attr("class") or "").lower()
        for part in (node, parent, outer)[: 2 + is_wrapper]
    )


def _numbered(
    run: list[tuple[int, Element]], onward: list[Element], url: str, address: Address
) -> Pager | None:
    linked, first = dict(run), run[0][1]
    rises = [b - a for (a, _), (b, _) in pairwise(run)]
    if not 0 <= min(rises, default=0) <= 2:
        return None
    box = first
    for _ in range(4):
        if len(above(box, 1).text.strip()) > _BOX_CHARACTERS * (1 + 4 * (box == first)):
            break
        box = above(box, 1)
    shown = set(_LONE_NUMBER.findall(spaced_text(box)))
    if shown >= _DAYS and "32" not in shown and first.tag != "option":
        return None
    marked = (n for n, node in run if _is_current(node) or address(node) == url)
    plain = sorted(set(map(int, shown)) - linked.keys() - {0})
    beside = (n for n in plain if n + 1 in linked or n - 1 in linked)
    number = next(marked, 0) or next(beside, 0) or int(1 in linked and 2 in linked)
    if not (number and linked.keys() & {number - 1, number + 1}):
        return None
    following = linked.get(number + 1)
    if following is None:
        # The numbers come in blocks, and something else leads from one block to the next.
        near = (node for node in onward if box in node.ancestors and not is_disabled(node))
        following = next(near, None) if number % 5 == 0 or number < max(linked) else None
    return Pager(first, True, following, number, run)


def _is_current(node: Element) -> bool:
    if menu := node.closest("select"):
        return menu.field_value == node.field_value
    return any(
        part.attr("aria-current") in ("page", "true")
        or _CURRENT.search((part.attr("class") or "").lower().replace("_", " "))
        for part in (node, *[row for row in [above(node, 1)] if row.tag == "li"])
    )
