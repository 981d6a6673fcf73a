import io
import lzma
import struct
import tarfile
import zlib

import documents
import pytest
import rars
from documents import HEADING, URL, read, zipped

from mrcrawl.parse import archive, containers
from mrcrawl.parse.document import Body, ParseOptions
from mrcrawl.parse.process import supervisor

NAME = "标书/招标文件.doc"
MEMBERS = {NAME: documents.doc(), "bad.pdf": b"%PDF-1.4 no", "a.txt": b"Last"}


def tar(members, compression="", encoding="utf-8"):
    file, mode = io.BytesIO(), f"w:{compression}"
    with tarfile.open(fileobj=file, mode=mode, format=tarfile.GNU_FORMAT, encoding=encoding) as out:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            out.addfile(member, io.BytesIO(data))
    return file.getvalue()


def rar_builder(members, **options):
    builder = rars.RarBuilder(compression=1, **options)
    for name, data in members.items():
        builder.add_bytes(data, name)
    return builder


def rar(members, **options):
    return rar_builder(members, **options).to_bytes()


def seven_zip(members, coder=b"\x21\x21\x01\x10"):
    """One solid block, by default of LZMA2."""

    def number(value):
        return b"\xff" + struct.pack("<Q", value)

    filters = [{"id": lzma.FILTER_LZMA2, "preset": 0}]
    sizes = [len(data) for data in members.values()]
    packed = lzma.compress(b"".join(members.values()), lzma.FORMAT_RAW, filters=filters)
    names = b"\0" + "".join(f"{name}\0" for name in members).encode("utf-16-le")
    index = b"\x01\x04\x06\0\x01\x09%s\0\x07\x0b\x01\0\x01%s" % (number(len(packed)), coder)
    index += b"\x0c%s\0\x08\x0d%s" % (number(sum(sizes)), number(len(sizes)))
    index += b"\x09%s\0\0" % b"".join(map(number, sizes[:-1]))
    index += b"\x05%s\x11%s%s\0\0" % (number(len(sizes)), number(len(names)), names)
    start = struct.pack("<QQI", len(packed), len(index), zlib.crc32(index))
    return (
        b"7z\xbc\xaf\x27\x1c\0\x04" + struct.pack("<I", zlib.crc32(start)) + start + packed + index
    )


PACKERS = {
    "rar 5": rar,
    "rar 5 solid": lambda members: rar(members, solid=True),
    "rar 4 solid": lambda members: rar(members, format="rar29", solid=True),
    "7z": seven_zip,
    "tar": tar,
    "tar gz": lambda members: tar(members, "gz", "gbk"),
    "tar bz2": lambda members: tar(members, "bz2"),
    "tar xz": lambda members: tar(members, "xz"),
}


@pytest.mark.parametrize("kind", PACKERS)
def test_every_archive_reads_as_a_zip_does(kind):
    document, like = read(PACKERS[kind](MEMBERS)), read(zipped(MEMBERS))

    assert document.format == kind.split()[0]
    assert document.text.startswith(f"{NAME}\n{HEADING}")
    assert (document.text, document.links) == (like.text, like.links)
    assert document.parse_error == like.parse_error


def test_rar_has_gbk_names():
    def block(kind, flags, content):
        head = struct.pack("<BHH", kind, flags, 7 + len(content)) + content
        return struct.pack("<H", zlib.crc32(head) & 0xFFFF) + head

    name = "标书\\淺.txt".encode("gbk")  # The second byte of 淺 is that of a backslash.
    entry = struct.pack("<IIBIIBBHI", 2, 2, 2, zlib.crc32(b"Hi"), 0, 20, 0x30, len(name), 32)
    data = b"Rar!\x1a\x07\0" + block(0x73, 0, bytes(6)) + block(0x74, 0x8000, entry + name) + b"Hi"
    assert read(data).text == "标书/淺.txt\nHi"


