import csv
import io
import random
import struct
import zipfile

import openpyxl
import pytest

from mrcrawl.base import text
from mrcrawl.base.errors import UsageError
from mrcrawl.seeds import Seed, read_seeds

A, B = "http://a.cn/x", "http://b.cn/"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def read(tmp_path):
    def read(content, name="seeds.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        reports = []
        return list(read_seeds([name], reports.append)), reports

    return read


def urls(*addresses):
    return [Seed(address) for address in addresses]


def saved(book):
    output = io.BytesIO()
    book.save(output)
    return output.getvalue()


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("HTTPS://Example.COM/A#top", "https://example.com/A"),
        ("example.com", "http://example.com/"),
        ("Example.COM", "http://example.com/"),
        ("www.a.gov.cn:8080/list?id=1", "http://www.a.gov.cn:8080/list?id=1"),
        ("example.com/seeds.txt", "http://example.com/seeds.txt"),
        ("localhost:8000", "http://localhost:8000/"),
        ("192.168.0.10", "http://192.168.0.10/"),
        ("[::1]:81/x", "http://[::1]:81/x"),
        ("http://[::1]:81/x", "http://[::1]:81/x"),
        ("http://intranet/", "http://intranet/"),
        ("例子.中国", "http://xn--fsqu00a.xn--fiqs8s/"),
        ("http://例子.中国/", "http://xn--fsqu00a.xn--fiqs8s/"),
        ("ｈｔｔｐ：／／ａ．ｃｎ／ｘ", A),
        ("http：//a。cn/x", A),
        ("http://a.cn/x？id=1＆p=2", A + "?id=1&p=2"),
        ("http://a.cn/（1）.pdf", "http://a.cn/%EF%BC%881%EF%BC%89.pdf"),
        ("http://a.cn/0,7340,L-1,00.html", "http://a.cn/0,7340,L-1,00.html"),
        ("http://a.cn/x;v=1?ll=1,2;3|4", A + ";v=1?ll=1,2;3|4"),
        ("http://a.cn/x_(y)", A + "_(y)"),
        ("http://a.cn/@me?to=a@b.cn", "http://a.cn/@me?to=a@b.cn"),
        ("http://a.cn:81/@me", "http://a.cn:81/@me"),
        ("http://a.cn/go?u=http://b.cn/", "http://a.cn/go?u=http://b.cn/"),
        ("http://a.cn/web/2020/http://b.cn/", "http://a.cn/web/2020/http://b.cn/"),
        ("http://a.cn/plan 2024 v2.pdf", "http://a.cn/plan%202024%20v2.pdf"),
        ("\u200bhttp://a.cn/x\u00a0", A),
    ],
)
def test_an_address_reads_the_same_as_an_argument_and_as_a_line(read, typed, url):
    assert list(read_seeds([typed], pytest.fail)) == urls(url)
    assert read(typed) == (urls(url), [])
    assert read(f"{B}\n{typed}\n{B}\n", "seeds.csv") == (urls(B, url, B), [])


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (f'"{A}",', [A]),
        (f"'{A}',", [A]),
        (f"“{A}”", [A]),
        (f"<{A}>", [A]),
        (f"- [Notices]({A})", [A]),
        (f"({A})", [A]),
        (f"1. {A}", [A]),
        (f"1.{A}", [A]),
        (f"1、采购网：{A}。", [A]),
        (f"采购网{A}；", [A]),
        ("采购网www.b.cn", ["http://www.b.cn/"]),
        ("官网:www.b.cn", ["http://www.b.cn/"]),
        ("http://b.cn采购网", [B]),
        ("http://b.cn/（每日）", [B]),
        (f"{A}，采购网", [A]),
        (f"{A} # see http://c.cn/", [A]),
        (f"{A} Company news", [A]),
        (f"{A} 13800138000", [A]),
        (f"{A} info@c.cn", [A]),
        ("b.cn,info@c.cn", [B]),
        ("http://b.cn,info@c.cn", [B]),
        (f"Acme Co.Ltd {A}", [A]),
        (f"a.cn\t{A}", [A]),
        (f"{A} {B}", [A, B]),
        (f"{A},{B}", [A, B]),
        (f"{A}{B}", [A, B]),
        ("a.cn/x;b.cn", [A, B]),
        (f'["{A}", "{B}"]', [A, B]),
        ("http://b.cn/,Name", [B]),
    ],
)
def test_urls_are_found_among_names_and_punctuation(read, line, expected):
    assert read(line) == (urls(*expected), [])
    assert read(f"{B}\n{B}\n{line}") == (urls(B, B, *expected), [])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("not a url", "is no URL"),
        ("暂无网址", "is no URL"),
        ("info@example.com", "e-mail"),
        ("first.last@example.com", "e-mail"),
        ("mailto:info@example.com", "e-mail"),
        ("1.2.3", "is no URL"),
        ("1.2.3.4", "version number"),
        ("2024", "is no URL"),
        ("report.pdf", "is no URL"),
        ("readme.md", "file name"),
        ("data.zip", "file name"),
        ("C:\\lists\\a.com", "is no URL"),
        ("ftp://a.cn/", "http://"),
        ("htp://a.cn/", "http://"),
        ("http//a.cn/", "http://"),
        ("http://", "is no URL|no valid host"),
        ("http://http://a.cn/", "no valid host"),
        ("http://a.cn:99999/", "no valid host"),
        ("http://*.a.cn/", "no valid host"),
        ("http://a..cn/", "no valid host"),
        ("http://a.cn/?q=two words", "%20"),
        ("http://a.cn/\ufffd", "UTF-8"),
        pytest.param("http://a.cn/" + "x" * 9000, "longer than", id="long"),
    ],
)
def test_a_line_that_is_no_url_is_reported_and_the_rest_go_on(read, line, cause):
    for lines, number in (([line, A, B], 1), ([A, "", line, B], 3)):
        seeds, (report,) = read("\n".join(lines))
        assert seeds == urls(A, B)
        assert report.startswith(f"seeds.txt, line {number}: ")
        assert any(each in report for each in cause.split("|"))


