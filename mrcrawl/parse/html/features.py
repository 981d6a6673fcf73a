"""Describes a page's lines, and the boxes around them, in the numbers that the model judges.

All of it is arithmetic on whole arrays. Whoever changes a number here must fit the model again.
"""

import re
from collections.abc import Callable, Collection
from itertools import chain, compress, islice
from typing import Any, Final, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from mrcrawl.parse.html.layout import Layout

Floats = NDArray[np.floating[Any]]
Numbers = NDArray[np.integer[Any]]

MAX_LINES: Final = 20_000
"""Only so many of a page's lines are described, which bounds the memory."""
STEMS: Final = 2**16
_SAMPLE: Final = 120
"""How many characters of a line are looked at."""
_MOST_REMEMBERED: Final = 30_000
"""A task's pages come from hundreds of templates."""
_WORD: Final = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])")

_OTHER, _SPACE, _COMMA, _STOP, _COLON, _TAB, _BAR, _MONEY, _DIGIT, _LOWER, _UPPER, _HAN = range(12)
_RANGES: Final = {
    _LOWER: ["az", "\xdf\u1fff", "\uac00\ud7af", "©©"],
    _UPPER: ["AZ", "\xc0\xde", "\u0391\u03a9", "\u0400\u042f"],
    _HAN: ["\u0e00\u0eff", "\u3040\u9fff"],  # The scripts that put no spaces between words.
    _DIGIT: ["09", "０９"],
}
_SIGNS: Final = {
    _SPACE: " \n",
    _COMMA: ",;，；、،",
    _STOP: ".!?。！？।؟",
    _COLON: ":：",
    _TAB: "\t",
    _BAR: "|>»›·•/｜",
    _MONEY: "$€£¥￥₹₽₩",
}


def _kinds() -> Numbers:
    kinds = np.full(2**16, _OTHER, np.intp)
    for kind, ranges in _RANGES.items():
        for ends in ranges:
            kinds[ord(ends[0]) : ord(ends[1]) + 1] = kind
    for kind, signs in _SIGNS.items():
        kinds[list(map(ord, signs))] = kind
    return kinds


_KINDS: Final = _kinds()
# What a character adds to its word's stem: nothing of its case, nor of which digit it is.
_LETTERS: Final = np.select(
    [_KINDS == _DIGIT, _KINDS == _UPPER, _KINDS > _DIGIT],
    [ord("0"), np.arange(2**16) + 32, np.arange(2**16)],
).astype("<u2")
_FIRST_LETTERS: Final = np.array([2 ** (16 * count) - 1 for count in range(5)], np.uint64)
_SCATTER: Final = np.uint64(0x9E3779B97F4A7C15)
_ENDINGS: Final = np.eye(_HAN + 1, dtype=np.float32)[[_OTHER, _STOP, _COLON, _DIGIT]]


class Page(NamedTuple):
    """A box is a stretch of lines that some element holds. The first box is the whole page."""

    lines: Floats
    boxes: Floats
    sizes: Floats
    """How much each line says: its length, with more for a Chinese character."""
    link_shares: Floats
    twins: Numbers
    """The same number for the lines that are siblings with the same names."""
    kin: Numbers
    """The same number for the lines whose nearest class is the same, as in the posts of a forum."""
    is_headline: NDArray[np.bool_]
    firsts: Numbers
    ends: Numbers
    line_parents: Numbers
    roots: Numbers
    """Each line's outermost box. Only in fitting, where pages are joined, is it not the first."""
    box_parents: Numbers
    box_ends: Numbers
    """For each box, the first that comes after all those inside it."""
    neighbours: Numbers
    """For each line, the one before and the one after."""
    names: Numbers
    """The words of the elements' tags, classes, ids and roles, by their numbers."""
    name_owners: Numbers
    """The line that each of those belongs to, or the number of lines plus its box."""
    stems: Numbers
    """The hashed start of each word of the text."""
    stem_lines: Numbers


Namer = Callable[[str], bytes]
"""Gives the numbers of a name's words, as 16-bit integers."""


