"""Describes a page's lines, and the boxes around them, in the numbers that the model judges.

Whoever changes a number here, in boxes.py, line_text.py or names.py must fit the model again.
"""

from collections.abc import Collection
from itertools import chain
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mrcrawl.parse.html.boxes import Boxes
from mrcrawl.parse.html.layout import Layout
from mrcrawl.parse.html.line_text import Floats, LineText, Numbers
from mrcrawl.parse.html.names import Vocabulary

MAX_LINES: Final = 20_000
"""Only so many of a page's lines are described, which bounds the memory."""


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


def describe(layout: Layout, files: Collection[int], vocabulary: Vocabulary) -> Page:
    """`files` has the lines with links to attachments. The page must have a line."""
    texts = layout.lines[:MAX_LINES]
    count = len(texts)
    numbers = np.arange(count)
    meta = _meta(layout)
    title = next((node.text.strip() for node in layout.found["title"]), "")
    text = LineText(texts, [title, meta.get("description", "")])
    tree = Boxes(layout, count, vocabulary)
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

    amounts = np.array([prose, sizes, own, anchors, is_headline, is_file, text.stops])
    running = np.zeros((len(amounts), count + 1))
    amounts.cumsum(1, out=running[:, 1:])
    whole = running[:, -1:] + 1
    held = running[:, tree.ends] - running[:, tree.firsts]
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
    lines: list[Any] = [
        np.log1p(measures),
        np.log1p(text.signs),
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
    boxes: list[Any] = [np.log1p(measures), np.log1p(held), held / whole, of_parent, shares]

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
