"""A PDF's text is what a viewer shows."""

import io

import documents
import pypdfium2
import pytest
from documents import HEADING, pdf, pdf_text, read

from mrcrawl.parse.pdf_text import common_characters

LINE = "Order 4417 of the works"


def with_fields(content, *fields, listed=True):
    widgets = b"".join(b"<</Subtype/Widget/T(f%d)%s>>" % pair for pair in enumerate(fields))
    data = pdf([content]).replace(b"/Annots[", b"/Annots[" + widgets)
    return data.replace(b"/Catalog", b"/Catalog/AcroForm<</Fields[]>>") if listed else data


@pytest.mark.parametrize("listed", [True, False])
def test_form_values_stand_by_their_labels(listed):
    labels = [(72, 700, "Total:"), (90, 650, "Yes"), (190, 650, "No"), (72, 600, "Remarks")]
    states = b"/AP<</N<</On 5 0 R/Off 5 0 R>>>>"
    data = with_fields(
        b"".join(pdf_text(*label) for label in labels),
        b"/FT/Tx/V(48,250.00)/Rect[150 695 300 715]",
        b"/FT/Btn/V/Off/AS/Off/Rect[72 647 86 661]" + states,
        b"/FT/Btn/V/On/AS/On/Rect[172 647 186 661]" + states,
        b"/FT/Tx/V(None at all)/Rect[72 540 300 590]",
        b"/FT/Tx/V(unseen)/F 2/Rect[72 440 300 490]",
        listed=listed,
    )
    assert read(data).text == "Total:\t48,250.00\n☐ Yes\t☑ No\nRemarks\nNone at all"


@pytest.mark.parametrize(
    ("pieces", "text"),
    [
        ([(72, 700, LINE), (73, 700, LINE), (72, 701, LINE + " ")], LINE),
        ([(72, 700, LINE), (72, 600, "Next"), (73, 700, LINE)], f"{LINE}\nNext"),
        ([(72 + 12 * (n // 2) + n % 2, 700, sign) for n, sign in enumerate("招招标标")], "招标"),
        ([(72, 700, "1100 ha ha, ill"), (72, 680, "1100 ha ha, ill"), (72, 660, "谢谢")], None),
    ],
    ids=["at once", "later", "singly", "true repeats"],
)
def test_overprinted_text_comes_once(pieces, text):
    found = read(pdf([b"".join(pdf_text(*piece) for piece in pieces)])).text
    assert found == (text or "\n".join(piece[2] for piece in pieces))


def test_a_ligature_of_like_letters_is_no_overprint():
    font = b"/BaseFont/Helvetica/Encoding<</Differences[1/ff 2/ffi]>>"
    data = pdf([b"BT /A 12 Tf 72 700 Td (o\\001er of the o\\002ce) Tj ET"])
    assert read(data.replace(b"/BaseFont/Helvetica", font)).text == "offer of the office"


def test_markdown_takes_hanging_numbers_for_no_table():
    rows = [(72, 700, "1."), (110, 700, "Sand"), (72, 680, "2."), (110, 680, "Lime")]
    data = pdf([b"".join(pdf_text(*row) for row in rows)])
    assert read(data, markdown=True).markdown == "1\\. Sand\n\n2\\. Lime"


def test_the_title_is_what_stands_in_the_largest_type():
    lines = [(9, "Road works"), (9, "Mill Lane"), (20, "Upkeep of the towpath"), (20, "Lot Two")]
    content = b"".join(
        b"BT /A 1 Tf %d 0 0 %d 72 %d Tm (%s) Tj ET " % (size, size, 700 - 30 * n, text.encode())
        for n, (size, text) in enumerate([*lines, (9, "Offers are invited.")])
    )
    document = read(pdf([content]))
    assert (document.title, document.raw_title) == ("Upkeep of the towpath Lot Two", "Road works")


def test_a_raised_digit_does_not_join_its_number():
    content = b"BT /A 12 Tf 72 700 Td (Dose 10) Tj /A 8 Tf 4 Ts (6) Tj /A 12 Tf 0 Ts ( or 2) Tj"
    assert read(pdf([content + b" (5) Tj ET"])).text == "Dose 10^6 or 25"


def test_radicals_become_characters():
    assert common_characters("招标⽂件⾦额，⻔⼾⻚，１２") == "招标文件金额，门户页，１２"


def test_embedded_files_are_read_as_the_members_of_an_archive():
    outer = pypdfium2.PdfDocument(pdf([pdf_text(72, 700, "Portfolio")]))
    outer.new_attachment("标书.docx").set_data(documents.docx())
    outer.save(file := io.BytesIO())
    assert read(file.getvalue()).text.startswith(f"Portfolio\n标书.docx\n{HEADING}\n")


def test_markdown_joins_the_lines_of_a_paragraph():
    lines = [
        "The council invites offers for the upkeep of",
        "its roads.",
        "1) Offers are due soon.",
    ]
    data = pdf([b"".join(pdf_text(72, 700 - 14 * n, line) for n, line in enumerate(lines))])
    assert (
        read(data, markdown=True).markdown == f"{lines[0]} its roads.\n\n1\\) Offers are due soon."
    )