def name_words(name: str) -> list[str]:
    """The class `sideBar top-10` has the words `side`, `Bar` and `top`. A tag is `<div`."""
    return [name] if name[:1] == "<" else _WORD.findall(name, 0, 80)


def names_of(layout: Layout, namer: Namer) -> tuple[list[bytes], list[str | None]]:
    """The words of each part and then of each mark, and the class of each part."""
    tags = Memo(lambda tag: namer(f"<{tag}"))
    names, all_classes = [], [node.attr("class") for _, _, node in layout.parts]
    for (first, end, node), classes in zip(layout.parts, all_classes, strict=True):
        name = tags[tag := node.tag]
        if classes:
            name += namer(classes)
        if end - first > 1 or tag == "div":
            if id := node.attr("id"):
                name += namer(id)
            if role := node.attr("role"):
                name += namer(role)
        names.append(name)
    for _, node in layout.marks:
        name = tags[tag := node.tag]
        names.append(name + namer(node.attr("class") or "") if tag == "span" else name)
    return names, all_classes


class Memo(dict[str, bytes]):
    """A namer's answers. It is quicker than `lru_cache`, and forgets everything when it is full."""

    def __init__(self, namer: Namer) -> None:
        self._namer = namer

    def __missing__(self, name: str) -> bytes:
        if len(self) > _MOST_REMEMBERED:
            self.clear()
        numbers = self._namer(name)
        if len(name) < 1000:
            self[name] = numbers
        return numbers


def describe(layout: Layout, files: Collection[int], namer: Namer) -> Page:
    """`files` has the lines with links to attachments. The page must have a line."""
    texts = layout.lines[:MAX_LINES]
    count = len(texts)
    numbers = np.arange(count)
    meta = _meta(layout)
    title = next((node.text.strip() for node in layout.found["title"]), "")
    text, tree = _Text(texts, [title, meta.get("description", "")]), _Tree(layout, count, namer)
    linked = np.fromiter(chain.from_iterable(layout.linked), np.intp)
    anchors = np.bincount(linked[::2], minlength=count)[:count]
    link_share = (np.bincount(linked[::2], linked[1::2], count)[:count] + 0.01) / (
        text.lengths + 0.01
    )
    link_share = np.minimum(link_share, 1)
    sizes = text.sizes
    own = sizes - sizes * link_share
    prose = own * np.minimum(own / 150, 1)

    in_title, of_title = text.overlap(0)
    likeness = in_title * of_title
    likeness[[line for line in layout.headlines if line < count]] += 0.35
    headline = int(likeness.argmax())
    headline = headline if likeness[headline] > 0.3 else -1
    is_headline, is_file = numbers == headline, np.zeros(count)
    is_file[[line for line in files if line < count]] = 1
    seen: dict[str, int] = {}
    originals = np.fromiter(map(seen.setdefault, texts, range(count)), np.intp, count)

    amounts = np.array([prose, sizes, own, anchors, is_headline, is_file, text.counts[_STOP]])
    running = np.zeros((len(amounts), count + 1))
    amounts.cumsum(1, out=running[:, 1:])
    whole = running[:, -1:] + 1
    held = running.take(tree.ends, 1) - running.take(tree.firsts, 1)
    spans = tree.ends - tree.firsts
    # Siblings with the same names are the paragraphs of a text, or the entries of a list.
    keys = tree.signatures + np.concatenate([tree.line_parents, tree.box_parents]) * 2**32
    groups = np.sort(keys).searchsorted(keys)
    twins = np.bincount(groups)[groups]
    twin_prose = np.bincount(groups, np.concatenate([prose, held[0]]))[groups] / whole[0]
    twin_size = np.bincount(groups, np.concatenate([sizes, held[1] * (tree.depths > 0)]))[groups]
    twin_mean = twin_size / twins
    twin_size /= twin_size[:count].max() + 1
    direct = np.bincount(tree.line_parents, prose, len(spans))
    so_far, from_headline = running[0, :-1], numbers - headline

    measures = [sizes, own, anchors, np.bincount(originals)[originals], twins[:count], numbers]
    measures += [count - numbers, abs(from_headline), abs(so_far - so_far[max(headline, 0)])]
    measures += [twin_mean[:count], twin_size[:count], np.full(count, whole[0, 0])]
    kin_lines, kin_size = np.bincount(tree.kin)[tree.kin], np.bincount(tree.kin, sizes)[tree.kin]
    measures += [tree.kin_counts[tree.kin], kin_lines, kin_size / kin_lines]
    shares = [link_share, prose / whole[0], so_far / whole[0], numbers / count, twin_prose[:count]]
    shares += [is_file, is_headline, from_headline > 0, originals < numbers, sizes == 0]
    shares += [in_title, of_title, *text.overlap(1)]
    shares += [np.bincount(tree.kin, prose)[tree.kin] / whole[0]]
    shares += [np.full(count, meta.get("og:type") == kind) for kind in ("article", "product")]
    lines = [
        np.log1p(measures),
        np.log1p(text.counts[_COMMA:_DIGIT]),
        shares,
        text.shares,
        text.endings,
    ]

    measures = [
        spans,
        twins[count:],
        tree.depths,
        held[1] / spans,
        held[3] / spans,
        twin_size[count:],
    ]
    shares = [held[2] / (held[1] + 1), direct / (direct.max() + 1), twin_prose[count:]]
    shares += [tree.firsts / count, tree.ends / count, tree.firsts > headline, tree.depths == 0]
    of_parent = held[:2] / (held[:2].take(tree.box_parents, 1) + 1)
    boxes = [np.log1p(measures), np.log1p(held), held / whole, of_parent, shares]

    return Page(
        lines=np.concatenate(lines, dtype=np.float32).T,
        boxes=np.concatenate(boxes, dtype=np.float32).T,
        sizes=sizes.astype(np.float32),
        link_shares=link_share.astype(np.float32),
        twins=groups[:count],
        kin=tree.kin,
        is_headline=is_headline,
        firsts=tree.firsts,
        ends=tree.ends,
        line_parents=tree.line_parents,
        roots=np.zeros(count, np.intp),
        box_parents=tree.box_parents,
        box_ends=tree.firsts.searchsorted(tree.ends),
        neighbours=np.array([np.maximum(numbers - 1, 0), np.minimum(numbers + 1, count - 1)]),
        names=tree.names,
        name_owners=tree.name_owners,
        stems=text.stems,
        stem_lines=text.stem_lines,
    )


