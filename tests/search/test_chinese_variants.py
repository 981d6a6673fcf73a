import pytest
from sites import crawl

from mrcrawl.base.words import fold, spans
from mrcrawl.parse.document import Document
from mrcrawl.search.conditions import TEXT, Term
from mrcrawl.search.scanner import Words
from mrcrawl.search.snippets import Marker
from mrcrawl.search.tokens import tokens
from mrcrawl.topics.topic import Topic

SIMPLIFIED = "医疗设备", "随着预算核定，卫生局公开招标医疗设备一批，医疗设备须送到库房里。"
TRADITIONAL = "醫療設備", "隨著預算核定，衞生局公開招標醫療設備一批，醫療設備須送到庫房裡。"


def test_both_scripts_have_the_same_tokens():
    assert tokens(TRADITIONAL[1]) == tokens(SIMPLIFIED[1])
    assert list(spans(TRADITIONAL[1])) == list(spans(SIMPLIFIED[1]))


def test_word_folds_as_it_does_inside_a_text():
    every = "".join(map(chr, range(0x4E00, 0xA000)))

    assert fold("乾") in fold("乾隆")
    assert fold(fold(every)) == fold(every)


@pytest.mark.parametrize(("typed", "page"), [(SIMPLIFIED, TRADITIONAL), (TRADITIONAL, SIMPLIFIED)])
def test_word_in_one_script_finds_a_page_in_the_other(typed, page):
    word, (shown, text) = typed[0], page
    snippet = Marker([Term(word)]).snippet("无关的句子。" * 200 + text)
    judged = Topic({word: 1.0}).judge("http://a.test/", Document("html", shown, text, text), None)

    assert Words([Term(word)]).found(TEXT, text)
    assert {part for part, marked in snippet.parts() if marked} == {shown}
    assert judged.relevance > 0.6


def test_index_with_unsimplified_words_is_built_afresh(site, store, command, monkeypatch):
    site.serve("/", f'<meta charset="utf-8"><p>{TRADITIONAL[1]}')
    crawl(store, site.url("/"), buckets=1)
    with monkeypatch.context() as earlier:
        earlier.setattr("mrcrawl.driver.indexing.VERSION", 1)
        earlier.setattr("mrcrawl.base.words.simplified", str)
        command("index", store)

    for word in SIMPLIFIED[0], TRADITIONAL[0]:
        assert site.url("/") in command("search", store, word).out
