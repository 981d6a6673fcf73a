import random

import pytest

from mrcrawl.frontier.scope import Scope
from mrcrawl.frontier.traps import trap_reason
from mrcrawl.rules.sites import SiteRules
from mrcrawl.settings import Settings
from mrcrawl.urls.normalize import domain_of, normalize


@pytest.mark.parametrize(
    ("url", "normal"),
    [
        ("HTTP://Example.ORG:80/A/../B#top", "http://example.org/B"),
        ("http://h/app#/list?kind=招标", "http://h/app#/list?kind=%E6%8B%9B%E6%A0%87"),
        ("http://h/#!notices#page=2", "http://h/#!notices"),
        ("http://h/#notice/5", "http://h/#notice/5"),
        ("http://h/#/", "http://h/"),
        ("http://h/#!/", "http://h/"),
        ("http://h/a.pdf#page=2", "http://h/a.pdf"),
        ("https://user:secret@example.org", "https://example.org/"),
        (
            "http://例子.测试/%7euser/%e4%b8%ad?q=%7e",
            "http://xn--fsqu00a.xn--0zwm56d/~user/%E4%B8%AD?q=%7e",
        ),
        ("http://h/a%2fb/@x?b=2&a", "http://h/a%2Fb/@x?b=2&a"),
        ("http://h/a;jsessionid=0A1B.node2?x=1", "http://h/a?x=1"),
        ("http://h/?PHPSESSID=0123456789abcdef0123", "http://h/"),
        (
            "http://h/?sessionid=12&sid=0123456789abcdef0123",
            "http://h/?sessionid=12&sid=0123456789abcdef0123",
        ),
        ("mailto:a@example.org", None),
        ("ftp://h/", None),
        ("/relative", None),
    ],
)
def test_normal_form(url, normal):
    assert normalize(url) == normal


def test_normal_form_is_its_own_normal_form():
    chance = random.Random(1)
    pieces = [
        "/",
        ".",
        "..",
        "%",
        "%2e",
        "%41",
        "4",
        "1",
        "?",
        "&",
        "=",
        ";jsessionid=A",
        "中",
        " ",
        "@",
        "\\",
    ]
    for _ in range(5000):
        url = normalize("http://h/" + "".join(chance.choices(pieces, k=chance.randint(0, 8))))
        assert normalize(url) == url


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        ("/a/b/a/b/a/b/a/b/", "repeating path"),
        ("/x?" + "&".join(f"p{n}=1" for n in range(31)), "too many parameters"),
        ("/x?a=1&a=1&a=1&a=1", "repeating parameter"),
        ("/x?" + "&".join(f"page={n}" for n in range(10)), "repeating parameter"),
        ("/login?next=%252525252Flogin", "escaped over and over"),
        ("/" + "x" * 5000, "longer than"),
        ("/2001/01/01/01/01/news.html", None),
        ("/x?" + "&".join(f"id[]={n}" for n in range(12)), None),
        ("/docs/docs/docs/", None),
    ],
)
def test_traps_give_their_reason(target, reason):
    found = trap_reason(f"http://h{target}", 0, Settings())
    assert reason in found if reason else found is None


def rejection(url, **given):
    settings = Settings(**given)
    return Scope(settings, SiteRules(settings), {"h": ()}.get).rejection(normalize(url), "h")


def test_patterns_match_chinese_as_a_browser_shows_it():
    assert rejection("http://h/草稿/1", exclude="草稿") == "excluded by the pattern 草稿"


@pytest.mark.parametrize(
    ("target", "fetched"),
    [("/a.JPG", False), ("/a.css?v=2", False), ("/get?file=a.jpg", True), ("/a.jsp", True)],
)
def test_images_and_styles_are_left_alone(target, fetched):
    assert (rejection(f"http://h{target}") is None) == fetched


def test_registered_domains():
    hosts = ["ggzy.zj.gov.cn", "a.b.co.uk", "localhost", "10.0.0.1"]
    assert list(map(domain_of, hosts)) == ["zj.gov.cn", "b.co.uk", "localhost", "10.0.0.1"]