def _meta(layout: Layout) -> dict[str, str]:
    return {
        name: node.attr("content") or ""
        for node in reversed(layout.found["meta"])
        if (name := node.attr("name") or node.attr("property") or "") in ("description", "og:type")
    }


class _Text:
    """The characters and words of the lines. A word of Chinese is any two characters."""

    def __init__(self, lines: list[str], summaries: list[str]) -> None:
        self._count = count = len(lines)
        samples = [
            line if len(line) <= _SAMPLE else line[: _SAMPLE - 10] + line[-10:]
            for line in (*lines, *summaries)
        ]
        joined = "\n".join(["", *samples, "    "])
        codes = np.frombuffer(joined.encode("utf-32-le", "replace"), "<u2")[::2].astype(np.intp)
        sampled = np.fromiter(map(len, samples), np.intp, len(samples)) + 1
        stops = sampled.cumsum()
        owners = np.arange(len(samples)).repeat(sampled)
        kinds = _KINDS.take(codes)
        cells = kinds[1 : stops[-1] + 1] * len(samples) + owners
        counts = np.bincount(cells, minlength=(_HAN + 1) * len(samples))
        self.counts = counts.reshape(_HAN + 1, -1)[:, :count]
        """How many characters of each kind are in each line's sample."""
        weighed = sampled[:count] + 1.7 * self.counts[_HAN]
        self.shares = self.counts[[_OTHER, _DIGIT, _UPPER, _BAR]] / weighed
        self.endings = _ENDINGS.take(kinds.take(stops[:count] - 1), 1)
        self.lengths = np.fromiter(map(len, lines), float, count)
        self.sizes = self.lengths * weighed / sampled[:count]

        is_letter, is_han = kinds >= _DIGIT, kinds == _HAN
        goes_on = is_letter & ~is_han
        joins = goes_on[1:] & goes_on[:-1]
        starts, ends = (is_letter[1:] > joins).nonzero()[0], (is_letter[:-1] > joins).nonzero()[0]
        lengths = np.minimum(ends - starts, 4) + is_han[1:].take(starts)
        # Each item of this view is the four letters from one place on.
        fours = np.ndarray(len(codes) - 4, "<u8", _LETTERS.take(codes).data, offset=2, strides=(2,))
        stems = ((fours[starts] & _FIRST_LETTERS.take(lengths)) * _SCATTER >> 48).astype(np.intp)
        stem_lines = owners.take(starts)
        body, title = stem_lines.searchsorted([count, count + 1]).tolist()
        self.stems, self.stem_lines = stems[:body], stem_lines[:body]
        self._summaries = stems[body:title], stems[title:]
        self._words = np.bincount(self.stem_lines, minlength=count) + 0.5

    def overlap(self, summary: int) -> tuple[Floats, Floats]:
        """The share of each line's words that are in a summary, and of the summary's in it."""
        known = np.zeros(STEMS, bool)
        known[self._summaries[summary]] = True
        shared = np.bincount(self.stem_lines[known.take(self.stems)], minlength=self._count)
        return shared / self._words, np.minimum(shared / (len(self._summaries[summary]) + 0.5), 1)


