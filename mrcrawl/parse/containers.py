"""Lists the members of zip, RAR, 7z and tar archives. `archive` reads them, within its limits."""

import io
import locale
import stat
import struct
import tarfile
import tempfile
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any, Final

from mrcrawl.parse.archive import MAX_MEMBER_BYTES, MAX_MEMBERS, Member, write_members
from mrcrawl.parse.document import Body
from mrcrawl.parse.draft import Draft, EncryptedError, ParseError
from mrcrawl.parse.filenames import decode_name
from mrcrawl.parse.unpack import MAX_UNZIP_BYTES, decompressed, open_zip, read_member

_UTF8_NAMES: Final = 0x800
_MAX_ENTRIES: Final = 10 * MAX_MEMBERS
"""Folders, links and litter included."""
_IN_VOLUMES: Final = "it is split over the volumes of a multi-volume archive, which are not joined"


def read_zip(body: Body, draft: Draft) -> None:
    if body.data.startswith(b"PK\x07\x08"):
        draft.report("this is the first volume of a multi-volume archive")
    archive = open_zip(body.data.removeprefix(b"PK\x07\x08"), draft)
    members = (
        Member(_zip_name(m), m.file_size, m.compress_size, partial(read_member, archive, m))
        for m in archive.infolist()
        if not m.is_dir()
    )
    write_members(members, draft)


def read_tar(body: Body, draft: Draft) -> None:
    write_members(_tar_members(body.data), draft)


def read_rar(body: Body, draft: Draft) -> None:
    write_members(_rar_members(body.data), draft)


def read_7z(body: Body, draft: Draft) -> None:
    write_members(_7z_members(body.data), draft)


def _zip_name(member: zipfile.ZipInfo) -> str:
    """Windows writes names in the machine's code page, which zipfile takes for cp437."""
    if member.flag_bits & _UTF8_NAMES:
        return member.filename
    try:
        return decode_name(member.filename.encode("cp437"))
    except UnicodeEncodeError:  # Python 3.12 and later prefer a Unicode name in an extra field.
        return member.filename


def _counted(entries: Iterable[Any]) -> Iterator[Any]:
    for count, entry in enumerate(entries):
        if count == _MAX_ENTRIES:
            raise ParseError(f"has more than the limit of {_MAX_ENTRIES:,} files and folders")
        yield entry


def _tar_members(data: bytes) -> Iterator[Member]:
    def read(member: tarfile.TarInfo) -> bytes:
        file = archive.extractfile(member)
        return file.read() if file else b""

    stream = decompressed(data) or io.BytesIO(data)
    try:
        with tarfile.open(fileobj=stream, mode="r:", encoding="utf-8") as archive:
            for member in _counted(archive):
                if member.isfile():
                    name = decode_name(member.name.encode(errors="surrogateescape"))
                    yield Member(name, member.size, len(data), partial(read, member), solid=True)
                if archive.offset > MAX_UNZIP_BYTES + MAX_MEMBER_BYTES:
                    raise ParseError(
                        f"unpacks to more than the limit of {MAX_UNZIP_BYTES >> 20} MiB"
                    )
            # tarfile takes a lost or damaged header for the end, which is a block of zeros.
            stream.seek(archive.offset)
            if stream.read(512) != bytes(512):
                raise EOFError("it has no end marker")
    except (tarfile.TarError, EOFError) as error:
        raise ParseError(f"the tar archive is cut off or damaged ({error})") from None


def _rar_members(data: bytes) -> Iterator[Member]:
    import rars

    def unpack(infos: list[Any]) -> list[bytes]:
        for info in infos:
            if info.is_split_before or info.is_split_after:
                raise ParseError(_IN_VOLUMES)
        return list(archive.read_many(infos, options=limits))

    @cache
    def batch(start: int) -> list[bytes]:
        """Each read of a solid archive starts from its beginning, so many members share one."""
        batch.cache_clear()
        with suppress(ParseError, rars.Error, MemoryError):
            return unpack([info for info in infos if starts[info.member_index] == start])
        return []

    def read(number: int) -> bytes:
        start = starts[infos[number].member_index]
        with _rar_errors():
            return ((solid and batch(start)[number - start :]) or unpack([infos[number]]))[0]

    limits = rars.ReadOptions(
        max_member_output_bytes=MAX_MEMBER_BYTES,
        max_total_output_bytes=MAX_UNZIP_BYTES,
        max_header_count=5 * _MAX_ENTRIES,
    )
    with _rar_errors():
        archive = rars.RarFile.from_bytes(data, options=limits)
    infos = [info for info in archive.infolist() if not info.is_dir()]
    solid = any(info.is_solid for info in infos)
    starts, start, size = {}, 0, 0
    for number, info in enumerate(infos):
        if (size := size + info.file_size) > MAX_MEMBER_BYTES // 2:
            start, size = number, info.file_size
        starts[info.member_index] = start
    for number, info in enumerate(infos):
        name = decode_name(info.orig_filename_bytes).replace("\\", "/")
        packed = len(data) if solid else info.compress_size
        yield Member(name, info.file_size, packed, partial(read, number), solid)


@contextmanager
def _rar_errors() -> Iterator[None]:
    import rars

    try:
        yield
    except rars.PasswordRequired:
        raise EncryptedError from None
    except MemoryError as error:
        if not error.args:  # The process's own limit, not one that rars was given.
            raise
        raise ParseError(f"unpacks to more than a limit allows ({error})") from None
    except rars.UnsupportedRarFeature as error:
        raise ParseError(f"this kind of RAR archive is not read ({error})") from None
    except rars.Error as error:
        raise ParseError(f"the RAR archive is cut off or damaged ({error})") from None


def _7z_members(data: bytes) -> Iterator[Member]:
    import archi

    def read(entry: Any) -> bytes:
        with _7z_errors():
            return bytes(entry.read(entry.size)) if entry.size else b""

    # The index comes last, and the first header says where.
    if 32 + sum(struct.unpack_from("<12xQQ", data.ljust(32, b"\xff"))) > len(data):
        raise ParseError("the 7z archive is cut off, or is one volume of a multi-volume archive")
    _use_utf8()
    # archi garbles what it reads from a Python file object, so it is given a path.
    with tempfile.TemporaryFile() as file, _7z_errors():
        file.write(data)
        file.seek(0)
        warnings.simplefilter("ignore", archi.ArchiveWarning)
        for entry in _counted(archi.Archive(f"/dev/fd/{file.fileno()}")):
            if stat.S_ISREG(entry.mode):
                yield Member(entry.filename, entry.size, len(data), partial(read, entry), True)


@contextmanager
def _7z_errors() -> Iterator[None]:
    import archi

    try:
        yield
    except archi.Error as error:
        cause = error.args[-1]
        cause = cause.decode(errors="replace") if isinstance(cause, bytes) else str(cause)
        if "encrypted" in cause:
            raise EncryptedError from None
        if "allocate" in cause:
            raise ParseError("the 7z archive needs more memory than parse_memory allows") from None
        fault = "packed in a way that is not read" if "support" in cause.lower() else "damaged"
        raise ParseError(f"the 7z archive is {fault} ({cause})") from None


@cache
def _use_utf8() -> None:
    """archi crashes on a name that the locale cannot spell."""
    for name in ("C.UTF-8", "en_US.UTF-8", "UTF-8"):
        with suppress(locale.Error):
            locale.setlocale(locale.LC_CTYPE, name)
            return