@pytest.mark.parametrize("password", ["s3cret", "s3/cret", "s3#cret", "s3@cret", "s3,cret"])
@pytest.mark.parametrize("scheme", ["https://", "ftp://", ""])
def test_a_password_is_never_echoed(read, scheme, password):
    url = f"{scheme}user:{password}@a.cn/"
    reports = []
    assert list(read_seeds([url], reports.append)) == []
    for content, name in ((url, "seeds.txt"), (f'name,url\nA,"{url}"', "seeds.csv")):
        seeds, more = read(content, name)
        assert seeds == []
        reports += more
    assert len(reports) == 3
    assert "`hosts`" in reports[0]
    assert not any("s3" in report or "cret" in report for report in reports)


@pytest.mark.parametrize("name", ["seeds.txt", "lists/a.com", "种子.xlsx", "seeds", "a.zip", ""])
def test_a_missing_file_is_no_host(name):
    with pytest.raises(UsageError, match="no such file"):
        read_seeds([A, name], pytest.fail)


def test_a_path_object_is_never_a_host_and_a_folder_is_named(tmp_path):
    with pytest.raises(UsageError, match="no such file"):
        read_seeds([tmp_path / "example.com"], pytest.fail)
    with pytest.raises(UsageError, match="folder"):
        read_seeds([tmp_path], pytest.fail)


@pytest.mark.parametrize(
    "content",
    [
        b"%PDF-1.7",
        b"<html xmlns='http://a.cn/'>",
        b"\x7fELF\2\1\1\0\0\0\0\0\3",
        b"PK\x03\x04cut short",
    ],
)
def test_another_kind_of_file_is_refused(read, content):
    with pytest.raises(UsageError, match=r"seeds\.txt: .* Save the seeds as"):
        read(content)


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(f"{A} 2\nb.cn".encode("utf-16"))))
    assert list(read_seeds(["-"], pytest.fail)) == [Seed(A, 2), Seed(B)]


