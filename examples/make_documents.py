"""Write the example site's PDF, Word, PowerPoint and Excel files into site/files/."""

from pathlib import Path

import docx
import openpyxl
import pptx

FILES = Path(__file__).resolve().parent / "site" / "files"
AUTHOR = "Example Botanic Garden"


def annual_report() -> bytes:
    """One page, in two fonts that PDF readers supply themselves."""

    def english(y: int, text: str, size: int = 12) -> str:
        return f"BT /English {size} Tf 72 {y} Td ({text}) Tj ET"

    def chinese(y: int, text: str) -> str:
        return f"BT /Chinese 12 Tf 72 {y} Td <{text.encode('utf-16-be').hex()}> Tj ET"

    content = "\n".join(
        [
            english(760, "Annual report 2024", size=22),
            english(720, "The garden welcomed 120,000 visitors and planted 340 trees."),
            chinese(696, "全年接待游客十二万人次，新植树木三百四十株。"),
            "0.15 0.4 0.18 rg",
            english(660, "Read about the restored lily pond."),
        ]
    )
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 4 0 R /Annots [5 0 R]"
        " /Resources << /Font << /English 6 0 R /Chinese 7 0 R >> >> >>",
        f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
        "<< /Type /Annot /Subtype /Link /Rect [72 655 260 673] /Border [0 0 0]"
        " /A << /S /URI /URI (../guide/lilies.html) >> >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        "<< /Type /Font /Subtype /Type0 /BaseFont /STSong-Light /Encoding /UniGB-UCS2-H"
        " /DescendantFonts [8 0 R] >>",
        "<< /Type /Font /Subtype /CIDFontType0 /BaseFont /STSong-Light /FontDescriptor 9 0 R"
        " /CIDSystemInfo << /Registry (Adobe) /Ordering (GB1) /Supplement 2 >> >>",
        "<< /Type /FontDescriptor /FontName /STSong-Light /Flags 6 /FontBBox [0 -200 1000 900]"
        " /ItalicAngle 0 /Ascent 880 /Descent -120 /CapHeight 880 /StemV 90 >>",
        f"<< /Title (Annual report 2024) /Author ({AUTHOR}) >>",
    ]
    # The second line tells programs, Git among them, that the file is binary.
    pdf, offsets = "%PDF-1.4\n%\xe2\xe3\xcf\xd3\0\n", ""
    for number, body in enumerate(objects, 1):
        offsets += f"{len(pdf):010} 00000 n \n"
        pdf += f"{number} 0 obj\n{body}\nendobj\n"
    size = len(objects) + 1
    pdf += (
        f"xref\n0 {size}\n0000000000 65535 f \n{offsets}"
        f"trailer\n<< /Size {size} /Root 1 0 R /Info {len(objects)} 0 R >>\n"
        f"startxref\n{len(pdf)}\n%%EOF\n"
    )
    return pdf.encode("latin-1")


def write_tender(path: Path) -> None:
    document = docx.Document()
    document.core_properties.title = "温室灌溉系统改造项目招标文件"
    document.core_properties.author = document.core_properties.last_modified_by = AUTHOR
    document.add_heading(document.core_properties.title)
    document.add_paragraph("本项目更换蕨类温室的喷雾管路，并加装湿度自动控制装置。")
    document.add_paragraph("The project replaces the misting pipes of the fern house.")
    table = document.add_table(rows=0, cols=2, style="Table Grid")
    for row in [("项目编号", "DEMO-2025-01"), ("工期", "60日"), ("质保期", "三年")]:
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    document.save(str(path))


def write_tour(path: Path) -> None:
    slides = pptx.Presentation()
    slides.core_properties.title = "A tour of the garden"
    slides.core_properties.author = slides.core_properties.last_modified_by = AUTHOR
    for layout, title, text in [
        (0, "A tour of the garden", "植物园导览"),
        (1, "What to look for", "Spores under a fern frond\n茶树的嫩芽\nFrogs on the lily pads"),
    ]:
        slide = slides.slides.add_slide(slides.slide_layouts[layout])
        slide.shapes.title.text = title
        slide.placeholders[1].text = text
    slides.save(str(path))


def write_equipment(path: Path) -> None:
    book = openpyxl.Workbook()
    book.properties.title = book.active.title = "设备清单"
    book.properties.creator = AUTHOR
    for row in [
        ("设备", "Item", "数量"),
        ("喷雾喷头", "Misting nozzle", 240),
        ("湿度传感器", "Humidity sensor", 12),
        ("变频水泵", "Variable-speed pump", 2),
    ]:
        book.active.append(row)
    for column in "AB":
        book.active.column_dimensions[column].width = 24
    book.save(path)


if __name__ == "__main__":
    FILES.mkdir(exist_ok=True)
    (FILES / "annual-report.pdf").write_bytes(annual_report())
    write_tender(FILES / "tender.docx")
    write_tour(FILES / "garden-tour.pptx")
    write_equipment(FILES / "equipment.xlsx")
