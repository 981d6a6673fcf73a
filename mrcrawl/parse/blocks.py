"""The paragraphs and tables that a document's reader finds, as text and as Markdown.

Within their strings, a few of Unicode's noncharacters mark what is raised, lowered or a link.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import Final, NamedTuple

from mrcrawl.parse.markdown import escaped, paragraphs
from mrcrawl.parse.raised import lowered, raised

RAISED: Final = "\ufdd0"
LOWERED: Final = "\ufdd1"
BULLET: Final = "•"
_LEVEL: Final = "\ufdd2"
_SHIFTED: Final = re.compile(
    "([\ufdd0\ufdd1])([^\ufdd0-\ufdd2]*+(?:\ufdd2\\1[^\ufdd0-\ufdd2]*+)*+)"
)
_LINKED: Final = re.compile("\ufdd3([^\ufdd3\ufdd4\n]*)\ufdd4(https?://[^\\s\ufdd3-\ufdd5]+)\ufdd5")
_MARKS: Final = re.compile("\ufdd4[^\ufdd4\ufdd5]*\ufdd5|[\ufdd0-\ufdd5]")
_ORDERED: Final = re.compile(r"\d{1,9}\.")
_SENTENCE_END: Final = re.compile(r"[.!?:;。！？：；]\W?$")
_BULLET: Final = re.compile(r"^[•·●○■▪◆➢][ \t]+(?=[^\t]+$)")
_HANGING_NUMBER: Final = re.compile(r"^([(（]?\w{1,3}[.、)）])\t(?=[^\t]+$)")
_ITEM_START: Final = re.compile(
    r"[•·●■◆*–-] |[(（]?(?:\d+|[一二三四五六七八九十]+)[.、)）]|第\w{1,4}[章节条]"
)


class Paragraph(NamedTuple):
    text: str
    heading: int = 0
    label: str = ""
    """Its number in a list or outline, or BULLET."""
    depth: int = 0
    """In its list, from 0."""


class Table(NamedTuple):
    rows: Sequence[Sequence[str]]
    """A merged cell stands at its first place, and leaves the others empty."""


class Printed(NamedTuple):
    """A page whose lines end where they were wrapped, with a tab at each wide gap."""

    text: str


class Included(NamedTuple):
    """Another file, already read."""

    text: str
    markdown: str


Block = Paragraph | Table | Printed | Included


def shifted(text: str, way: str) -> str:
    """Mark text as RAISED or LOWERED. An empty way leaves it level."""
    return f"{way}{text}{_LEVEL}" if way and text else text


def linked(anchor: str, target: str) -> str:
    if not (core := _MARKS.sub("", _resolved(anchor)).strip()) or "\n" in core:
        return anchor
    before, after = anchor[: -len(anchor.lstrip())], anchor[len(anchor.rstrip()) :]
    return f"{before}\ufdd3{core}\ufdd4{target}\ufdd5{after}"


def plain(text: str) -> str:
    """Without its marks."""
    text = _resolved(text)
    return _MARKS.sub("", text) if "\ufdd3" in text else text


def lines_of(text: str) -> str:
    """Without empty lines, and without space at the ends of the others."""
    if "\n" not in text:
        return text.strip()
    return "\n".join(line.strip(" ") for line in map(str.rstrip, text.split("\n")) if line)


def flattened(blocks: Iterable[Block]) -> str:
    """Blocks as the content of a cell or text box."""
    texts = (
        _labelled(block) if isinstance(block, Paragraph) else text_of(block) for block in blocks
    )
    return "\n".join(filter(None, texts))


def text_of(block: Block) -> str:
    if isinstance(block, Table):
        return "\n".join(table_row(map(plain, row)) for row in _aligned(block))
    if isinstance(block, Paragraph):  # A number with no text counts only in a cell.
        return plain(_labelled(block)).strip() if block.text.strip() else ""
    return block.text.strip()


def table_row(cells: Iterable[str]) -> str:
    """A row as one line, a tab between cells. A cell that holds a page's layout keeps its lines."""
    texts = [cell.strip() for cell in cells]
    alone = len(texts) - texts.count("") == 1
    return "\t".join(
        text if "\n" in text and (alone or _is_prose(text)) else " ".join(text.split())
        for text in texts
    ).rstrip("\t")


def markdown_of(blocks: Iterable[Block]) -> str:
    pieces: list[str] = []
    items: list[tuple[int, int]] = []  # Each open list item's depth, and where its content starts.
    for block in blocks:
        if isinstance(block, Paragraph) and block.label and not block.heading:
            gap = "\n" if items else "\n\n"
            items = [item for item in items if item[0] < block.depth]
            own = _ORDERED.fullmatch(block.label)
            indent = items[-1][1] if items else 0
            if own and indent and block.label != "1.":
                gap = "\n\n"  # Only a list that starts at 1 may interrupt a paragraph.
            marker, text = (block.label, block.text) if own else ("-", _labelled(block))
            items.append((block.depth, indent + len(marker) + 1))
            pieces += gap, f"{' ' * indent}{marker} {_inline(text, '<br>')}"
        else:
            items.clear()
            for piece in filter(None, _markdown(block)):
                pieces += "\n\n", piece
    return "".join(pieces[1:])


