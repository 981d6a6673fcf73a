"""Opens compressed data and zip files within limits on what it may expand to."""

import bz2
import gzip
import io
import lzma
import struct
import zipfile
import zlib
from contextlib import suppress
from typing import Final

from mrcrawl.parse.detect import TAR
from mrcrawl.parse.draft import Draft, EncryptedError, ParseError
from mrcrawl.parse.filenames import decode_name

MAX_GUNZIP_BYTES: Final = 64 * 2**20
"""The Sitemaps protocol allows 50 MiB."""
MAX_UNZIP_BYTES: Final = 512 * 2**20
MAX_RATIO: Final = 300
"""Real documents shrink by less than 100 to 1; deflate can reach about 1,030."""
_RATIO_FLOOR_BYTES: Final = 8 * 2**20

_OPENDOCUMENT: Final = {b"text": "odt", b"spreadsheet": "ods", b"presentation": "odp"}
_OFFICE_FOLDERS: Final = {"word": "docx", "xl": "xlsx", "ppt": "pptx"}


def decompressed(data: bytes) -> io.BufferedIOBase | None:
    """A stream of the content of gzip, bzip2 or xz data."""
    if data.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=io.BytesIO(data))
    if data.startswith(b"BZh"):
        return bz2.BZ2File(io.BytesIO(data))
    return lzma.LZMAFile(io.BytesIO(data)) if data.startswith(b"\xfd7zXZ") else None


def unwrapped(data: bytes, draft: Draft) -> bytes | None:
    """As much as can be decompressed; the draft is told what is missing. None for a tar archive."""
    unpacked, stream = io.BytesIO(), decompressed(data)
    assert stream
    kind = {b"B": "bzip2", b"\xfd": "xz"}.get(data[:1], "gzip")
    try:
        while chunk := stream.read1(2**16):
            if unpacked.tell() >= MAX_GUNZIP_BYTES:
                draft.report(f"{kind} data cut at the limit of {MAX_GUNZIP_BYTES >> 20} MiB")
                break
            starting = unpacked.tell() < 512
            unpacked.write(chunk)
            if starting and TAR.match(unpacked.getvalue()):
                return None
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        if "Not a gzipped file" not in str(error):  # Stray bytes after the end do no harm.
            draft.report(f"damaged {kind} data ({error})")
    return unpacked.getvalue()


def zip_format(data: bytes) -> str:
    try:
        names = zipfile.ZipFile(io.BytesIO(data)).namelist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        names = [name for name, _, _ in _local_entries(data)]
    if names[:1] == ["mimetype"] or "content.xml" in names:
        start = data.find(b"application/vnd.oasis.opendocument.") + 35
        for kind, format in _OPENDOCUMENT.items():
            if data.startswith(kind, start):
                return format
        if "content.xml" in names and "META-INF/manifest.xml" in names:
            return "odt"
    if "[Content_Types].xml" in names or "_rels/.rels" in names or "word/document.xml" in names:
        for name in names:
            if found := _OFFICE_FOLDERS.get(name.replace("\\", "/").partition("/")[0].lower()):
                return found
    return "ofd" if "OFD.xml" in names else "zip"


def open_zip(data: bytes, draft: Draft) -> zipfile.ZipFile:
    """The archive; or, if its directory is lost with its end, the members that came through."""
    with suppress(zipfile.BadZipFile):
        archive = zipfile.ZipFile(io.BytesIO(data))
        # A cut-off archive may end with the directory of another that it stores.
        if min((m.header_offset for m in archive.infolist()), default=0) == 0:
            return archive
    draft.report("the zip directory is missing: the file is cut off or damaged")
    buffer = io.BytesIO()
    room = MAX_GUNZIP_BYTES
    with zipfile.ZipFile(buffer, "w") as rebuilt:
        for name, method, packed in _local_entries(data):
            with suppress(zlib.error):
                content = zlib.decompressobj(-15).decompress(packed, room) if method else packed
                rebuilt.writestr(name, content)
                if (room := room - len(content)) <= 0:
                    break
    return zipfile.ZipFile(buffer)


def open_package(data: bytes, draft: Draft) -> zipfile.ZipFile:
    """A zip that is one document, and so is refused as a whole."""
    archive = open_zip(data, draft)
    for member in archive.infolist():
        if member.flag_bits & 1:
            raise EncryptedError
        if not member.filename.lower().endswith((".bmp", ".emf", ".wmf", ".tif", ".tiff")):
            check_ratio(member.file_size, member.compress_size)
    if sum(member.file_size for member in archive.infolist()) > MAX_UNZIP_BYTES:
        raise ParseError(f"unpacks to more than the limit of {MAX_UNZIP_BYTES >> 20} MiB")
    return archive


def check_ratio(size: int, packed: int) -> None:
    if size > max(_RATIO_FLOOR_BYTES, packed * MAX_RATIO):
        raise ParseError(
            f"unpacks from {packed:,} to {size:,} bytes, beyond the limit of {MAX_RATIO} to 1"
        )


def read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo | str) -> bytes:
    """No more than the member's stated size is unpacked, even if that size is a lie."""
    info = archive.getinfo(member) if isinstance(member, str) else member
    if info.flag_bits & 1:
        raise EncryptedError
    with archive.open(info) as stream:
        return stream.read(info.file_size + 1)


def _local_entries(data: bytes) -> list[tuple[str, int, memoryview]]:
    """Each member's name, method and packed bytes, going by the headers between members."""
    entries: list[tuple[str, int, memoryview]] = []
    place = 0
    while 0 <= place <= len(data) - 30 and len(entries) < 10_000:
        method, size, name_size, extra_size = struct.unpack_from("<8xH8xI4xHH", data, place)
        start = place + 30 + name_size + extra_size
        name = decode_name(data[place + 30 : place + 30 + name_size])
        place = data.find(b"PK\x03\x04", start + size)
        end = start + size if size else place if place > 0 else len(data)
        if name:
            entries.append((name, method, memoryview(data)[start:end]))
    return entries
