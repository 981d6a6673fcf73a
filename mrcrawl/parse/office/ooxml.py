"""Word and PowerPoint files since 2007: zip packages of XML parts."""

import io
import re
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, Final

from mrcrawl.parse.archive import read_inner
from mrcrawl.parse.blocks import Included
from mrcrawl.parse.document import Body
from mrcrawl.parse.draft import Draft
from mrcrawl.parse.installation import raise_if_own
from mrcrawl.parse.ocr.scans import write_pasted_scans
from mrcrawl.parse.office.elements import attribute
from mrcrawl.parse.office.markup import OfficeText, parse_part, parse_xml
from mrcrawl.parse.office.word_styles import WordStyles
from mrcrawl.parse.unpack import open_package, read_member

# The parts that hold text, in reading order. Masters and layouts hold only prompts.
_WORD_PARTS: Final = (
    r"word/document\d*",
    r"word/(?:foot|end)notes\d*",
    r"word/diagrams/data\d*",
    r"word/charts/chart\d*",
    r"word/header\d*",
    r"word/footer\d*",
    r"word/comments\d*",
)
_SLIDE_PARTS: Final = (
    r"ppt/slides/[^/]+",
    r"ppt/diagrams/data\d*",
    r"ppt/charts/chart\d*",
    r"ppt/notesSlides/[^/]+",
)
_SLIDE_EXTRAS: Final = ("diagramData", "chart", "notesSlide")


def read_docx(body: Body, draft: Draft) -> None:
    _read(body, draft, _word_parts, _WORD_PARTS)


def read_pptx(body: Body, draft: Draft) -> None:
    _read(body, draft, _slide_parts, _SLIDE_PARTS)


def read_properties(archive: zipfile.ZipFile, draft: Draft) -> None:
    with suppress(KeyError, SyntaxError):
        find = parse_xml(read_member(archive, "docProps/core.xml")).findtext
        draft.title, draft.author = find("{*}title") or "", find("{*}creator") or ""
        draft.description = find("{*}subject") or ""


def write_members(archive: zipfile.ZipFile, patterns: Iterable[str], reader: OfficeText) -> None:
    """Read the parts with these names, without the help of the package's own index."""
    for name in _in_order(archive.namelist(), patterns):
        reader.write(parse_part(archive, name, reader.draft), member_links(archive, name))


def member_links(archive: zipfile.ZipFile, name: str) -> dict[str, str]:
    """A part's links by relationship id."""
    folder, _, file = name.rpartition("/")
    try:
        relations = parse_xml(read_member(archive, f"{folder}/_rels/{file}.rels"))
    except (KeyError, SyntaxError):
        return {}
    return {
        relation.get("Id"): relation.get("Target", "")
        for relation in relations
        if relation.get("Type", "").endswith("/hyperlink")
    }


def _read(
    body: Body, draft: Draft, load: Callable[[io.BytesIO], list[Any]], patterns: Iterable[str]
) -> None:
    archive = open_package(body.data, draft)
    read_properties(archive, draft)
    try:
        parts = [(part, _root(part)) for part in load(io.BytesIO(body.data))]
    except Exception as error:  # One dangling reference stops the libraries, but not Office.
        raise_if_own(error)
        parts = []
    names = _in_order(archive.namelist(), (r"word/styles\d*", r"word/numbering\d*"))
    reader = OfficeText(draft, WordStyles(parse_part(archive, name, draft) for name in names))
    if not parts:
        write_members(archive, patterns, reader)
    for part, root in parts:
        _write_part(part, root, reader)
    write_pasted_scans(archive, "/media/", draft)


def _word_parts(file: io.BytesIO) -> list[Any]:
    from docx.package import Package

    parts = {part.partname[1:]: part for part in Package.open(file).iter_parts()}
    return [parts[name] for name in _in_order(parts, _WORD_PARTS)]


def _slide_parts(file: io.BytesIO) -> list[Any]:
    """The slides in the order shown, each followed by its diagrams, charts and notes."""
    from pptx.package import Package

    presentation = Package.open(file).main_document_part
    parts = []
    for entry in _root(presentation).iterfind("{*}sldIdLst/{*}sldId"):
        key = next(value for name, value in entry.items() if name.endswith("}id"))
        slide = presentation.related_part(key)
        parts.append(slide)
        for relation in slide.rels.values():
            if relation.reltype.endswith(_SLIDE_EXTRAS) and not relation.is_external:
                parts.append(relation.target_part)
    return parts


def _root(part: Any) -> Any:
    loaded = getattr(part, "_element", None)
    return parse_xml(part.blob) if loaded is None else loaded


def _write_part(part: Any, root: Any, reader: OfficeText) -> None:
    def include(key: str) -> Included:
        data = part.rels[key].target_part.blob if key in part.rels else b""
        return read_inner(Body(reader.draft.url, data), reader.draft, "an included part")

    links = {key: r.target_ref for key, r in part.rels.items() if r.reltype.endswith("/hyperlink")}
    for field in list(root.iter("{*}fld")):
        if attribute(field, "type") == "slidenum":
            field.clear()
    reader.write(root, links, include)


def _in_order(names: Iterable[str], patterns: Iterable[str]) -> list[str]:
    numbered = sorted(set(names), key=lambda name: (len(name), name))
    return [
        name
        for pattern in patterns
        for name in numbered
        if re.fullmatch(rf"{pattern}\.xml", name.replace("\\", "/"), re.IGNORECASE)
    ]