class _Tree:
    """The boxes, outer ones first.

    Elements that hold the same lines are one box, and those that hold a single line belong to it.
    """

    def __init__(self, layout: Layout, count: int, namer: Namer) -> None:
        parts, (names, classes) = layout.parts, names_of(layout, namer)
        if len(layout.lines) > count:
            parts = [(min(first, count - 1), min(end, count), node) for first, end, node in parts]
        stretches = {(first, -end) for first, end, _ in parts if end - first > 1}
        boxes = {stretch: box for box, stretch in enumerate(sorted({(0, -count), *stretches}))}
        owners = [
            first if end - first < 2 else count + boxes[first, -end] for first, end, _ in parts
        ]
        size = count + len(boxes)
        outermost = dict(zip(owners, names, strict=False))
        self.signatures = np.zeros(size, np.intp)
        self.signatures[[*outermost]] = [crc32(name[:4]) for name in outermost.values()]
        innermost = dict(compress(zip(owners[::-1], classes[::-1], strict=True), classes[::-1]))
        numbers: dict[str | None, int] = {}
        kin = np.full(size, count)
        kin[[*innermost]] = [*map(numbers.setdefault, innermost.values(), innermost)]
        self.kin_counts = np.bincount(kin[[*innermost]], minlength=size)
        """By the number of a class, how many lines and boxes have it."""
        owners += [line if line < count else count - 1 for line, _ in layout.marks]
        pairs = np.array(owners, np.intp).repeat([len(name) >> 1 for name in names]) << 16
        pairs = np.sort(pairs | np.frombuffer(b"".join(names), np.uint16))
        # Ten wrappers say no more than one.
        pairs = np.concatenate([pairs[:1], pairs[1:][pairs[1:] > pairs[:-1]]])
        self.names, self.name_owners = pairs & 0xFFFF, pairs >> 16

        line_parents, rows = [0] * count, [(0, count, 0, 0, int(kin[count]))]
        for (first, end), box in islice(boxes.items(), 1, None):
            *_, depth, inherited = rows[parent := line_parents[first]]
            name = innermost.get(count + box)
            rows.append((first, -end, parent, depth + 1, numbers[name] if name else inherited))
            line_parents[first:-end] = [box] * (-end - first)
        self.line_parents = np.array(line_parents)
        self.firsts, self.ends, self.box_parents, self.depths, box_kin = np.array(rows).T.copy()
        self.kin = np.where(kin[:count] == count, box_kin.take(self.line_parents), kin[:count])
