"""Pictures of text. Only the tests marked `ocr` run the real engine."""

import io
import os
import subprocess
import sys

import documents
import pypdfium2
import pytest
from documents import URL, read, targets, zipped
from PIL import Image, ImageDraw, ImageFont
from sites import Reply, crawl

from mrcrawl import Crawler, Settings, Store
from mrcrawl.cli.status import Sites, summary
from mrcrawl.parse.document import Body, ParseOptions
from mrcrawl.parse.formats import parse
from mrcrawl.parse.ocr import client
from mrcrawl.parse.options import OCR_PACKAGES
from mrcrawl.parse.process import supervisor
from mrcrawl.runners import environment

LINES = ["Notice of award", "Budget: 1,864,500.00 euros", "Offers close on 2026-03-17"]
TEXT = "\n".join(LINES)
NOTICE = "<title>Award</title><img src=/i/a1.png><h1>Award</h1><p>Published 2026-03-05</p>"


def sheet(size=(600, 400), colours=("black",) * 3):
    picture = Image.new("RGB", size, "white")
    for number, (line, colour) in enumerate(zip(LINES, colours, strict=True)):
        place = 40, 50 + 60 * number
        ImageDraw.Draw(picture).text(place, line, colour, ImageFont.load_default(30))
    return picture


def saved(picture, format="PNG", **options):
    picture.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def attached(data, **options):
    return parse(Body(URL, data, attached=True), ParseOptions(**options))


def mixed_pdf():
    document = pypdfium2.PdfDocument(documents.pdf([documents.pdf_text(72, 700, "Typed page")] * 2))
    document.import_pages(pypdfium2.PdfDocument(saved(sheet(), "PDF")), index=1)
    document.save(file := io.BytesIO())
    return file.getvalue()


@pytest.fixture
def pages(monkeypatch):
    """What a stand-in for the engine is given. It reads each page as its number."""
    given = []
    monkeypatch.setattr(
        client, "recognise", lambda page, *_: given.append(page) or f"p{len(given)}"
    )
    return given


def test_without_ocr_scans_are_marked_as_unread_wherever_they_are():
    wrapper = documents.unzipped(documents.docx()) | {"word/media/image1.png": saved(sheet())}
    for data in (saved(sheet()), mixed_pdf(), zipped({"a.pdf": mixed_pdf()}), zipped(wrapper)):
        document = attached(data)
        assert (document.gap, document.ocr, document.parse_error) == ("scan", False, None)


def test_only_the_scanned_pages_of_a_pdf_are_read_and_in_their_place(pages):
    document = read(mixed_pdf(), ocr_pages=9)
    assert (document.text, document.ocr, document.gap) == ("Typed page\np1\nTyped page", True, None)


def typed_over(picture, mode=0):
    """A page that is all picture, under some 150 typed characters."""
    words = "Downloaded from the portal of the harbour authority"
    lines = b" ".join(documents.pdf_text(9, 700 + 20 * n, f"{words} {n}") for n in range(3))
    stamps = pypdfium2.PdfDocument(documents.pdf([b"%d Tr %s" % (mode, lines)]))
    document = pypdfium2.PdfDocument(saved(picture, "PDF"))
    page = document[0]
    page.insert_obj(stamps.page_as_xobject(0, document).as_pageobject())
    page.gen_content()
    document.save(file := io.BytesIO())
    return file.getvalue()


def test_a_scan_under_a_typed_header_is_read_but_not_a_background_or_one_read_before(pages):
    scan = sheet((600, 800))
    photograph = Image.effect_noise((60, 80), 60).resize(scan.size)

    assert read(typed_over(scan)).gap == "scan"
    assert read(typed_over(scan), ocr_pages=9).text.endswith("harbour authority 2\np1")
    background = Image.new("RGB", scan.size, "white")
    background.paste("navy", (0, 0, 600, 90))
    for picture, mode in ((scan, 3), (photograph, 0), (background, 0)):
        document = read(typed_over(picture, mode))
        assert (document.gap, document.text.count("harbour")) == (None, 3)


def test_icons_and_pictures_that_are_not_attached_are_not_read(pages):
    assert read(saved(sheet()), ocr_pages=9).text == ""
    assert not attached(saved(sheet((120, 120))), ocr_pages=9).scanned
    assert pages == []


def test_the_pages_of_all_members_count_towards_one_limit(pages):
    tiff = saved(sheet(), "TIFF", save_all=True, append_images=[sheet()])
    document = read(zipped({"a.tif": tiff, "b.jpg": saved(sheet(), "JPEG")}), ocr_pages=2)

    assert document.text == "a.tif\np1\np2\nb.jpg"
    assert document.parse_error == "b.jpg: OCR stopped at the limit of 2 pages (ocr_pages)"


