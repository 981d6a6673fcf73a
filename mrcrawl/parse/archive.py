"""Files that hold other files: zip archives, MHTML, and OFD."""

import re
import zipfile
import zlib
from itertools import groupby
from typing import Final
from urllib.parse import quote

from mrcrawl.parse.document import Body
from mrcrawl.parse.draft import Draft, ParseError
from mrcrawl.parse.filenames import decode_name
from mrcrawl.parse.formats import read_into
from mrcrawl.parse.unpack import (
    MAX_UNZIP_BYTES,
    check_member,
    open_package,
    open_zip,
    read_member,
)
from mrcrawl.urls.links import LinkKind

MAX_MEMBERS: Final = 2000
MAX_MEMBER_BYTES: Final = 100 * 2**20
MAX_DEPTH: Final = 3

_UTF8_NAMES: Final = 0x800
_LITTER: Final = re.compile(r"(?:^|/)(?:__MACOSX/|\.DS_Store$|Thumbs\.db$|~\$)")
_NO_TEXT: Final = re.compile(r"\.(?:jpe?g|png|gif|bmp|tiff?|dwg|exe|dll|mp[34]|rar|7z)$", re.I)
_INSIDE: Final = "http://archive.invalid/"
"""The address of members, so that links from one to another can be told and left out."""


def read_zip(body: Body, draft: Draft) -> None:
    """Each member's name on a line, then its text. A bad member costs only itself."""
    archive = open_zip(body.data, draft)
    members = [m for m in archive.infolist() if not m.is_dir() and not _LITTER.search(m.filename)]
    if len(members) > MAX_MEMBERS:
        draft.report(f"only the first {MAX_MEMBERS:,} of {len(members):,} members were read")
    room = MAX_UNZIP_BYTES
    for member in members[:MAX_MEMBERS]:
        name = _member_name(member)
        draft.write(name)
        if _NO_TEXT.search(name):
            continue
        if (room := room - member.file_size) < 0:
            raise ParseError(f"unpacks to more than the limit of {MAX_UNZIP_BYTES >> 20} MiB")
        try:
            check_member(member)
            if member.file_size > MAX_MEMBER_BYTES:
                raise ParseError(f"larger than the limit of {MAX_MEMBER_BYTES >> 20} MiB")
            inner = Body(_INSIDE + quote(name), read_member(archive, member))
        except (ParseError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
            draft.report(f"{name}: {error}")
        else:
            draft.write(read_inner(inner, draft, name))
            del inner


def read_mhtml(body: Body, draft: Draft) -> None:
    """A page saved as one MIME file, which sites also serve under a .doc or .xls name."""
    import email

    for part in email.message_from_bytes(body.data.lstrip(b"\xef\xbb\xbf \r\n")).walk():
        if part.get_content_type() == "text/html":
            page = part.get_payload(decode=True)
            assert isinstance(page, bytes)
            draft.write(read_inner(Body(_INSIDE, page, str(part["Content-Type"])), draft, "page"))


def read_ofd(body: Body, draft: Draft) -> None:
    """China's fixed-layout format (GB/T 33190): boxes of text, placed on pages."""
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
        for _, row in groupby(boxes, key=lambda box: round(box[0][1] / 2)):
            line, edge = "", 0.0
            for (left, _, width, height), text in row:
                line += "\t" + text if left - edge > height else text
                edge = left + width
            draft.write(line)


def read_inner(body: Body, outer: Draft, name: str) -> str:
    """The text of a file inside another, which takes over its links and problems."""
    if outer.depth >= MAX_DEPTH:
        outer.report(f"{name}: nested beyond the limit of {MAX_DEPTH} archives")
        return ""
    draft = Draft(body.url, outer.options, outer.depth + 1)
    document = draft.finish(read_into(draft, body))
    for link in document.links:
        if link.kind == LinkKind.LINK and not link.target.startswith(_INSIDE):
            outer.add(link)
    if document.parse_error:
        outer.report(f"{name}: {document.parse_error}")
    return document.text


def _member_name(member: zipfile.ZipInfo) -> str:
    """Windows writes names in the machine's code page, which zipfile takes for cp437."""
    if member.flag_bits & _UTF8_NAMES:
        return member.filename
    try:
        return decode_name(member.filename.encode("cp437"))
    except UnicodeEncodeError:  # Python 3.12 and later prefer a Unicode name in an extra field.
        return member.filename
