"""What the scout may press: the controls that turn a list, and those that open an entry."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Final

from turbohtml import Element

from mrcrawl.parse.lists.labels import LONGEST, Onward, meaning, words_for
from mrcrawl.parse.lists.pagers import is_disabled
from mrcrawl.parse.lists.rows import above
from mrcrawl.scout.view import PRESSABLE, View, href_of, is_pressable
from mrcrawl.urls.actions import GUARDED, action_of, lone_verbs
from mrcrawl.urls.normalize import route_of
from mrcrawl.urls.vocabulary import fold, vocabulary, words_of

_LABELS: Final = ("title", "aria-label", "alt", "value")
_NAMES: Final = ("class", "id", "rel", "name", "src", "data-testid", "data-action", "data-page")
_CODE: Final = re.compile(r"class|id|name|href|on\w+|.*(?:event|action|click|method)|hx-\w+")
_SENDS: Final = "[hx-delete], [hx-put], [hx-patch], [data-confirm], [hx-confirm], [type=reset]"
_NOT_ONE_ON: Final = {"last", "jump", "end", "carousel", "swiper", "slick", "month", "year"}
_ARROWS: Final = {"chevron", "angle", "arrow", "caret"}
_DAYS: Final = 28
_FIRST_UNSPACED: Final = "\u0e00"
"""Thai. The scripts before it in Unicode have spaces between words."""


def is_safe(node: Element, top: Element) -> bool:
    """Whether nothing on a click's way, up to `top`, is named for deleting or logging out."""
    way = [node]
    while len(way[0].select(":scope > *")) == 1 and not way[0].xpath("text()[normalize-space()]"):
        way.insert(0, way[0].select(":scope > *")[0])
    while way[-1] != top and len(way) < 12:
        way.append(above(way[-1], 1))
    labels = [way[0].text, *(part.attr(name) or "" for part in way for name in _LABELS)]
    return not (lone_verbs(label.strip() for label in labels) or any(map(_acts, way)))


def _acts(node: Element) -> bool:
    code = " ".join(node.attr(name) or "" for name in node.attrs if _CODE.fullmatch(name))
    if (href := node.attr("href") or "").startswith("http"):
        return acts_at(href) or bool(_verbs_in(code.replace(href, "")))
    # The quoted arguments of a call may well be the entry's title.
    return node.matches(_SENDS) or bool(_verbs_in(re.sub(r"""(['"])[^'"]*\s[^'"]*\1""", "", code)))


def _verbs_in(code: str) -> list[str]:
    words = words_of(code)
    phrases = [*words, *map("".join, pairwise(words))]
    return [phrase for phrase in phrases if phrase in vocabulary().verbs or phrase == "trash"]


def acts_at(url: str) -> bool:
    """Whether opening an address would log out or delete. A route counts as a path."""
    route = route_of(url).lstrip("#!/")
    spellings = [url, f"http://route.invalid/{route}"] if route else [url]
    return any(action_of(spelt) not in (None, GUARDED) for spelt in spellings)