@pytest.mark.parametrize(
    ("name", "content", "priorities"),
    [
        ("s.txt", f"{A} 2.5 # daily\n{B}\t-1", [2.5, -1]),
        ("s.txt", f"url priority\n{A} 2\n{B}", [2, 0]),
        ("s.txt", f"{A},2\n{B},3", [2, 3]),
        ("s.txt", f"1 {A}\n2 {B}", [0, 0]),
        ("s.txt", f"url\tphone\n{A}\t12345\n{B}\t110", [0, 0]),
        ("s.csv", f"{A},1\n{B},2", [0, 0]),
        ("s.csv", f"序号,网址,电话\n1,{A},12345\n2,{B},110", [0, 0]),
        ("s.csv", f"#,Priority (1-5),Start_URL\n1,5,{A}\n2,,{B}", [5, 0]),
        ("s.csv", f"sep=;\n网 址;权重\n{A};0,5\n{B};２", [0.5, 2]),
        ("s.csv", f"名称，链接，优先级\n甲，{A}，1\n乙，{B}，50%", [1, 0.5]),
        ("s.csv", f'url,priority\n# a "note\n{A},1\nurl,priority\n"{B}",2', [1, 2]),
        ("s.csv", f'name,url,weight\n"5 inch,{A},1\n"two\nlines",{B},2', [1, 2]),
        ("s.csv", f"Sites, 2024\n\n网站,招标页,优先级\nAmazon.com,{A},1\n乙,b.cn,2", [1, 2]),
        ("s.csv", f"url,host,score\n{A},c.cn,1\n{B},d.cn,2", [1, 2]),
        (
            "s.md",
            f"| name | url | priority |\n|---|---|---|\n| a | {A} | 1 |\n| b | {B} | |",
            [1, 0],
        ),
    ],
)
def test_priorities(read, name, content, priorities):
    assert read(content, name) == ([Seed(A, priorities[0]), Seed(B, priorities[1])], [])


@pytest.mark.parametrize("priority", ["high", "nan", "1e999", "1,00,0"])
def test_a_bad_priority_is_reported_and_the_seed_kept(read, priority):
    seeds, (report,) = read(f"url;priority\n{A};{priority}", "s.csv")
    assert seeds == urls(A)
    assert report.startswith(f"s.csv, line 2: the priority '{priority}'")


def test_an_unquoted_separator_in_a_url_is_mended_or_reported(read):
    assert read(f"url\n{A}?ll=1,2", "s.csv") == (urls(A + "?ll=1,2"), [])
    assert read(f"name,url\nMap,{A}?ll=1,2", "s.csv") == (urls(A + "?ll=1,2"), [])
    seeds, (report,) = read(f"url,priority\n{A}?ll=1,2,5\n{B},1", "s.csv")
    assert seeds == [Seed(B, 1)]
    assert "line 2" in report and "double quotes" in report


def test_urls_outside_the_url_column_are_reported(read):
    seeds, reports = read(f"name,url,source\nA,{A},{B}\nB,,{B}\nC,{A},{B}", "s.csv")
    assert seeds == urls(A, A)
    assert reports[0].startswith("s.csv, line 2: column 3 holds URLs too")
    assert reports[1:] == ["s.csv, line 3: 'B' has no URL in the URL column."]


def test_a_site_without_its_url_is_no_header(read):
    seeds, reports = read(f"名称,类型,网址\n采购局官网,,\n甲,链接,\n乙,官网,{A}", "s.csv")
    assert seeds == urls(A)
    assert [report[:13] for report in reports] == ["s.csv, line 2", "s.csv, line 3"]


def test_a_website_column_may_hold_names(read):
    assert read(f"Website,Address\nCity Hall,{A}", "s.csv") == (urls(A), [])


@pytest.mark.parametrize("content", ["", "name,url\n", "# none yet\n"])
def test_a_file_without_seeds_is_reported(read, content):
    assert read(content) == ([], ["seeds.txt: holds no URL."])


