"""The OLE compound file that holds .doc, .ppt and .xls, and any Office file with a password."""

import io
import struct
from contextlib import suppress
from typing import Any, Final

import olefile

from mrcrawl.parse.document import Body
from mrcrawl.parse.draft import Draft, EncryptedError, ParseError
from mrcrawl.parse.office.windows import codec_of

_FORMAT_OF_STREAM: Final = {
    "EncryptedPackage": "ooxml",
    "WordDocument": "doc",
    "PowerPoint Document": "ppt",
    "Workbook": "xls",
    "Book": "xls",
}
_FORMAT_OF_START: Final = {b"\xec\xa5": "doc", b"\x09\x08": "xls"}


def ole_format(body: Body) -> str:
    try:
        container = open_container(body)
    except ParseError:
        # The directory is often last, and so is lost when a file is cut off.
        if body.data[512:514] in _FORMAT_OF_START:
            return _FORMAT_OF_START[body.data[512:514]]
        raise
    return next((f for name, f in _FORMAT_OF_STREAM.items() if container.exists(name)), "binary")


def read_encrypted_package(body: Body, draft: Draft) -> None:
    """Whether it is a docx, xlsx or pptx file cannot be told without the password."""
    raise EncryptedError


def open_container(body: Body) -> Any:
    header = body.data[:512].ljust(512, b"\0")
    sectors = len(body.data) // 512
    # olefile believes these counts, and would follow a looped chain that many times.
    counts = (int.from_bytes(header[place : place + 4], "little") for place in (44, 64, 72))
    if header[30:34] not in (b"\x09\0\x06\0", b"\x0c\0\x06\0") or max(counts) > sectors:
        raise ParseError("the Office file is cut off or damaged (impossible header)")
    try:
        container = olefile.OleFileIO(io.BytesIO(body.data))
    except (OSError, ValueError, IndexError) as error:
        raise ParseError(f"the Office file is cut off or damaged ({error})") from None
    for entry in filter(None, container.direntries):
        entry.size = min(entry.size, len(body.data))
    return container


def read_stream(container: Any, name: str, draft: Draft) -> bytes:
    data: bytes = container.openstream(name).read()
    if len(data) < container.get_size(name):
        draft.report(f"the {name} stream ends early: the file is cut off or damaged")
    return data


def read_summary(container: Any, draft: Draft) -> int | None:
    """Give the draft the file's title, subject and author. Returns the code page."""

    def text(key: int) -> str:
        if key not in places:
            return ""
        value = section[places[key] :]
        size = int.from_bytes(value[4:8], "little")
        codec, size = ("utf-16-le", 2 * size) if value[0] == 31 else (codec_of(page), size)
        return str(value[8 : 8 + size].decode(codec, "ignore").partition("\0")[0])

    page = None
    with suppress(Exception):  # They are optional, and often malformed.
        stream = container.openstream("\x05SummaryInformation").read()
        section = stream[int.from_bytes(stream[44:48], "little") :]
        places = dict(struct.iter_unpack("<II", section[8 : 8 + 8 * min(section[4], 64)]))
        page = int.from_bytes(section[places[1] + 4 : places[1] + 6], "little")
        draft.title = text(2)
        draft.description, draft.author = text(3), text(4)
    return page
