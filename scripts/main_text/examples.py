"""Turns pages with known main text into examples: lines, their labels and what each counts for."""

import random
import re
import zlib
from collections import Counter, defaultdict
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import numpy as np
from made_up import Maker
from publicsuffixlist import PublicSuffixList
from turbohtml import Text

from mrcrawl.parse.html.features import MAX_LINES, Page, describe
from mrcrawl.parse.html.layout import Layout
from mrcrawl.parse.html.names import Vocabulary
from mrcrawl.parse.html.tree import tree_of
from mrcrawl.parse.html.walk import lay_out
from mrcrawl.urls.links import looks_like_file, names_file

TOKEN = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")
SUFFIXES = PublicSuffixList()


class Example(NamedTuple):
    site: str
    page: Page
    labels: np.ndarray
    weights: np.ndarray
    """What each line counts for in the cross entropy."""
    tokens: np.ndarray
    """Each line's words, or zeros if the labels are too few for an F1."""
    is_real: bool


def site_of(row: dict[str, Any]) -> str:
    url = re.sub(r"^\w+::", "", row.get("url") or row["id"])
    host = urlsplit(url).hostname or url.removesuffix(".html")
    return (SUFFIXES.privatesuffix(host) if "//" in url else None) or ".".join(
        host.removeprefix("www.").split(".")[:2]
    )


def fold_of(site: str, folds: int) -> int:
    return zlib.crc32(site.encode()) % folds


def layout_of(html: str) -> Layout:
    return lay_out(tree_of(html.encode(errors="replace").decode().removeprefix("\ufeff")).root)


def matched(lines: list[str], truth: str) -> tuple[np.ndarray, np.ndarray]:
    """The share of each line's words that the truth has amid the same others, and their number."""
    tokens = [TOKEN.findall(line.lower()) for line in lines]
    ours, theirs = [token for line in tokens for token in line], TOKEN.findall(truth.lower())
    covered = np.zeros(len(ours) + 10)
    for size in {min(3, len(theirs) or 1), 9}:
        grams = [*zip(*(ours[n:] for n in range(size)), strict=False)]
        have, wanted = (
            Counter(grams),
            Counter(zip(*(theirs[n:] for n in range(size)), strict=False)),
        )
        shares = np.array([min(wanted.get(gram, 0) / have[gram], 1) for gram in grams])
        for n in range(size):
            np.maximum(covered[n : n + len(grams)], shares, out=covered[n : n + len(grams)])
    counts = np.array([*map(len, tokens)])
    sums = np.bincount(np.arange(len(lines)).repeat(counts), covered[: len(ours)], len(lines))
    labels = sums / np.maximum(counts, 1)
    # The truth may have a short line amid other neighbours than the page has.
    whole, seen = (
        {tuple(TOKEN.findall(line)) for line in truth.lower().split("\n")},
        Counter(map(tuple, tokens)),
    )
    labels[[seen[line] == 1 and line in whole for line in map(tuple, tokens)]] = 1
    copies = defaultdict(list)
    for number, line in enumerate(lines):
        copies[line].append(number)
    for same in copies.values():  # Of copies that the truth has once, it is the first that counts.
        if len(same) > 1 and labels[same].max() < 0.8 < labels[same].sum():
            labels[same] = np.arange(len(same)) < round(labels[same].sum())
    worded = counts.nonzero()[0]
    if len(worded):  # A line without words is main text between two that are.
        following = np.minimum(worded.searchsorted(np.arange(len(lines))), len(worded) - 1)
        between = np.minimum(
            labels[worded[following]], labels[worded[np.maximum(following - 1, 0)]]
        )
        labels = np.where(counts > 0, labels, between)
    return labels, counts


