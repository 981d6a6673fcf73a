"""Files that hold other files: the members of any archive, MHTML, and OFD."""

import re
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Final, NamedTuple
from urllib.parse import quote

from mrcrawl.parse.blocks import Included, Paragraph, Printed
from mrcrawl.parse.document import Body
from mrcrawl.parse.draft import INSIDE, Draft, ParseError
from mrcrawl.parse.formats import read_into
from mrcrawl.parse.installation import raise_if_own
from mrcrawl.parse.unpack import MAX_UNZIP_BYTES, check_ratio, open_package, read_member
from mrcrawl.records import Gap
from mrcrawl.urls.links import LinkKind

MAX_MEMBERS: Final = 2000
MAX_MEMBER_BYTES: Final = 100 * 2**20
MAX_DEPTH: Final = 3

_LITTER: Final = re.compile(r"(?:^|/)(?:__MACOSX/|\.DS_Store$|Thumbs\.db$|~\$|\._)|\.joboptions$")
_NO_TEXT: Final = re.compile(r"\.(?:gif|dwg|exe|dll|mp[34])$", re.I)


class Member(NamedTuple):
    name: str
    size: int
    packed: int
    """Its size in the archive, or that of the whole archive if it is solid."""
    read: Callable[[], bytes]
    """Gives no more than `size` bytes. It may be called only before the next member is listed."""
    solid: bool = False
    """It has to be unpacked on the way to the next member, even if it is not read."""


def write_members(members: Iterable[Member], draft: Draft) -> None:
    """Each member's name as a heading, then its text. A bad member costs only itself."""
    count, spent = 0, draft.spent
    for member in members:
        name = member.name.removeprefix("./")
        listed = not _LITTER.search(name)
        if (count := count + listed) > MAX_MEMBERS:
            raise ParseError(f"only the first {MAX_MEMBERS:,} members were read")
        if listed:
            draft.add_block(Paragraph(name, heading=1))
        wanted = listed and not _NO_TEXT.search(name) and _fits(member, draft)
        if wanted or member.solid:
            spent.unpacked_bytes += member.size
            if spent.unpacked_bytes > MAX_UNZIP_BYTES:
                raise ParseError(f"unpacks to more than the limit of {MAX_UNZIP_BYTES >> 20} MiB")
        if wanted and (data := _content(member, draft)):
            draft.add_block(
                read_inner(Body(INSIDE + quote(name, errors="replace"), data), draft, name)
            )
            del data


def _fits(member: Member, draft: Draft) -> bool:
    try:
        check_ratio(member.size, member.packed)
        if member.size > MAX_MEMBER_BYTES:
            raise ParseError(f"larger than the limit of {MAX_MEMBER_BYTES >> 20} MiB")
    except ParseError as error:
        draft.report(f"{member.name}: {error}")
        return False
    return True


def _content(member: Member, draft: Draft) -> bytes:
    try:
        return member.read()
    except ParseError as error:
        draft.report(f"{member.name}: {error}")
    except Exception as error:  # Each library has errors of its own.
        raise_if_own(error)
        draft.report(f"{member.name}: cut off, damaged or unreadable ({error})")
    return b""


def read_mhtml(body: Body, draft: Draft) -> None:
    """A page saved as one MIME file, which sites also serve under a .doc or .xls name."""
    import email

    for part in email.message_from_bytes(body.data.lstrip(b"\xef\xbb\xbf \r\n")).walk():
        if part.get_content_type() == "text/html":
            page = part.get_payload(decode=True)
            assert isinstance(page, bytes)
            inner = Body(INSIDE, page, str(part["Content-Type"]))
            draft.add_block(read_inner(inner, draft, "page"))


def read_ofd(body: Body, draft: Draft) -> None:
    """China's fixed-layout format (GB/T 33190): boxes of text, placed on pages."""
    from mrcrawl.parse.ocr.scans import write_pasted_scans
    from mrcrawl.parse.office.markup import parse_xml

    archive = open_package(body.data, draft)
    draft.title = parse_xml(read_member(archive, "OFD.xml")).findtext(".//{*}Title") or ""
    pages = [name for name in archive.namelist() if re.search(r"/Pages/.+\.xml$", name)]
    for name in sorted(pages, key=lambda name: (len(name), name)):
        boxes = [
            ([float(n) for n in box.get("Boundary", "0 0 0 0").split()], codes)
            for box in parse_xml(read_member(archive, name)).iter("{*}TextObject")
            if (codes := "".join(code.text or "" for code in box.iter("{*}TextCode")))
        ]
        lines = []
        for _, row in groupby(boxes, key=lambda box: round(box[0][1] / 2)):
            line, edge = "", 0.0
            for (left, _, width, height), text in row:
                line += "\t" + text if left - edge > height else text
                edge = left + width
            lines.append(line.strip())
        draft.add_block(Printed("\n".join(lines)))
    write_pasted_scans(archive, "/Res", draft)


def read_inner(body: Body, outer: Draft, name: str) -> Included:
    """Read a file inside another, which takes over its links, problems and marks."""
    if outer.depth >= MAX_DEPTH:
        outer.report(f"{name}: nested beyond the limit of {MAX_DEPTH} archives")
        return Included("", "")
    draft = Draft(body.url, outer.options, outer.depth + 1, outer.spent)
    document = draft.finish(read_into(draft, body))
    for link in document.links:
        if link.kind == LinkKind.LINK and not link.target.startswith(INSIDE):
            outer.add(link)
    if document.parse_error:
        outer.report(f"{name}: {document.parse_error}")
    outer.scanned |= document.scanned
    outer.ocr |= document.ocr
    if document.gap == Gap.SCAN:
        outer.gap = document.gap
    return Included(document.text, document.markdown or "")
