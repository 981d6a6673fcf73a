import os
import re
from pathlib import Path
from statistics import fmean

import docx
import pytest
from sites import crawl, json_lines, page, rows

from mrcrawl import Settings, UsageError
from mrcrawl.topics.topic import topic_words

MANUAL = Path("/usr/share/doc/postgresql-doc-15/html")
TEA = "Green tea is steamed, and black tea is left to darken. Brew the leaves, and pour the tea."
MORE_TEA = "To brew good tea, warm the pot. Tea leaves need room, so pour slowly over loose tea."
FERNS = "Ferns like shade. Divide a fern in spring, and keep young ferns damp until fronds show."


def on_topic(store):
    return {url.rpartition("/")[2] for url, row in rows(store, "pages").items() if row["on_topic"]}


@pytest.fixture
def garden(site):
    site.serve("/", page("Welcome", "/1", "/2", "/3"))
    site.serve("/1", page(MORE_TEA))
    site.serve("/2", page(FERNS))
    site.serve("/3", page("现对茶叶采购项目公开招标，招标文件见附件。", title="招标公告"))
    return site


@pytest.mark.slow
@pytest.mark.skipif(
    not MANUAL.is_dir() and not os.environ.get("CI"), reason="needs postgresql-doc-15"
)
def test_a_hundred_pages_of_the_postgresql_manual_hold_most_of_a_topic(site, store):
    seed, texts, harvests = site.url("/index.html"), {}, []
    for file in MANUAL.glob("*.html"):
        site.serve(f"/{file.name}", markup := file.read_text())
        texts[site.url(f"/{file.name}")] = re.sub("<[^>]*>", "", markup).lower()
    for topic in ("replication standby", "trigger", "collation locale"):
        wanted = {url for url, text in texts.items() if sum(map(text.count, topic.split())) >= 8}
        found = rows(crawl(store / topic, seed, topic=topic, max_pages=100), "pages")
        assert len(found) == 100
        harvests.append(len(wanted & found.keys()) / len(wanted))
    assert fmean(harvests) >= 0.55


def test_export_leaves_out_off_topic_pages(garden, store, command):
    crawl(store, garden.url())
    command("reparse", store, "--topic", "Fern，招标")
    found = json_lines(command("export", store, "pages", "--on-topic").out)
    assert {row["url"]: row["keywords"] for row in found} == {
        garden.url("/2"): "fern",
        garden.url("/3"): "招标",
    }


def test_a_new_topic_or_threshold_judges_stored_pages_again(garden, store):
    assert on_topic(crawl(store, garden.url(), topic="tea")) == {"1"}
    assert on_topic(crawl(store, topic="ferns", max_pages=0)) == {"2"}
    assert on_topic(crawl(store, topic_threshold=0.99, max_pages=0)) == set()
    assert len(garden.paths()) == 4


def test_the_crawl_tunnels_a_bounded_way_and_goes_on_if_the_bound_is_raised(site, store):
    for number, text in enumerate(["Home", "Dull", TEA, "Plain", "Grey", "Drab", MORE_TEA]):
        site.serve(f"/{number}", page(text, f"/{number + 1}"))
    urls = rows(crawl(store, site.url("/0"), topic="tea", tunnel=2, depth=6), "urls")
    assert site.paths() == [f"/{number}" for number in range(6)]
    assert "off topic" in urls[site.url("/6")]["reason"]
    assert on_topic(crawl(store, tunnel=3)) == {"2", "6"}
    assert site.paths()[6:] == ["/6"]


def test_a_sitemap_is_read_before_links_that_promise_nothing(site, store):
    site.serve("/robots.txt", f"Sitemap: {site.url('/map.xml')}")
    site.serve("/map.xml", f"<urlset><url><loc>{site.url('/tea')}</loc></url></urlset>")
    site.serve("/", page(f"{FERNS} {FERNS} Tea.", *(f"/{number}" for number in range(40))))
    site.serve("/tea", page(TEA))
    site.serve("*", page("Nothing"))
    assert on_topic(crawl(store, site.url(), topic="tea", max_pages=8)) == {"tea"}


def test_examples_in_any_format_make_a_topic_that_outlives_them(garden, store, tmp_path):
    (folder := tmp_path / "examples").mkdir()
    document = docx.Document()
    document.add_paragraph(TEA)
    document.save(folder / "tea.docx")
    (folder / "more.txt").write_text("Tea is a drink. We brew tea from leaves.", "utf-16")
    (folder / "Thumbs.db").write_bytes(bytes(100))
    assert on_topic(crawl(store, garden.url(), topic_example=folder, max_pages=1)) == set()
    folder.rename(tmp_path / "elsewhere")
    assert on_topic(crawl(store)) == {"1"}


def test_a_chinese_example_in_gbk(garden, store, tmp_path):
    text = "道路维修项目招标公告\n本项目公开招标，采购人为市交通局。招标文件可在采购中心领取。"
    (example := tmp_path / "例子.txt").write_text(text, "gbk")
    assert on_topic(crawl(store, garden.url(), topic_example=example)) == {"3"}


def test_examples_that_give_no_topic_are_named(tmp_path):
    (tmp_path / "empty.txt").touch()
    (tmp_path / "dull.txt").write_text("It is what it is.")
    for settings, cause in [
        (Settings(topic_example=tmp_path / "missing.txt"), "missing.txt: No such file"),
        (Settings(topic_example=tmp_path / "empty.txt"), "nothing can be read from .*empty.txt"),
        (Settings(topic_example=tmp_path / "dull.txt"), "no telling words"),
        (Settings(topic=str(tmp_path / "dull.txt")), "--topic-example"),
    ]:
        with pytest.raises(UsageError, match=cause):
            topic_words(settings)
