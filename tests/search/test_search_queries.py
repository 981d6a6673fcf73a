"""Queries against one crawl of two small sites."""

import random

import documents
import pytest
from sites import LoopbackSite, Reply, crawl, json_lines, page

from mrcrawl import Store, UsageError
from mrcrawl.cli.main import main
from mrcrawl.search.searcher import Searcher

FILLER = "Nothing of note stands in this sentence. " * 200
SENTENCE = "南京市长江大桥维修工程由中华人民共和国交通运输部批准"
PAGES = {
    "/ferns": page("Ferns grow in damp shade. Published: 2024-05-02", title="Growing ferns"),
    "/tea": page("Green tea likes shade, as ferns do. Published: 2025-03-10", title="Tea"),
    "/guide/black": page("Tea that is black, not green. Published: 2025-04-01", title="Leaves"),
    "/long": page(f"{FILLER}The café studies zebra crossings. {FILLER}", title="Long"),
    "/code": page("Run pg_dump for lot DEMO-2025-01.", title="Code"),
    "/apart": page("The dump of pg is a demo from 2025.", title="Apart"),
    "/tender": page("预算金额为48万元。采购绿茶，招 标 公 告见附件。", title="温室改造"),
    "/cities": page("İstanbul, Αθήνα, Орёл: 1,250 miles.", title="Cities"),
    "/bird": page("A red kite."),
    "/toy": page("A kite, red."),
    "/stops": page("这是一招。标准未定。", title="其他"),
    "/kana": page("東京タワーはたかいです", title="塔"),
    "/silent": page("No word here tells what it is.", title="Untitled"),
    "/chrome": "<title>Chrome</title><nav><a href=/>Gazebo</a></nav><main><p>Plain.</p></main>",
    "/escape": page("Beware \x1b[2J of the terminal.", title="Beware"),
    **{f"/copy/{n}": page("One sundial, many addresses.", title="Sundial") for n in range(230)},
    "/dial": page(f"{FILLER} A sundial of its own.", title="Other"),
}


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("search") / "store"
    with (
        LoopbackSite() as site,
        LoopbackSite("127.0.0.2") as other,
        pytest.MonkeyPatch.context() as m,
    ):
        m.setattr(documents, "HEADING", SENTENCE)
        for path, body in PAGES.items():
            site.serve(path, body)
        name = {"Content-Disposition": 'attachment; filename="quarterly-budget.doc"'}
        site.serve("/file?id=1", Reply(documents.doc(), headers=name))
        site.serve("/pictures", page("Look.", "/silent").replace(">/silent<", ">kingfisher<"))
        links = "".join(f'<a href="{path}"></a>' for path in [*PAGES, "/file?id=1", "/pictures"])
        site.serve("/", f"<title>Home</title>{links}")
        other.serve("/", page("Ferns of another host.", title="Elsewhere"))
        crawl(folder, site.url(), other.url())
    assert main(["index", str(folder)]) == 0
    return folder


@pytest.fixture(scope="module")
def searcher(crawled):
    return Searcher(Store(crawled))


def paths(results):
    return ["/" + hit.url.split("/", 3)[3] for hit in results.hits]


def marked(text):
    return [part for part, is_marked in text.parts() if is_marked]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("green tea", "/tea /guide/black"),
        ('"green tea"', "/tea"),
        ("“green tea”", "/tea"),
        ('"green tea', "/tea"),
        ("ＧＲＥＥＮ　Tea -black", "/tea"),
        ('tea -"green tea"', "/guide/black"),
        ("zebra OR pg_dump", "/long /code"),
        ("zebra AND cafe", "/long"),
        ("zebra tea", ""),
        ("zebra | pg_dump", "/long /code"),
        ("green tea NOT black", "/tea"),
        ("black NOT GREEN", "/guide/black"),
        ("green tea –black", "/tea"),
        ("shade green, zebra;pg_dump", "/tea /long /code"),
        ("shade, zebra, -green", "/ferns /long"),
        ("(zebra, likes) -(cafe, dump)", "/tea"),
        ("1,250", "/cities"),
        ("250,1", ""),
        ("ferns (site:127.0.0.2 OR site:127.0.0.3)", "/"),
        ("ferns NOT site:127.0.0.2", "/ferns /tea"),
        ("format:Word", "/file?id=1"),
        ("长江大桥的维修", "/file?id=1"),
        ("study crossing", "/long"),
        ("demo-2025-01", "/code"),
        ("title:fern", "/ferns"),
        ("kingfisher", "/silent /pictures"),
        ("quarterly budget", "/file?id=1"),
        ("gazebo", "/chrome /"),
        ("ferns site:127.0.0.2", "/"),
        ("ferns -site:127.0.0.2", "/ferns /tea"),
        ("tea Site: HTTP://127.0.0.1/guide/", "/guide/black"),
        ("tea site:127.0.0.1:1", ""),
        ("format:doc", "/file?id=1"),
        ("filetype：.DOC,pdf", "/file?id=1"),
        ("shade -format:html", ""),
        ("采购 lang:zh-CN", "/tender"),
        ("采购 lang:en", ""),
        ("shade after:2025-03-10", "/tea"),
        ("shade before:2025/3/10", "/ferns"),
        ("tea date:2025年3月", "/tea"),
        ("date:2024..2025-03", "/ferns /tea"),
        ("tea after:2025 before:2024", ""),
        ("Title: ferns grow", ""),
        ("市长", "/file?id=1"),
        ("人民", "/file?id=1"),
        ("长江大桥", "/file?id=1"),
        ("交通运输部维修大桥", "/file?id=1"),
        ('"大桥工程"', ""),
        ("招标", "/tender"),
        ("茶", "/tender"),
        ("title:室", "/tender"),
        ('"为48万"', "/tender"),
        ("タワー たかい", "/kana"),
        ("", ""),
        ("*", ""),
    ],
)
def test_a_query_finds_exactly(searcher, query, expected):
    assert sorted(paths(searcher.search(query))) == sorted(expected.split())


