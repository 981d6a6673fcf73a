"""Builds a small file of each format. Every one holds the same heading and two-row table."""

import io
import struct
import zipfile
import zlib

from mrcrawl.parse.document import Body, ParseOptions
from mrcrawl.parse.formats import parse

HEADING = "道路养护招标公告"
ROWS = [["预算金额", "120万元"], ["Deadline", "Friday"]]
ADDRESS = "http://example.test/terms"
URL = "http://site.test/news/list.html"


def read(data, content_type=None, url=URL, truncated=False, **options):
    """Parse in this process."""
    data = data.encode() if isinstance(data, str) else data
    return parse(Body(url, data, content_type, truncated), ParseOptions(**options))


def targets(document):
    return [link.target.removeprefix("http://site.test") for link in document.links]


def zipped(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _saved(document):
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def html():
    rows = "".join(f"<tr><td><p>{a}</p></td>\n<td><p>{b}</p></td></tr>" for a, b in ROWS)
    return f'<h1>{HEADING}</h1><table>{rows}</table><a href="{ADDRESS}">terms</a>'.encode()


def pdf(pages=None, trailer=b""):
    """Each page is a content stream. Font A is Helvetica; font C takes UTF-16 Chinese."""
    pages = pages or [
        pdf_text(72, 700, HEADING)
        + b"".join(
            pdf_text(72 + 200 * x, 650 - 20 * y, cell)
            for y, row in enumerate(ROWS)
            for x, cell in enumerate(row)
        )
    ]
    kids = b" ".join(b"%d 0 R" % (6 + 2 * n) for n in range(len(pages)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Count %d/Kids[%s]>>" % (len(pages), kids),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
        b"<</Type/Font/Subtype/Type0/BaseFont/STSong-Light/Encoding/UniGB-UCS2-H/DescendantFonts"
        b"[<</Type/Font/Subtype/CIDFontType0/BaseFont/STSong-Light/FontDescriptor<</Type"
        b"/FontDescriptor/FontName/STSong-Light/Flags 6/Ascent 880/Descent -120/FontBBox"
        b"[0 -120 1000 880]>>/CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)/Supplement 2>>>>]>>",
        b"<</Title(Road works)>>",
    ]
    for number, content in enumerate(pages):
        packed = zlib.compress(content)
        objects += [
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents %d 0 R/Resources<</Font"
            b"<</A 3 0 R/C 4 0 R>>>>/Annots[<</Subtype/Link/Rect[70 695 300 715]"
            b"/A<</S/URI/URI(%s)>>>>]>>" % (7 + 2 * number, ADDRESS.encode()),
            b"<</Length %d/Filter/FlateDecode>>\nstream\n%s\nendstream" % (len(packed), packed),
        ]
    data, index = b"%PDF-1.4\n", b"0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        index += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    size = len(objects) + 1
    return data + (
        b"xref\n0 %d\n%strailer\n<</Size %d/Root 1 0 R/Info 5 0 R%s>>\nstartxref\n%d\n%%%%EOF\n"
        % (size, index, size, trailer, len(data))
    )


def pdf_text(x, y, text):
    font, codec = (b"A", "ascii") if text.isascii() else (b"C", "utf-16-be")
    return b"BT /%s 12 Tf %d %d Td <%s> Tj ET\n" % (font, x, y, text.encode(codec).hex().encode())


def docx(extra_xml=""):
    import docx
    from docx.oxml import parse_xml

    document = docx.Document()
    document.core_properties.title = "Road works"
    document.sections[0].header.paragraphs[0].text = "Page header"
    document.add_paragraph(HEADING)
    for row, values in zip(document.add_table(2, 2).rows, ROWS, strict=True):
        for cell, value in zip(row.cells, values, strict=True):
            cell.text = value
    base = "http://schemas.openxmlformats.org"
    key = document.part.relate_to(
        ADDRESS, f"{base}/officeDocument/2006/relationships/hyperlink", is_external=True
    )
    document.element.body.append(
        parse_xml(
            f'<w:p xmlns:w="{base}/wordprocessingml/2006/main"'
            f' xmlns:mc="{base}/markup-compatibility/2006"'
            f' xmlns:r="{base}/officeDocument/2006/relationships"><w:hyperlink r:id="{key}">'
            f"<w:r><w:t>terms</w:t></w:r></w:hyperlink>{extra_xml}</w:p>"
        )
    )
    return _saved(document)


def pptx():
    import pptx

    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = HEADING
    table = slide.shapes.add_table(2, 2, 0, 0, 900, 900).table
    for y, row in enumerate(ROWS):
        for x, value in enumerate(row):
            table.cell(y, x).text = value
    box = slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9)
    run = box.text_frame.paragraphs[0].add_run()
    run.text, run.hyperlink.address = "terms", ADDRESS
    slide.notes_slide.notes_text_frame.text = "Speaker notes"
    return _saved(deck)


def xlsx(cells=None):
    import openpyxl

    book = openpyxl.Workbook()
    for row in [[HEADING], *ROWS, ["terms"]]:
        book.active.append(row)
    book.active["A4"].hyperlink = ADDRESS
    for place, value in (cells or {}).items():
        book.active[place] = value
    return _saved(book)


def opendocument(kind, manifest=""):
    rows = "".join(
        "<table:table-row>"
        + "".join(f"<table:table-cell><text:p>{cell}</text:p></table:table-cell>" for cell in row)
        + '<table:table-cell table:number-columns-repeated="16000"/></table:table-row>'
        for row in ROWS
    )
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "text", "table", "xlink")
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:{kind}><text:h>{HEADING}</text:h>"
        f'<table:table>{rows}<table:table-row table:number-rows-repeated="1048000">'
        f'<table:table-cell/></table:table-row></table:table><text:p><text:a xlink:href="{ADDRESS}"'
        f">terms</text:a></text:p></office:{kind}></office:body></office:document-content>"
    )
    members = {
        "mimetype": f"application/vnd.oasis.opendocument.{kind}",
        "content.xml": content,
        "META-INF/manifest.xml": f"<manifest>{manifest}</manifest>",
    }
    return zipped(members, zipfile.ZIP_STORED)


