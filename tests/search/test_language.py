"""The query language, answered by the scanner and by the index, which must agree."""

import random
from datetime import date, datetime, timedelta

import pytest
import tantivy

from mrcrawl import UsageError
from mrcrawl.search.conditions import TEXT, Term, Vocabulary, facts_of
from mrcrawl.search.matching import matches
from mrcrawl.search.query import parse_query
from mrcrawl.search.scanner import Page, Scanner, Words
from mrcrawl.search.schema import Source, documents, schema
from mrcrawl.search.snippets import context
from mrcrawl.search.tokens import indexed, stems, tokens

TYPES = {"budget": "money", "deadline": "datetime", "buyer": "name", "kind": "choice"}
TYPES |= {"subject": "passage", "编号": None}
PLAIN = Vocabulary(TYPES, {"kind": ["tender", "award"]})
PRESET = PLAIN._replace(plain=("title", "subject"))
NOON = datetime.combine(date.today(), datetime.min.time()) + timedelta(hours=12)
PAGES = {
    "a": (
        "图书 and old maps",
        "(一)软件和保险 ZB-2025-01, 09:30, green tea, is not null, Date: today, subtitle:none "
        "Old\nBridges: 两台ＣＴ 机, 1,500",
        {"编号": "ZB-2025-01", "budget": -5.0},
    ),
    "b": (
        "電梯采购公告",
        "投标人须购买保险。",
        {"budget": 500000.0, "deadline": NOON, "buyer": "市第一人民医院", "kind": "tender"},
    ),
    "c": (
        "电梯维保",
        "维修 道路 工程",
        {"budget": 500000.01, "deadline": NOON + timedelta(8), "buyer": "中学", "kind": "award"},
    ),
    "d": ("服务项目", "车辆保险 道路工程", {"subject": "车辆保险, road works", "kind": "tender"}),
}


@pytest.fixture(scope="module")
def searcher():
    index = tantivy.Index(schema())
    writer = index.writer(15_000_000, 1)
    for name, (title, text, fields) in PAGES.items():
        page = dict.fromkeys(["raw_title", "filename", "published"])
        page |= {"url": f"http://{name}.test/", "title": title, "text": text, "main_text": text}
        page |= {"format": "html", "language": "zh", "fetched_at": NOON}
        writer.add_document(*documents([Source(page, "", None, 0, facts_of(fields))]))
    writer.commit()
    index.reload()
    return index.searcher()


def test_the_index_gets_the_stems_that_a_query_looks_for():
    chance, parts = (
        random.Random(4),
        [*"  \n\n.-_'’—<\xa0\u0301\xad１é İßёΣ招標公⼈ｶก한ﬁ😀", "Running"],
    )
    texts = ["".join(chance.choices(parts[: 20 + n % 15], k=n % 13)) for n in range(2000)]
    for text, terms in zip(texts, indexed(texts), strict=True):
        assert terms.stems.split() == stems(tokens(text)), text


def scanned(query):
    words, day = Words([query.condition]), NOON.replace(hour=0)
    pages = [
        Page(f"http://{name}.test/", title, "html", "zh", day, facts_of(fields))
        for name, (title, _, fields) in PAGES.items()
    ]
    scanner = Scanner(words, pages)
    for number, (title, text, _) in enumerate(PAGES.values()):
        scanner.add(number, words.found(TEXT, title) + words.found(TEXT, text))
    return "".join(list(PAGES)[number] for number in sorted(scanner.matching(query.condition)))


def searched(searcher, query):
    hits = searcher.search(matches(query), 10).hits
    return "".join(sorted(searcher.doc(address)["url"][0][7] for _, address in hits))


def cases(text):
    return [tuple(part.strip() for part in line.split("=>")) for line in text.strip().split("\n")]