def test_any_stretch_of_a_chinese_sentence_in_a_doc_is_found_and_marked(searcher):
    for start in range(len(SENTENCE)):
        for size in (1, 2, 3, 5):
            word = SENTENCE[start : start + size]
            for query in (word, f'"{word}"'):
                (hit,) = searcher.search(f"{query} format:doc").hits
                assert word in "".join(marked(hit.title) + marked(hit.snippet))


@pytest.mark.parametrize(
    ("query", "word"), [("istanbul", "İstanbul"), ("ΑΘΗΝΑ", "Αθήνα"), ("орел", "Орёл")]
)
def test_accents_do_not_count_in_other_alphabets(searcher, query, word):
    (hit,) = searcher.search(query).hits
    assert marked(hit.snippet) == [word]


@pytest.mark.parametrize(
    "typed", [["green", "tea", "-black"], ["-html -black green tea"], ["-hot", "green", "-black"]]
)
def test_a_word_with_a_minus_is_no_flag(crawled, capsys, typed):
    assert main(["search", str(crawled), *typed, "--json", "--limit", "5"]) == 0
    assert [hit["title"] for hit in json_lines(capsys.readouterr().out)] == ["Tea"]


def test_a_title_counts_for_more_than_the_text(searcher):
    assert paths(searcher.search("ferns"))[0] == "/ferns"


def test_words_in_the_typed_order_rank_higher(searcher):
    assert paths(searcher.search("red kite")) == ["/bird", "/toy"]
    assert paths(searcher.search("kite red")) == ["/toy", "/bird"]


def test_the_snippet_comes_from_deep_in_the_text(searcher):
    (hit,) = searcher.search('cafe study "zebra crossing"').hits
    assert marked(hit.snippet) == ["café studies zebra crossings"]
    assert len(hit.snippet.text) < 240


def test_copies_are_folded_and_hide_no_other_page(searcher):
    results = searcher.search("sundial")
    assert [hit.copies for hit in results.hits] == [229, 0]
    assert (paths(results)[1], results.total, results.more) == ("/dial", 231, False)


def test_pages_of_results_follow_on(searcher):
    whole = paths(searcher.search("format:html", 100))
    parts = [searcher.search("format:html", 4, offset) for offset in range(0, len(whole), 4)]
    assert [path for part in parts for path in paths(part)] == whole
    assert [part.more for part in parts] == [True] * (len(parts) - 1) + [False]


@pytest.mark.parametrize(
    ("query", "cause"),
    [("after:soon", "no date"), ("date:01/02/2025", "two ways"), ("a " * 1001, "2,000")],
)
def test_a_wrong_query_is_explained(searcher, query, cause):
    with pytest.raises(UsageError, match=cause):
        searcher.search(query)


def test_no_query_is_a_crash(searcher):
    chance = random.Random(9)
    parts = [
        *"\"'-:*()[]{}\\/^~.,|+?%#@ \n\0",
        "\ud800",
        "\u0301",
        "\u0e31",
        "ß",
        "İ",
        "ſite:",
        "㍿",
    ]
    parts += (
        "site: format: after: date: title: lang: OR AND NOT .. 2025 0 茶 招标 tea 😀 ー ﷺ".split()
    )
    parts += [" ", " OR ", "site:127.0.0.1/", "[::1]", "a" * 300]
    answered = 0
    for _ in range(1500):
        try:
            searcher.search("".join(chance.choices(parts, k=chance.randint(1, 7))), 2)
            answered += 1
        except UsageError:
            pass
    assert answered > 1000


def test_json_has_a_hit_a_line(crawled, capsys):
    assert main(["search", str(crawled), "green", "tea", "--json"]) == 0
    first, second = json_lines(capsys.readouterr().out)
    assert (first["title"], first["published"]) == ("Tea", "2025-03-10")
    assert first["url"].endswith("/tea") and first["score"] > second["score"]
    assert [first["snippet"][a:b] for a, b in first["highlights"]] == ["Green tea"]


def test_a_page_cannot_steer_the_terminal(crawled, capsys):
    assert main(["search", str(crawled), "beware terminal"]) == 0
    printed = capsys.readouterr().out
    assert "of the terminal" in printed and "\x1b" not in printed
