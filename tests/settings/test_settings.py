import re
import runpy
from pathlib import Path

import pytest
from sites import crawl, page

from mrcrawl import Crawler, Settings, Store, UsageError
from mrcrawl.settings.files import read_settings

ROOT = Path(__file__).parents[2]
CLEAN = 'depth = 2\ndelay = "1m30s"\nscope = "domain"\ninclude = ["招标公告", "采购"]\n'


def read(tmp_path, data):
    (tmp_path / "settings.toml").write_bytes(data.encode() if isinstance(data, str) else data)
    return read_settings(tmp_path / "settings.toml")


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("gbk"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("depth", "Depth").replace("domain", "DOMAIN"),
        CLEAN.replace("2", '"2"').replace('"1m30s"', "90"),
    ],
)
def test_file_as_people_save_it(saved, tmp_path):
    expected = Settings(depth=2, delay=90, scope="domain", include=["招标公告", "采购"])
    assert read(tmp_path, saved) == expected


def test_comment_that_names_an_encoding_is_only_a_comment(tmp_path, caplog):
    assert read(tmp_path, '# <meta charset="gbk">\nexclude = "招标"').exclude == ("招标",)
    assert not caplog.messages


def test_guessed_encoding_is_named_if_a_value_depends_on_it(tmp_path, caplog):
    assert read(tmp_path, "# 招標公告\ndepth = 1".encode("big5")).depth == 1
    assert not caplog.messages
    assert read(tmp_path, "exclude = '招標公告'".encode("big5")).exclude == ("招標公告",)
    assert "was read as Big5, which gives '招標公告'" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dealy = 1", "unknown setting dealy. Did you mean delay?"),
        ("[fetch]\ndelay = 1", "unknown section [fetch]"),
        ("max-pages = 1\nmax_pages = 2", "max_pages is set twice"),
        ("depth = -1", "depth"),
        ("delay = 1\r\ndepth =\xa02", "The no-break space there may stand only inside"),
        ("max_host_pages = false", "max_host_pages: write a number"),
        ("max_bytes = true", "max_bytes: write a number"),
        ("[hosts.example.org]\ndelay = 2", "Put a host name in quotes"),
        ('seeds = ["example.org"]', "go in the command"),
        ("scope = domain", "straight quotes"),
        ('include = "\\d+"', "single quotes"),
        ('[hosts."a.org"]\nusername = "me"\npassword = "hunter2"', "name a secret"),
    ],
)
def test_fault_is_named_with_its_file(text, message, tmp_path):
    with pytest.raises(UsageError, match=re.escape(message)) as raised:
        read(tmp_path, text)
    assert "settings.toml" in str(raised.value)
    assert "hunter2" not in str(raised.value)


def test_flags_come_before_the_file_and_both_before_the_store(site, store, tmp_path):
    site.serve("/", page())
    crawl(store, site.url(), depth=5, timeout=9, max_pages=1)
    read(tmp_path, "depth = 4\ncontact = 'a@example.org'\nthreads = 7")
    Crawler(store, Settings(threads=8), tmp_path / "settings.toml").run()
    kept = Store(store).settings
    assert (kept.depth, kept.timeout, kept.threads, kept.max_pages) == (4, 9, 8, None)

    read(tmp_path, "depth = 4")
    Crawler(store, config=tmp_path / "settings.toml").run()
    assert Store(store).settings.contact is None


@pytest.mark.parametrize("path", sorted(ROOT.glob("conf/*.toml")), ids=lambda path: path.name)
def test_example_is_valid(path):
    assert read_settings(path).given()


def test_manual_lists_every_setting_as_it_is():
    script = runpy.run_path(str(ROOT / "scripts/settings-table.py"))
    assert script["table"]() in (ROOT / "docs/settings.md").read_text()