def _labelled(paragraph: Paragraph) -> str:
    text = lines_of(paragraph.text)
    return f"{paragraph.label} {text}".rstrip() if paragraph.label not in ("", BULLET) else text


def _resolved(text: str) -> str:
    """Spell out what is raised or lowered, taking neighbouring runs as one."""
    if _LEVEL not in text and RAISED not in text and LOWERED not in text:
        return text

    def spell(match: re.Match[str]) -> str:
        before = text[max(match.start() - 2, 0) : match.start()]
        content = match[2].replace(_LEVEL + match[1], "")
        return (raised if match[1] == RAISED else lowered)(content, before)

    return _SHIFTED.sub(spell, text).replace(_LEVEL, "")


def _is_prose(cell: str) -> bool:
    return "\t" in cell or (len(cell) > 120 and cell.count("\n") > 2)


def _aligned(table: Table) -> list[Sequence[str]]:
    """The rows that have text, each value in its column. A lone cell in no column stands free."""
    places = [
        [n for n, cell in enumerate(row) if cell and not cell.isspace()] for row in table.rows
    ]
    columns = {n for filled in places if len(filled) > 1 for n in filled}
    first = min(columns, default=0)
    return [
        row[first if filled[0] in columns else filled[0] : filled[-1] + 1]
        for row, filled in zip(table.rows, places, strict=True)
        if filled
    ]


def _markdown(block: Block) -> Iterator[str]:
    if isinstance(block, Included):
        yield re.sub(r"(?m)^(?=#{1,5} )", "#", block.markdown)
    elif isinstance(block, Table):
        yield from _table(_aligned(block))
    elif isinstance(block, Printed):
        yield from _printed(block.text)
    elif block.heading:
        yield f"{'#' * min(block.heading, 6)} {_inline(_labelled(block), ' ')}"
    else:
        yield _inline(block.text, "\n\n")


def _inline(text: str, line_break: str) -> str:
    lines = []
    for line in filter(None, map(str.strip, _resolved(text).splitlines())):
        pieces = _LINKED.split(line)
        pieces[::3] = [escaped(_MARKS.sub("", piece)) for piece in pieces[::3]]
        for n in range(1, len(pieces), 3):
            pieces[n - 1] = re.sub("!$", r"\\!", pieces[n - 1])  # Or the link would be a picture.
            target = re.sub(r"[()<>|\\]", lambda sign: f"%{ord(sign[0]):02X}", pieces[n + 1])
            pieces[n : n + 2] = f"[{escaped(pieces[n])}]", f"({target})"
        lines.append("".join(pieces))
    return line_break.join(lines)


def _table(rows: list[Sequence[str]]) -> Iterator[str]:
    """Lone cells above and below the columns are a caption and notes."""
    wide = [n for n, row in enumerate(rows) if len(row) > 1]
    start, end = (wide[0], wide[-1] + 1) if wide else (0, 0)
    yield from (_inline(row[0], "\n\n") for row in rows[:start])
    if wide:
        width = max(map(len, rows))
        lines = [[_inline(cell, "<br>") for cell in row] for row in rows[start:end]]
        lines[:1] = lines[0] + [""] * (width - len(lines[0])), ["---"] * width
        yield "\n".join(f"| {' | '.join(line)} |" for line in lines)
    yield from (_inline(row[0], "\n\n") for row in rows[end:])


def _printed(text: str) -> Iterator[str]:
    """A full line that ends no sentence goes on in the next. Like rows of cells are a table."""
    lines = [
        _HANGING_NUMBER.sub(r"\1 ", _BULLET.sub(f"{BULLET} ", line))
        for line in map(str.strip, text.splitlines())
        if line
    ]
    widths = sorted(_width(line) for line in lines if "\t" not in line)
    full = max(0.8 * widths[len(widths) * 9 // 10], 30) if widths else 0
    for tabs, group in groupby(lines, lambda line: line.count("\t")):
        run = list(group)
        if tabs and len(run) > 1:
            yield from _table([line.split("\t") for line in run])
            continue
        pieces = [run[0]]
        for last, line in pairwise(run):
            if _width(last) < full or _SENTENCE_END.search(last) or _ITEM_START.match(line):
                pieces.append("\n")
            elif _width(last[-1] + line[0]) == 2:
                pieces.append(" ")
            pieces.append(line)
        yield re.sub(f"(?m)^{BULLET} ", "- ", paragraphs("".join(pieces)))


def _width(line: str) -> int:
    return len(line) + sum(unicodedata.east_asian_width(sign) in "WF" for sign in line)