def rtf(extra=""):
    def gbk(text):
        return "".join(f"\\'{byte:02x}" for byte in text.encode("gbk"))

    rows = "".join(rf"\trowd\pard\intbl {gbk(a)}\cell {gbk(b)}\cell\row" for a, b in ROWS)
    return (
        r"{\rtf1\ansi\ansicpg1252\deff0{\fonttbl{\f0\fcharset134 SimSun;}{\f1\fcharset0 Arial;}}"
        rf"{{\info{{\title Road works}}{{\author Nobody}}}}\f0 {gbk(HEADING)}\par {rows}\pard"
        rf'{{\field{{\*\fldinst HYPERLINK "{ADDRESS}"}}{{\fldrslt terms}}}}\par {extra}}}'
    ).encode()


def ole(streams):
    """A compound file with its directory last. Streams are padded, to need no mini stream."""
    end, free = 0xFFFFFFFE, 0xFFFFFFFF

    def entry(name, kind, sibling, child, start, size):
        raw = (name + "\0").encode("utf-16-le")
        return struct.pack(
            "<64sHBBIII36xIQ", raw, len(raw), kind, 1, free, sibling, child, start, size
        )

    data, chain, directory = b"", [], entry("Root Entry", 5, free, 1, end, 0)
    for number, (name, content) in enumerate(streams.items(), 1):
        size = max(4096, -(-len(content) // 512) * 512)
        sibling = number + 1 if number < len(streams) else free
        directory += entry(name, 2, sibling, free, len(chain), size)
        chain += [*range(len(chain) + 1, len(chain) + size // 512), end]
        data += content.ljust(size, b"\0")
    first = len(chain)
    table = struct.pack("<128I", *chain, end, 0xFFFFFFFD, *[free] * (126 - first))
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H10x8I", 0x3E, 3, 0xFFFE, 9, 6, 1, first, 0, 4096, end, 0, end, 0
    )
    header += struct.pack("<109I", first + 1, *[free] * 108)
    return header + data + directory.ljust(512, b"\0") + table


def doc(flags=0):
    """Word 97. The table has an empty cell, and the word "old" is marked as deleted."""
    in_table, ends_row = b"\x16\x24\x01", b"\x16\x24\x01\x17\x24\x01"
    paragraphs = [(HEADING + "\r", b"")]
    for row in [*ROWS, ["a", "", "c"]]:
        paragraphs += [(cell + "\x07", in_table) for cell in row] + [("\x07", ends_row)]
    paragraphs.append((f'\x13 HYPERLINK "{ADDRESS}" \x14terms\x15 old\r', b""))
    text = "".join(text for text, _ in paragraphs).encode("utf-16-le")
    bounds = [1024]
    for paragraph, _ in paragraphs:
        bounds.append(bounds[-1] + 2 * len(paragraph))

    def page(bounds, entry_size, contents):
        data = bytearray(512)
        struct.pack_into(f"<{len(bounds)}I", data, 0, *bounds)
        for number, content in enumerate(contents):
            place = 496 - 12 * number
            data[4 * len(bounds) + entry_size * number] = place // 2
            data[place : place + len(content)] = content
        data[511] = len(contents)
        return data

    styled = [bytes([(len(codes) + 4) // 2, 0, 0]) + codes for _, codes in paragraphs]
    pages = page(bounds, 13, styled)
    pages += page([bounds[-1] - 8, bounds[-1] - 2], 1, [b"\x03\x00\x08\x01"])
    head = bytearray(1024)
    struct.pack_into("<HH6xH12xII", head, 0, 0xA5EC, 0xC1, flags, 1024, bounds[-1])
    struct.pack_into("<I", head, 0x4C, len(text) // 2)
    struct.pack_into("<4I", head, 0xFA, 12, 12, 0, 12)
    struct.pack_into("<II", head, 0x1A2, 24, 21)
    table = struct.pack("<6I", 1024, bounds[-1], 4, 1024, bounds[-1], 5)
    table += struct.pack("<BIIIHIH", 2, 16, 0, len(text) // 2, 0, 1024, 0)
    return ole({"WordDocument": bytes(head + text.ljust(1024, b"\0") + pages), "0Table": table})


def ppt(token=0xE391C05F):
    """Saved twice: the first save's slide, which says "Stale", is still in the file."""

    def record(kind, *content, instance=0):
        is_container = kind in (1000, 1006, 1008, 4055, 4080, 0xF003, 0xF004)
        data = b"".join(content)
        return struct.pack("<HHI", instance << 4 | 15 * is_container, kind, len(data)) + data

    def text(value, kind=4000, instance=0):
        return record(kind, value.encode("utf-16-le"), instance=instance)

    def entry(number):
        return record(1011, struct.pack("<I16x", number))

    cells = [
        record(0xF004, record(0xF00F, struct.pack("<4i", x, y, x + 1, y + 1)), text(value))
        for y, row in enumerate(ROWS)
        for x, value in enumerate(row)
    ]
    marker = record(0xF004, record(0xF122, struct.pack("<HI", 0x39F, 1), instance=1))
    document = record(
        1000,
        record(4055, text("terms", 4026), text(ADDRESS, 4026, 1)),
        record(4080, entry(2), text(HEADING)),
        record(4080, entry(3), instance=2),
    )
    saves = [
        {1: document, 2: record(1006, text("Stale")), 3: record(1008, text("Speaker notes"))},
        {2: record(1006, record(0xF003, marker, *reversed(cells)))},
    ]
    stream, edit = b"", 0
    for objects in saves:
        places = b""
        for number, content in objects.items():
            places += struct.pack("<II", 1 << 20 | number, len(stream))
            stream += content
        directory = len(stream)
        stream += record(6002, places)
        previous, edit = edit, len(stream)
        stream += record(4085, struct.pack("<8xIII8x", previous, directory, 1))
    return ole({"PowerPoint Document": stream, "Current User": struct.pack("<12xII", token, edit)})


def xls(encrypted=False):
    def record(kind, data=b""):
        return struct.pack("<HH", kind, len(data)) + data

    def start(kind):
        return record(0x809, struct.pack("<HH12x", 0x600, kind))

    head = start(5) + record(0x42, b"\xb0\x04") + (record(0x2F, bytes(6)) if encrypted else b"")
    head += record(0x85, struct.pack("<IHBB", len(head) + 22, 0, 6, 0) + b"Sheet1") + record(10)
    cells = b"".join(
        record(0x204, struct.pack("<HHHHB", y, x, 0, len(value), 1) + value.encode("utf-16-le"))
        for y, row in enumerate([[HEADING], *ROWS])
        for x, value in enumerate(row)
    )
    box = record(0x5D, struct.pack("<HHHH14x4x", 0x15, 18, 6, 1))
    box += record(0x1B6, struct.pack("<10xHH4x", 8, 8)) + record(0x3C, b"\0Text box")
    box += record(0x3C, bytes(8))
    return ole({"Workbook": head + start(0x10) + cells + box + record(10)})


BUILDERS = {
    "html": html,
    "pdf": pdf,
    "docx": docx,
    "pptx": pptx,
    "xlsx": xlsx,
    "doc": doc,
    "ppt": ppt,
    "xls": xls,
    "rtf": rtf,
    "odt": lambda: opendocument("text"),
    "ods": lambda: opendocument("spreadsheet"),
    "odp": lambda: opendocument("presentation"),
}


def mutated(data, chance):
    """The file with a few bytes changed, numbers made extreme, or a stretch cut or repeated."""
    data = bytearray(data)
    for _ in range(chance.choice((1, 2, 4, 16, 64))):
        place = chance.randrange(len(data) or 1)
        for _ in range(8):  # Padding is most of a small file, and changing it tests nothing.
            if data[place : place + 1] in (b"\0", b"\xff"):
                place = chance.randrange(len(data))
        way = chance.random()
        if way < 0.6:
            data[place : place + 1] = chance.randbytes(1)
        elif way < 0.95:
            extremes = (b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", bytes(4), b"{{{{", b"9999")
            data[place : place + 4] = chance.choice(extremes)
        elif way < 0.98:
            data[place:place] = data[place : place + chance.randrange(600)] * chance.randrange(50)
        else:
            del data[place:]
    return bytes(data)