@pytest.mark.parametrize(
    ("typed", "expected"),
    cases("""
    bridge => a
    ridge =>
    "old bridges" CT机 1,500 => a
    "bridges old" =>
    软件 -保险 =>
    软件　－维修 => a
    软件 NOT 保险 =>
    -保险 => c
    软件 -保险, 维修 => c
    软件，维修、-保险 => c
    软件|维修 => ac
    保险 软件 OR 车辆 => ad
    (软件, 车辆) 保险 -tea => d
    (软件 tea)OR(维修 道路) => ac
    TITLE：图书 title: 图书 intitle:"old maps" => a
    title:软件 =>
    title:图书,服务 => ad
    title:图书,title:服务 => ad
    title:(电梯 -维保) => b
    软件 AND 保险 「green tea」 IS NOT NULL => a
    ZB-2025-01 09:30 subtitle:none "date: today" (一) => a
    ZB-2025-02 =>
    道路工程 => cd
    site:a.test site:b.test 保险 => ab
    -site:a.test,b.test format:html lang:zh-CN date:today => cd
    after:tomorrow =>
    编号:zb-2025-01 => a
    budget:>500000 => c
    budget:>=500,000 => bc
    budget: ＞ 50万 => c
    budget≥0.5m => bc
    budget:50万元 => b
    budget:-10..500k => ab
    budget:<0 => a
    budget:* => abc
    -budget:<=500000 => cd
    budget:>500000, 车辆 => cd
    deadline:>today => c
    deadline:>=today => bc
    deadline:today..today+7d => b
    deadline:<2020-01-01T09:30 =>
    buyer:医院 => b
    buyer:学 => c
    buyer:医院，中学 => bc
    buyer:人民 buyer:中学 =>
    kind:Tender => bd
    kind:tender,award -subject:road => bc
    title:电梯 -title:维保 budget:>499999 => b
    """),
)
def test_the_scanner_and_the_index_find_the_same(searcher, typed, expected):
    query = parse_query(typed, PLAIN)
    assert (scanned(query), searched(searcher, query)) == (expected, expected)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("保险", "d"),
        ("text:保险", "abd"),
        ("电梯 -保险", "bc"),
        ("采购电梯", "b"),
        ("服务 road", "d"),
    ],
)
def test_with_a_preset_plain_words_look_at_what_is_bought(searcher, typed, expected):
    query = parse_query(typed, PRESET)
    assert (scanned(query), searched(searcher, query)) == (expected, expected)


def test_only_a_ranked_search_lets_a_run_fall_apart_in_the_whole_text():
    assert scanned(parse_query("工程道路", PLAIN)) == ""
    assert scanned(parse_query("工程道路", PLAIN, ranked=True)) == "cd"


def test_any_query_has_one_answer(searcher):
    chance = random.Random(4)
    parts = [*'()",-|', " ", " ", " ", " OR ", " -", "电梯", "保", "险 ", "tea", "old", "maps", "1"]
    parts += (
        "title: text: buyer: 医院 budget:>500000 deadline:<=today kind:award site:b.test".split()
    )
    answered = 0
    for _ in range(1000):
        typed = "".join(chance.choices(parts, k=chance.randint(1, 8)))
        try:
            query = parse_query(typed, chance.choice([PLAIN, PRESET]))
        except UsageError:
            continue
        assert scanned(query) == searched(searcher, query), typed
        answered += bool(scanned(query))
    assert answered > 100


@pytest.mark.parametrize(
    ("typed", "cause"),
    cases("""
    budgit:5 => Did you mean budget
    price:>5 => no field price. Its fields are budget
    winner:医院 => no field winner
    budget:>much => no amount
    budget:>500.000 => two ways
    deadline:>soon => no date
    编号:>5 => give it type
    buyer:* => needs a word
    kind:tendre => one of tender, award
    ((((((((((((((((((((((((a => 20 brackets
    """),
)
def test_a_filter_that_could_find_nothing_is_refused(typed, cause):
    with pytest.raises(UsageError, match=cause):
        parse_query(typed, PLAIN)


@pytest.mark.parametrize(
    ("text", "word", "found"),
    [
        ("招 标 \n 公\n告", "招标公告", True),
        ("招标\n\n公告", "招标公告", False),
        ("一招。标准", "招标", False),
        ("MRIスキャナーの調達", "mri", True),
        ("MRIスキャナーの調達", "ナーの調", True),
        ("서울특별시CCTV입찰", "특별", True),
        ("Les CAFÉS （新） " * 9, "cafe", True),
    ],
)
def test_the_scanner_reads_runs_and_accents_as_the_index_does(text, word, found):
    assert bool(Words([Term(word)]).found(TEXT, text)) == found


def test_a_context_has_the_whole_word_however_it_is_written():
    text = "A party. " + "Filler. " * 90 + "The Arts centre. " + "其他。" * 90 + "更换電梯两台。"
    assert context(text, [Term("art")]).startswith("The Arts centre.")
    assert "更换電梯两台" in context(text, [Term("电梯")])