def test_a_long_picture_is_cut_between_its_lines_and_transparency_is_white(pages):
    picture = Image.new("RGBA", (400, 2000))
    for top in range(0, 2000, 50):
        ImageDraw.Draw(picture).text((9, top + 9), "Lot 12 " * 9, "black", font_size=24)
    attached(saved(picture), ocr_pages=9)

    assert len(pages) > 2
    assert sum(page.height for page in pages) == 2000
    assert {page.crop((0, 0, 400, 1)).getcolors()[0] for page in pages} == {(400, (255,) * 3)}


def test_a_picture_with_too_many_pixels_is_refused(pages):
    document = attached(saved(Image.new("1", (9000, 9000))), ocr_pages=9)
    assert "limit of 80,000,000 pixels" in document.parse_error


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (
            "<p><img src=/up/1.jpg><img data-src=/up/2.jpg src=/wait.gif>",
            ["/up/1.jpg", "/up/2.jpg"],
        ),
        ("<img src=/show?id=4 style='width:790px;height:1120px'>", ["/show?id=4"]),
        ("<p>See <a href=/up/1.jpg>the letter.jpg</a>" + " and more" * 99, ["/up/1.jpg"]),
        ("<img src=/up/1.jpg><p>" + "An ordinary article. " * 30, []),
        ("<img src=/logo.png><img src=/up/1.png alt=二维码><img src=/up/2.png width=200>", []),
        ("<img src=/up/1.jpg width=1200 height=300><div class=banner><img src=/2.jpg></div>", []),
        ("<footer><img src=/up/1.jpg></footer><a href=/next><img src=/up/2.jpg></a>", []),
        ("<p><input name=answer><img src=/draw.jsp></p>", []),
        ("".join(f"<img src=/{n}.jpg width=800 height=600>" for n in range(3)), []),
        ("".join(f"<img src=/{n}.jpg>" for n in range(21)), []),
    ],
)
def test_which_pictures_are_a_pages_attachments(markup, expected):
    document = read(NOTICE + markup)
    links = zip(targets(document), document.links, strict=True)
    assert [target for target, link in links if link.attachment] == expected


def summary_of(store):
    return "\n".join(summary(store, Sites(store), "crawl"))


def crawl_notice(site, store, **settings):
    site.serve("/", f"{NOTICE}<img src=/up/1.png>")
    site.serve("/up/1.png", Reply(saved(sheet())))
    rules = {site.host: {"fields": {"budget": {"label": "Budget"}}}}
    return crawl(store, site.url(), sites=rules, **settings)


def test_a_notice_that_is_a_picture_gets_it_and_the_summary_says_how_to_read_it(site, store):
    done = crawl_notice(site, store)
    picture = done.page(site.url("/up/1.png"))

    assert (picture.parent, picture.scanned, picture.ocr) == (site.url(), True, False)
    assert "/i/a1.png" not in {request.path for request in site.requests}
    assert ".[ocr]" in summary_of(done)


@pytest.mark.ocr
def test_reparse_reads_the_scans_that_were_left(site, store):
    assert crawl_notice(site, store, ocr_pages=0).page(site.url("/up/1.png")).text == ""
    Crawler(store, Settings(ocr_pages=5)).reparse()
    picture = Store(store).page(site.url("/up/1.png"))

    assert (picture.text, picture.ocr, picture.parent) == (TEXT, True, site.url())
    assert "1,864,500.00 euros" in picture.fields
    assert ".[ocr]" not in summary_of(Store(store))


@pytest.mark.ocr
def test_turned_pages_red_letters_and_scanned_pdf_pages_are_read():
    red = sheet(colours=("red", "black", "black"))
    for turn in (90, 180):
        assert attached(saved(red.rotate(turn, expand=True)), ocr_pages=1).text == TEXT
    assert read(mixed_pdf(), ocr_pages=1).text == f"Typed page\n{TEXT}\nTyped page"
    client.stop()


@pytest.mark.ocr
@pytest.mark.parametrize("limit", [{"ocr_timeout": 0.2}, {"ocr_memory": 450 * 2**20}])
def test_a_limit_of_ocr_costs_only_the_scanned_pages(limit):
    supervisor.stop()
    (document,) = supervisor.parse_all([Body(URL, mixed_pdf())], ParseOptions(ocr_pages=9, **limit))
    assert document.text == "Typed page\nTyped page"
    assert f"({next(iter(limit))})" in document.parse_error


@pytest.mark.ocr
def test_ocr_runs_from_what_is_sent_to_a_node_and_takes_none_of_parse_timeout(tmp_path):
    for archive in environment.archives(OCR_PACKAGES):
        (tmp_path / archive.name).mkdir()
        subprocess.run(["tar", "xz"], input=archive.pack(), cwd=tmp_path / archive.name, check=True)
    (tmp_path / "a.tif").write_bytes(
        saved(sheet(), "TIFF", save_all=True, append_images=[sheet()] * 4)
    )
    python = os.path.realpath(sys.executable)  # Outside the virtual environment.
    command = ["sh", environment.LAUNCHER, python, "-m", "mrcrawl", "parse", "--parse-timeout", "2"]
    done = subprocess.run([*command, "a.tif"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (f"{TEXT}\n" * 5, "")