def placed(lines: list[str], own: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Labels for a made-up page, which has its `own` lines in a stretch, and each line's words."""
    starts = range(max(len(lines) - len(own), 0) + 1)
    start = max(starts, key=lambda n: sum(map(str.__eq__, lines[n : n + len(own)], own)))
    labels = np.zeros(len(lines))
    labels[start : start + len(own)] = 1
    return labels, np.array([len(TOKEN.findall(line)) for line in lines])


def completed(row: dict[str, Any], draft: str) -> dict[str, Any]:
    """Where only passages are known, another extractor's text is the truth if it fits them all."""
    text = " ".join(draft.split())
    has, lacks = ([" ".join(p.split()) in text for p in row[key]] for key in ("has", "lacks"))
    return row | {"text": draft} if all(has) and not any(lacks) else row


def files_of(layout: Layout) -> set[int]:
    anchors = zip(layout.anchors, layout.anchor_texts, layout.anchor_lines, strict=True)
    return {
        line
        for node, text, line in anchors
        if looks_like_file(node.attr("href") or "", "") or names_file(text)
    }


def example(site: str, layout: Layout, row: dict[str, Any], vocabulary: Vocabulary) -> Example:
    page, lines = describe(layout, files_of(layout), vocabulary), layout.lines[:MAX_LINES]
    if "lines" in row:
        labels, tokens = placed(lines, row["lines"])
        weights = (tokens + 4.0) ** 0.5
        weights /= 0.5 * weights @ labels + 0.5 * weights.sum()
    elif "text" in row:
        labels, tokens = matched(lines, row["text"])
        weights = (tokens + 1.0) ** 0.7
        weights /= weights @ labels + 0.15 * weights.sum()
        if labels @ tokens < 0.5 * len(TOKEN.findall(row["text"])) + 3:
            weights, tokens = weights * 0, tokens * 0  # The truth is not what the markup holds.
    else:
        labels, weights, tokens = np.zeros((3, len(lines)))
    if "has" in row:
        known, sure = marked(lines, row)
        labels, weights = np.where(sure > 0, known, labels), 0.6 * weights + sure
    return Example(site, page, labels, weights, tokens, "id" in row)


def marked(lines: list[str], row: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """Labels from a few passages that the main text has, and a few that it lacks."""
    labels, weights = np.zeros(len(lines)), np.zeros(len(lines))
    for label, passages in enumerate([row["lacks"], row["has"]]):
        for passage in (" ".join(passage.split()) for passage in passages):
            found = [number for number, line in enumerate(lines) if passage in line]
            if label and len(found) > 1:
                continue
            labels[found], weights[found] = label, 0.1 / max(len(found), 1) ** 0.5
    return labels, weights


def made_up(
    layout: Layout, row: dict[str, Any], chance: random.Random
) -> list[tuple[Layout, list[str]]]:
    """Plain pages in a real page's words, and perhaps its template around other content."""
    paragraphs = [line for line in row.get("text", "").split("\n") if len(line) > 40] or row.get(
        "has", []
    )
    pages = [Maker(chance, paragraphs).page() for _ in range(4)]
    if "text" in row and chance.random() < 0.45 and len(layout.lines) < 500:
        labels, tokens = matched(layout.lines, row["text"])
        own = labels * tokens
        for first, end, node in layout.parts:
            if own[first:end].sum() > 0.97 * own.sum() > 0.8 * tokens[
                first:end
            ].sum() and node.tag in ("div", "article", "main", "td", "section"):
                maker = Maker(chance, paragraphs)
                content, after, _ = maker.content()
                before = layout.root.html, node.inner_html
                html = before[0].replace(before[1], content + after, 1)
                if not any(line < first or line >= end for line in layout.headlines):
                    html = f"<title>{maker.title}</title>{html}"
                pages.append((html, content))
                break
    return [(layout_of(html), layout_of(own).lines) for html, own in pages]


def in_chinese(row: dict[str, Any]) -> tuple[Layout, str]:
    """A real page with made-up Chinese for its words, since few of the real ones are Chinese."""

    def characters(match: re.Match[str]) -> str:
        code = zlib.crc32(match[0].strip().lower().encode())
        return "".join(
            chr(0x4E00 + (code >> 8 * n) % 20_000) for n in range(1 + (len(match[0]) > 5))
        )

    def rewritten(text: str) -> str:
        return re.sub(r"[^\W\d]+ ?", characters, text).replace(". ", "。").replace(", ", "，")

    root = layout_of(row["html"]).root
    for node in root.descendants:
        if isinstance(node, Text) and node.parent.tag not in ("script", "style"):
            node.data = rewritten(node.data)
    return lay_out(root), rewritten(row["text"])