@pytest.mark.parametrize(
    ("url", "encoding", "name"),
    [
        ("http://a.com/招标", "gbk", "GB18030"),
        ("http://a.com/?q=政府采购", "gbk", "GB18030"),
        ("http://a.com/招標公告", "big5", "Big5"),
        ("http://a.com/お知らせ", "shift_jis", "CP932"),
        ("http://a.com/입찰공고", "euc_kr", "CP949"),
        ("http://münchen.de/", "cp1252", "Windows-1252"),
        ("http://a.de/über/", "cp1252", "Windows-1252"),
    ],
)
def test_an_encoding_is_guessed_and_named_if_a_url_depends_on_it(url, encoding, name, read):
    lines = f"{A}\n{url}\n"
    expected, reports = read(lines)
    assert (len(expected), reports) == (2, [])
    assert read(lines.encode(encoding)) == (
        expected,
        [
            f"seeds.txt, line 2: the file is not in UTF-8, and was read as {name}, which gives "
            f"{url!r}. If that is wrong, save it as UTF-8."
        ],
    )
    assert read(f"# {url}\n{A}\n".encode(encoding)) == (urls(A), [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_unicode_needs_no_message_whatever_a_comment_declares(encoding, read):
    lines = f'# <meta charset="gbk"> -*- coding: big5 -*-\n{B}招标\n'
    assert read(lines.encode(encoding)) == (urls(B + "%E6%8B%9B%E6%A0%87"), [])


@pytest.mark.parametrize(
    ("typed", "values", "doubted"),
    [
        (["0,5", "1.200", "1,200"], [0.5, 1200, 1.2], None),
        (["0.5", "1.200", "1,200"], [0.5, 1.2, 1200], None),
        (["1.200,5", "1.200", "1 200", "1.200.000"], [1200.5, 1200, 1200, 1200000], None),
        (["1.125", "0.125"], [1.125, 0.125], None),
        (["1.200", "0,5"], [1200, 0.5], None),
        (["1.200", *["1"] * 600, "0,5"], [1.2, *[1] * 600, 0.5], "1.200"),
        (["1.200", "3"], [1.2, 3], "1.200"),
        (["1,200", "3"], [1.2, 3], "1,200"),
    ],
)
def test_thousands_are_told_from_decimals_or_reported(typed, values, doubted, read):
    seeds, reports = read("url;priority\n" + "".join(f"{A};{cell}\n" for cell in typed), "s.csv")
    assert [seed.priority for seed in seeds] == values
    start = f"s.csv, line 2: the priority {doubted!r} can be read in two ways"
    assert [report[: len(start)] for report in reports] == ([start] if doubted else [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_do_not_depend_on_where_blocks_end(monkeypatch, encoding, end):
    lines = ["ascii"] * 30 + [f"上一页 {n} 政府采购" for n in range(30)]
    for size in range(60, 70):
        monkeypatch.setattr(text, "MAX_LINE_BYTES", size)
        stream = io.BytesIO(end.join(lines).encode(encoding))
        assert "".join(text.decode_lines(stream)) == "\n".join(lines)


def test_a_file_is_streamed_and_an_endless_line_refused(monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE_BYTES", 1000)
    stream = io.BytesIO(f"{A}\n".encode() * 5000 + b"x" * 5000)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(stream))
    seeds = read_seeds(["-"], pytest.fail)
    assert next(seeds) == Seed(A)
    assert stream.tell() < 10_000
    with pytest.raises(UsageError, match="a line is longer"):
        list(seeds)


def test_a_table_reads_the_same_however_it_is_saved(read):
    chance = random.Random(1)
    addresses = [A, B, A + "?ll=1,2", A + ";v=1", A + "?a=1|2", "https://c.cn:81/a.html"]
    names = [
        "政府采购",
        "Acme, Inc.",
        'The "best"',
        "a;b",
        "two\nlines",
        "Amazon.com",
        "",
        "#1 site",
    ]
    for _ in range(300):
        seeds = [Seed(chance.choice(addresses), chance.randrange(9)) for _ in range(4)]
        header = chance.choice([["Name", "URL", "Priority"], ["网站名称", "网址", "优先级"]])
        rows = [header, *([chance.choice(names), url, rank] for url, rank in seeds)]
        order = chance.sample(range(3), 3)
        rows = [[row[column] for column in order] for row in rows]
        rows.insert(chance.randrange(5), chance.choice([[], ["", "", ""], ["# a comment"]]))
        rows = chance.choice([[], [["每日监控清单, 2024"], []]]) + rows
        output = io.StringIO()
        quoting = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        csv.writer(output, delimiter=chance.choice(",;\t|"), quoting=quoting).writerows(rows)
        data = output.getvalue().encode(chance.choice(["utf-8", "utf-8-sig", "utf-16", "gbk"]))
        assert read(data, chance.choice(["s.csv", "s.txt"])) == (seeds, []), output.getvalue()


def test_any_line_gives_a_seed_or_a_report(read):
    chance = random.Random(2)
    pieces = [*"a1.,;:/@?=\"' \t([)]，。：／招", "http://", "www.", "a.cn", ".pdf"]
    for _ in range(1500):
        line = "x" + "".join(chance.choices(pieces, k=chance.randrange(12)))
        seeds, reports = read(f"{B}\n{line}", chance.choice(["s.csv", "s.txt"]))
        assert seeds[0] == Seed(B)
        assert seeds[1:] or reports, line


def test_a_workbook_with_sheets_hyperlinks_and_formulas(read):
    book = openpyxl.Workbook()
    sheet = book.active
    for row in (["监控清单"], [], ["序号", "链接", "优先级"], [1, "打开", 2], [2, B], [3, "待定"]):
        sheet.append(row)
    sheet["B4"].hyperlink = A
    sheet["B5"].hyperlink = "http://typed-over.cn/"
    sheet.merge_cells("C4:C5")
    book.create_sheet("More").append(["C", '=HYPERLINK("http://c.cn/","open")'])
    book["More"].append([None, '="http://"&A1'])
    book.create_sheet("Old").append(["http://old.cn/"])
    book["Old"].sheet_state = "hidden"

    seeds, reports = read(saved(book), "s.xlsx")

    assert seeds == [Seed(A, 2), Seed(B, 2), Seed("http://c.cn/")]
    assert reports == [
        "s.xlsx, sheet Sheet, row 6: '待定' is no URL.",
        "s.xlsx, sheet More, row 2: '=(a formula)' is no URL.",
        "s.xlsx, sheet Old: the sheet is hidden. Unhide it to crawl its URLs.",
    ]


def test_a_strict_workbook_with_a_far_cell(read):
    book = openpyxl.Workbook()
    book.active["ZZ1000000"] = A
    source, output = zipfile.ZipFile(io.BytesIO(saved(book))), io.BytesIO()
    usual = b"schemas.openxmlformats.org/spreadsheetml/2006"
    with zipfile.ZipFile(output, "w") as strict:
        for name in source.namelist():
            strict.writestr(
                name, source.read(name).replace(usual, b"purl.oclc.org/ooxml/spreadsheetml")
            )
    assert read(output.getvalue(), "s.xlsx") == (urls(A), [])


def xls(rows):
    """An Excel 97 workbook of one sheet, in a compound file of 512-byte sectors."""

    def record(kind, data=b""):
        return struct.pack("<HH", kind, len(data)) + data

    def start(kind):
        return record(0x809, struct.pack("<4H8x", 0x600, kind, 0, 1997))

    def cell(row, column, value):
        place = struct.pack("<3H", row, column, 0)
        if isinstance(value, str):
            return record(
                0x204, place + struct.pack("<HB", len(value), 1) + value.encode("utf-16-le")
            )
        return record(0x203, place + struct.pack("<d", value))

    def entry(name, kind, child, first, size):
        name = (name + "\0").encode("utf-16-le")
        return struct.pack(
            "<64sHBBiii36xiI4x", name, len(name), kind, 1, -1, -1, child, first, size
        )

    book = start(5) + record(0x85, struct.pack("<I4B1s", 37, 0, 0, 1, 0, b"S")) + record(0xA)
    cells = b"".join(cell(r, c, v) for r, row in enumerate(rows) for c, v in enumerate(row))
    stream = (book + start(0x10) + cells + record(0xA)).ljust(4096, b"\0")
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H10x8i", 0x3E, 3, 0xFFFE, 9, 6, 1, 1, 0, 4096, -2, 0, -2, 0
    )
    chains = struct.pack("<10i", -3, -2, *range(3, 10), -2)
    entries = entry("Root Entry", 5, 1, -2, 0) + entry("Workbook", 2, -1, 2, 4096)
    sectors = (header + bytes(4)).ljust(512, b"\xff") + chains.ljust(512, b"\xff")
    return sectors + entries.ljust(512, b"\0") + stream


def test_an_xls_workbook(read):
    data = xls([["序号", "网址", "优先级"], [1, A, 2.5], [2, "b.cn"]])
    assert read(data, "s.xls") == ([Seed(A, 2.5), Seed(B)], [])