def pager_controls(view: View, rows: Sequence[Element], number: int) -> list[Element]:
    """The controls that may lead on from the page of a number, the likeliest first."""
    inside = {node for row in rows for node in (row, *row.select("*"))}
    around = {node: level for level, node in enumerate(rows[-1].ancestors)}

    def distance(node: Element) -> int:
        return next(around[ancestor] for ancestor in node.ancestors if ancestor in around)

    labelled = {node: text for node, text in view.texts.items() if node not in inside}
    ranked = [(0, node) for node in _numbered(labelled, number + 1)]
    for node in view.tree.select(PRESSABLE):
        if node not in inside and node not in around and (onward := _onward(node, view)):
            ranked.append((4 - onward, node))
    ranked += [(4 - o, n) for n, text in labelled.items() if (o := meaning(text[:40])[1]) > 1]
    # A button that declares a GET only asks for something, in whatever language.
    ranked += [(3, n) for n in _buttons_under(view, rows) if _says_more(n.text) or n.attr("hx-get")]
    ranked.sort(key=lambda pair: (distance(pair[1]) // 3, pair[0], distance(pair[1])))
    chosen: list[Element] = []
    for _, node in ranked:
        is_same = any(other in node.ancestors or node in other.ancestors for other in chosen)
        if not (is_same or node in chosen or is_disabled(node)) and is_safe(node, above(node, 2)):
            chosen.append(node)
    return chosen


def is_of_pager(text: str) -> bool:
    """Whether it is a page's number or says "next". A pager may be a table's last row."""
    return len(text) <= LONGEST and meaning(text) != (0, Onward.NO)


def shows_number(view: View, rows: Sequence[Element], number: int) -> bool:
    """Whether a pager names the page of a number."""
    inside = {node for row in rows for node in (row, *row.select("*"))}
    labelled = {node: text for node, text in view.texts.items() if node not in inside}
    return any(map(is_pressable, _numbered(labelled, number)))


def lone_button(view: View, rows: Sequence[Element]) -> bool:
    """Whether one button stands under a list, and nothing tells what it is for."""
    buttons = _buttons_under(view, rows)
    if len(buttons) != 1 or pager_controls(view, rows, 1):
        return False
    return not is_disabled(buttons[0]) and is_safe(buttons[0], above(buttons[0], 1))


def _buttons_under(view: View, rows: Sequence[Element]) -> list[Element]:
    """The controls, other than links, in what comes right after a list."""
    boxes = (box for level in range(4) for box in above(rows[-1], level).next_siblings)
    if not (after := next((b for b in boxes if isinstance(b, Element) and b.text.strip()), None)):
        return []
    return [
        node
        for node in [after, *after.select("*")[:50]]
        if node in view.texts and is_pressable(node) and not href_of(node, view)
    ]


def _says_more(label: str) -> bool:
    """In writing without spaces, a word may stand anywhere."""
    words = {fold(word) for word in label.split()}
    unspaced = (word for word in words_for("more") if word >= _FIRST_UNSPACED)
    is_named = words & words_for("more") or any(word in fold(label) for word in unspaced)
    return bool(is_named) and len(label.strip()) < 2 * LONGEST and not _verbs_in(label)


def _numbered(texts: dict[Element, str], wanted: int) -> Iterator[Element]:
    """The elements that show a number next to the one before it, as a calendar's do not count."""
    nodes = list(texts)
    numbers = [meaning(text)[0] if len(text) <= LONGEST else 0 for text in texts.values()]
    for place, node in enumerate(nodes):
        near = numbers[max(place - 1, 0) : place + 2]
        is_plain = str(wanted - 1) in re.findall(r"\d+", texts.get(above(node, 1), ""))
        if numbers[place] == wanted and (wanted - 1 in near or wanted + 1 in near or is_plain):
            month = numbers[max(place - wanted + 1, 0) :][: _DAYS + 4]
            is_month = month[:_DAYS] == list(range(1, _DAYS + 1)) and _DAYS + 4 not in month
            if not is_month or node.tag == "option":
                yield node


def _onward(node: Element, view: View) -> Onward:
    if len(text := node.text.strip()) > LONGEST:
        return Onward.NO
    number, said = meaning(text)
    parts = [node, *node.select("*")[:4], above(node, 1)]
    labels = (label for part in parts[:-1] for name in _LABELS if (label := part.attr(name)))
    said = max([said, *(meaning(label[:LONGEST])[1] for label in labels)])
    names = set(words_of(" ".join(part.attr(name) or "" for part in parts for name in _NAMES)))
    if number or names & {"prev", "previous"}:
        return Onward.NO
    if names & _NOT_ONE_ON:
        return said if said == Onward.SURELY else Onward.NO
    # A link that says "more" leads to another list, unless it stays on the page.
    is_more = bool(names & {"more", "loadmore"}) and not href_of(node, view)
    if not text and "right" in names and names & _ARROWS and not names & {"double", "angles"}:
        said = max(said, Onward.FAINTLY)
    return max(said, Onward.PERHAPS if is_more or names & {"next", "nextpage"} else Onward.NO)


def opener_in(row: Element) -> Element | None:
    """A row's button that says "View" or the like."""
    for node in row.select(PRESSABLE):
        labels = [node.text, *(node.attr(name) or "" for name in _LABELS)]
        if not words_for("opens").isdisjoint(map(fold, labels)) and is_safe(node, row):
            return node
    return None
