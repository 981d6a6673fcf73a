import random

import pytest

from mrcrawl import Settings, UsageError
from mrcrawl.settings.topic_syntax import read_topic
from mrcrawl.topics.topic import Topic, topic_words


@pytest.mark.parametrize(
    "typed",
    [
        "tea ferns", "Tea, FERNS", " tea;ferns. ", "tea，ferns。", "tea、ferns", "tea\u3000ferns",
        "ｔｅａ；ｆｅｒｎｓ", "tea and ferns", "tea OR ferns", "(tea | ferns)", "tea/ferns",
        "tea\r\nferns\r\n", "\ufefftea\u00a0ferns", "tea* ferns?", "+tea +ferns", "tea - ferns",
        "tea tea ferns", "tea ferns lily^0", "tea's ferns", "tea+ferns", "tea&ferns",
        "【tea】【ferns】", ["tea", "ferns"],
    ],
)  # fmt: skip
def test_separators_and_letter_case_make_no_difference(typed):
    assert Settings(topic=typed).topic_key == Settings(topic="tea ferns").topic_key
    assert read_topic("tea ferns") == {"tea": 1, "ferns": 1}


@pytest.mark.parametrize(
    "typed",
    [
        "tea^2.5 ferns", "tea:2.5,ferns", "tea = 2.5; ferns=1", "tea：２.５，ferns",
        "tea*2.5 ferns", "tea(2.5) ferns", "tea （2.5）ferns", "tea^2,5 ferns",
        "tea: 2.5\nferns: 1", {"tea": 2.5, "ferns": 1},
    ],
)  # fmt: skip
def test_weights(typed):
    assert read_topic(Settings(topic=typed).topic) == {"tea": 2.5, "ferns": 1}


@pytest.mark.parametrize(
    ("typed", "terms"),
    [
        ('"Hot  Standby"^2 wal', {'"hot standby"': 2, "wal": 1}),
        ("“hot standby” ‘write ahead’", {'"hot standby"': 1, '"write ahead"': 1}),
        ("「医疗设备」^3，招标：2、采购", {'"医疗设备"': 3, "招标": 2, "采购": 1}),
        ("jaguar -car NOT cars loan^-2", {"jaguar": 1, "car": -1, "cars": -1, "loan": -2}),
        ("write-ahead C++ C#", {"write-ahead": 1, "c++": 1, "c#": 1}),
        ("I/O R&D", {"i/o": 1, "r&d": 1}),
        ("ISO 9001:2015", {"iso": 1, "9001:2015": 1}),
        ("log4j:2 ipv6:10", {"log4j": 2, "ipv6": 10}),
        ("the history of tea", {"history": 1, "tea": 1}),
        ("The", {"the": 1}),
        ("हिन्दी भाषा", {"हिन्दी": 1, "भाषा": 1}),
    ],
)
def test_phrases_exclusions_and_names(typed, terms):
    assert read_topic(typed) == terms


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("tea^", "its weight"),
        ("tea^high", "its weight"),
        ('"hot standby', "not closed"),
        ("?!", "no word"),
        ("-tea", "no word"),
        ("GB:2015", "over 1000"),
        pytest.param("tea " * 20_000, "topic_example", id="long"),
    ],
)
def test_a_topic_that_cannot_be_read_is_refused(typed, cause):
    with pytest.raises(UsageError, match=f"topic: .*{cause}"):
        Settings(topic=typed)


def test_a_blank_topic_is_none():
    assert Settings(topic=" ").fetch_order == "bfs"


def test_whatever_is_typed_is_a_topic_or_a_usage_error():
    chance, topics = random.Random(0), 0
    for _ in range(1500):
        typed = "".join(
            chance.choices("ab1 .,^:*-+#_'\"()\\[茶的é\u0301か½", k=chance.randint(1, 9))
        )
        try:
            settings = Settings(topic=typed)
        except UsageError:
            continue
        Topic(topic_words(settings))
        topics += 1
    assert topics > 500
