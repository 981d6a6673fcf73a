from urllib.parse import quote

import pytest

from mrcrawl.parse.filenames import file_name

NAME = "招标文件.doc"
SCRIPT = "http://site.test/download.jsp?id=7"


@pytest.mark.parametrize(
    ("parameters", "name"),
    [
        (b'filename="a; b.doc"; size=3', "a; b.doc"),
        (b"FILENAME = two words.doc;", "two words.doc"),
        (rb'filename="say \"hi\".doc"', 'say "hi".doc'),
        (b"filename=x.doc; filename*=UTF-8''" + quote(NAME).encode(), NAME),
        (b"filename*=gbk'zh'" + quote(NAME, encoding="gbk").encode(), NAME),
        (b"filename*=iso-8859-1''caf%E9.doc", "café.doc"),
        (b"filename*0*=utf-8''%E6%8B%9B; filename*1=.doc", "招.doc"),
        (b"filename=" + quote(NAME).encode(), NAME),
        (b"filename=" + quote(quote(NAME)).encode(), NAME),
        (b"filename=" + quote(NAME, encoding="gbk").encode(), NAME),
        (b"filename=%E6%8B%9B+1.doc", "招 1.doc"),
        (b"filename=C++ 100%.doc", "C++ 100%.doc"),
        (b'filename="%s"' % NAME.encode(), NAME),
        (b'filename="%s"' % NAME.encode("gbk"), NAME),
        (b'filename="%s"' % "乗车.doc".encode("gbk"), "乗车.doc"),
        (b'filename="%s"' % "通知.doc".encode("gbk"), "通知.doc"),
        (b'filename="%s"' % "目录.doc".encode("gbk"), "目录.doc"),
        (b'filename="%s"' % "Größe.doc".encode("latin-1"), "Größe.doc"),
        (b'filename="%s"' % "Да, ёж.doc".encode(), "Да, ёж.doc"),
        (b'filename="=?UTF-8?B?5oubLmRvYw==?="', "招.doc"),
        (rb'filename="..\..\a.doc"', "a.doc"),
        (b"filename=%2E%2E%2Fa%00%0A.doc", "a.doc"),
        (b"filename=" + b"a" * 300 + b".doc", "a" * 196 + ".doc"),
        (b'filename=".."', "download.doc"),
    ],
)
def test_name_from_the_header(parameters, name):
    assert file_name(SCRIPT, b"attachment; " + parameters, None, "doc") == name


@pytest.mark.parametrize(
    ("url", "anchor", "format", "name"),
    [
        (SCRIPT, f"附件：{NAME}（32KB）", "doc", NAME),
        (SCRIPT, "招标文件", "doc", NAME),
        (SCRIPT, "点击下载", "pdf", "download.pdf"),
        (SCRIPT, "2025/26 plan", "pdf", "2025_26 plan.pdf"),
        (f"{SCRIPT}&name={quote(NAME, encoding='gbk')}", "下载", "doc", NAME),
        ("http://site.test/P020260305123.doc", "招标文件", "doc", NAME),
        ("http://site.test/report.pdf?v=2", "Our year", "pdf", "report.pdf"),
        (f"http://site.test/{quote(NAME)}", None, "html", NAME),
        (SCRIPT, NAME, "html", None),
        ("http://site.test/a.html", "News", "html", None),
    ],
)
def test_name_from_the_anchor_or_address(url, anchor, format, name):
    assert file_name(url, None, anchor, format) == name