@pytest.mark.parametrize("kind", ["rar 5", "rar 4 solid", "7z", "tar gz", "tar xz"])
def test_a_cut_archive_says_so(kind):
    data = PACKERS[kind](MEMBERS | {"z.txt": str(7**4000).encode()})
    assert "cut off" in read(data[:-500]).parse_error


def test_a_tar_cut_between_members_says_so_and_keeps_the_first():
    document = read(tar({"a.txt": b"First", "b.txt": b"Lost"})[:1024])
    assert (document.text, "cut off" in document.parse_error) == ("a.txt\nFirst", True)


@pytest.mark.parametrize(
    "pack",
    [
        lambda members: rar(members, password="secret", format="rar29"),
        lambda members: rar(members, password="secret", encrypt_headers=True),
        lambda members: seven_zip(members, b"\x24\x06\xf1\x07\x01\x01\0"),
    ],
    ids=["rar", "rar with hidden names", "7z"],
)
def test_an_archive_with_a_password_says_encrypted(pack):
    assert "encrypted: the file needs a password" in read(pack({"a.txt": b"Hi"})).parse_error


def test_one_volume_of_several_says_so(tmp_path):
    builder = rar_builder({"a.txt": b"text " * 900}, store=True, volume_size=2000)
    for path in builder.write_volumes(str(tmp_path / "a.part1.rar")):
        assert "multi-volume" in read((tmp_path / path).read_bytes()).parse_error
    assert "multi-volume" in read(seven_zip(MEMBERS)[:200]).parse_error


def test_a_bomb_costs_one_row_under_a_memory_cap():
    members = {"bomb.txt": bytes(12 * 2**20), "notice.txt": b"Still read"}
    bombs = [PACKERS[kind](members) for kind in ("rar 5", "rar 5 solid", "7z", "tar gz", "tar bz2")]
    endless_name = tarfile.TarInfo("a")
    endless_name.type, endless_name.size = tarfile.GNUTYPE_LONGNAME, 2**32
    bombs.append(lzma.compress(endless_name.tobuf() + bytes(2**20), preset=0))
    bodies = [Body(URL, data) for data in [*bombs, b"<p>Next"]]
    supervisor.stop()  # What earlier tests had it load counts against the cap.
    *refused, stopped, after = supervisor.parse_all(bodies, ParseOptions(parse_memory=300 * 2**20))

    for document in refused:
        assert "beyond the limit of 300 to 1" in document.parse_error
        assert document.text.endswith("Still read")
    assert (stopped.format, "memory limit" in stopped.parse_error) == ("tar", True)
    assert after.text == "Next"


def test_endless_folders_are_refused(monkeypatch):
    monkeypatch.setattr(containers, "_MAX_ENTRIES", 50)
    folder = tarfile.TarInfo("a")
    folder.type = tarfile.DIRTYPE
    assert "limit of 50 files and folders" in read(folder.tobuf() * 99).parse_error


def test_archives_within_an_archive_share_its_limit(monkeypatch):
    monkeypatch.setattr(archive, "MAX_UNZIP_BYTES", 5000)
    inner = seven_zip({"a.txt": b"x" * 3000})
    document = read(rar({"1.7z": inner, "2.7z": inner}))
    assert document.text.count("x" * 3000) == 1
    assert document.parse_error.startswith("2.7z: unpacks to more than the limit")


def test_a_compressed_file_that_is_no_tar_is_read_as_its_content():
    assert read(lzma.compress(documents.rtf(), preset=0)).format == "rtf"


def test_markdown_puts_members_under_headings():
    data = tar({"a.odt": documents.opendocument("text"), "b.txt": b"*Last*"})
    markdown = read(data, markdown=True).markdown
    assert markdown.startswith(f"# a.odt\n\n## {HEADING}\n\n| ")
    assert markdown.endswith("\n\n# b.txt\n\n\\*Last\\*")
