import csv
import random
import re
import unicodedata
from urllib.parse import quote

import pytest

from mrcrawl.base.errors import CrawlError
from mrcrawl.export.mirror import INDEX_NAME, Mirror, Original
from mrcrawl.urls.normalize import normalize


def original(url, filename=None, format="html"):
    return Original(url, filename, format)


def write_mirror(originals, folder):
    mirror = Mirror(folder, originals)
    mirror.write([(each.url, each.url.encode())] for each in originals)
    return len(mirror.paths)


def index_of(folder):
    with (folder / INDEX_NAME).open(encoding="utf-8-sig", newline="") as file:
        return {row["url"]: row["path"] for row in csv.DictReader(file)}


def tree_of(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.mark.parametrize(
    ("url", "filename", "format", "path"),
    [
        ("http://a.cn/", None, "html", "a.cn/index.html"),
        ("https://a.cn/news/2.htm", None, "html", "a.cn/news/2.htm"),
        ("http://a.cn:8080/news", None, "html", "a.cn_8080/news.html"),
        ("http://[::1]:81/a/", None, "html", "[__1]_81/a/index.html"),
        ("http://a.cn/list.php?page=2", None, "html", "a.cn/list.php@page=2.html"),
        ("http://a.cn/wiki/Node.js", None, "html", "a.cn/wiki/Node.js.html"),
        ("http://a.cn/logo.png?v=2", None, "image", "a.cn/logo@v=2.png"),
        ("http://a.cn/get?id=7", None, "pdf", "a.cn/get@id=7.pdf"),
        ("http://a.cn/f/get?id=7", "招标文件（一）.docx", "docx", "a.cn/f/招标文件（一）.docx"),
        ("http://a.cn/get?id=7", "附件1", "pdf", "a.cn/附件1.pdf"),
        ("http://a.cn/get?id=7", "表.xls", "html", "a.cn/表.xls"),
        ("http://a.cn/get", "..\\../up.pdf", "pdf", "a.cn/up.pdf"),
        (f"http://a.cn/{quote('公告/招标')}.pdf", None, "pdf", "a.cn/公告/招标.pdf"),
        (f"http://a.cn/{quote('公告/招标'.encode('gbk'))}.pdf", None, "pdf", "a.cn/公告/招标.pdf"),
        ("http://a.cn/..%2F..%2Fx.css", None, "css", "a.cn/_._.._x.css"),
        ("http://a.cn/aux/NUL.txt", None, "text", "a.cn/_aux/_NUL.txt"),
    ],
)
def test_a_file_gets_a_readable_path(tmp_path, url, filename, format, path):
    assert write_mirror([original(url, filename, format)], tmp_path) == 1
    assert index_of(tmp_path) == {url: path}
    assert (tmp_path / path).read_text() == url


def test_the_url_that_spells_a_name_keeps_it(tmp_path):
    write_mirror([original("http://a.cn/"), original("http://a.cn/index.html")], tmp_path)
    paths = index_of(tmp_path)
    assert paths["http://a.cn/index.html"] == "a.cn/index.html"
    assert re.fullmatch(r"a\.cn/index-\w{8}\.html", paths["http://a.cn/"])


def test_links_in_the_folder_are_not_written_through(tmp_path):
    outside, folder = tmp_path / "outside", tmp_path / "mirror"
    outside.mkdir()
    (outside / "kept").write_text("kept")
    (folder / "b.cn").mkdir(parents=True)
    (folder / "a.cn").symlink_to(outside)
    (folder / "b.cn/soft.html").symlink_to(outside / "kept")
    (folder / "b.cn/dangling.html").symlink_to(outside / "new")
    (folder / "b.cn/hard.html").hardlink_to(outside / "kept")
    urls = ["http://a.cn/kept", *(f"http://b.cn/{n}.html" for n in ("soft", "dangling", "hard"))]

    write_mirror([original(url, format="binary") for url in urls], folder)

    assert tree_of(outside) == {"kept": b"kept"}
    assert [(folder / index_of(folder)[url]).read_text() for url in urls] == urls


def test_a_later_run_may_need_a_folder_where_a_file_is(tmp_path):
    first = original("http://a.cn/a", format="binary")
    write_mirror([first], tmp_path)
    write_mirror([first, original("http://a.cn/a/b")], tmp_path)
    assert [(tmp_path / path).read_text() for path in index_of(tmp_path).values()] == [
        "http://a.cn/a",
        "http://a.cn/a/b",
    ]


def test_a_file_in_place_of_the_folder_is_a_clear_error(tmp_path):
    (tmp_path / "mirror").touch()
    with pytest.raises(CrawlError, match="Cannot write the mirror"):
        write_mirror([], tmp_path / "mirror")


PIECES = [
    *["a", "A", "a.", "a ", "a.html", "index.html", "INDEX.HTML", "", ".", "..", "../..", "\\.."],
    *["é", "e\u0301", "É", "ß", "ss", "ı", "I", "con", "COM1.txt", "nul .x", "a:b", "a_b", "a\0"],
    *["-rf", "=1", "\u202e", "LONGNA~1", "招标", "招" * 120, "x" * 300, "😀" * 90, INDEX_NAME],
    *["x" * 300 + ".tar.gz", "a\n", "%", "%41", "con" + " " * 200 + "x"],
]


def random_original(chance):
    host = chance.choice(["a.cn", "a.cn.", "a.cn:81", "a.cn_81", INDEX_NAME, "con", "h" * 250])
    depth = chance.choice([1, 1, 1, 2, 2, 3, 40])
    encoding = chance.choice(["utf-8", "gb18030"])
    path = "/".join(quote(p, "", encoding) for p in chance.choices(PIECES, k=depth))
    query = chance.choice(["", "", "?", "?" + quote(chance.choice(PIECES))])
    url = normalize(f"{chance.choice(['http', 'https'])}://{host}/{path}{query}")
    filename = chance.choice([None, None, chance.choice(PIECES)])
    return original(url, filename, chance.choice(["html", "pdf", "binary"]))


@pytest.mark.parametrize("seed", range(2))
def test_any_urls_get_their_own_portable_files_in_any_order(tmp_path, seed):
    chance = random.Random(seed)
    originals = list({o.url: o for o in (random_original(chance) for _ in range(400))}.values())
    folder = tmp_path / "deep/in/mirror"

    assert write_mirror(originals, folder) == len(originals)

    tree, paths = tree_of(folder), index_of(folder)
    assert len(tree_of(tmp_path)) == len(tree) == len(originals) + 1
    assert {url: tree[path].decode() for url, path in paths.items()} == {
        each.url: each.url for each in originals
    }
    entries = [path.relative_to(folder).as_posix() for path in folder.rglob("*")]
    for fold in (str.upper, str.casefold):
        assert len({fold(unicodedata.normalize("NFD", e)) for e in entries}) == len(entries)
    for entry in entries:
        name = entry.rpartition("/")[2]
        assert len(entry.encode("utf-16-le")) <= 400
        assert not re.search(r'[<>:"\\|?*\0-\x1f\u202e]|[. ]$|^[.-]|~\d', name)
        assert name.split(".")[0].strip().upper() not in {"CON", "NUL", "COM1"}

    chance.shuffle(originals)
    for target in (folder, tmp_path / "other"):
        write_mirror(originals, target)
        assert tree_of(target) == tree
