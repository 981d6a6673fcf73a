"""Reading robots.txt. A bar stands for a line break."""

import pytest

from mrcrawl.politeness.robots_txt import RobotsTxt


def read(text):
    return RobotsTxt(text.replace("|", "\n"))


@pytest.mark.parametrize(
    ("agent", "ours"),
    [("mrcrawl", True), ("MRCrawl/2.0", True), ("*", True), ("mr", False), ("mrcrawler", False)],
)
def test_group_is_ours_by_its_whole_token(agent, ours):
    assert read(f"User-agent: {agent}\rDisallow: /").allows("http://h/page") != ours


@pytest.mark.parametrize(
    ("text", "allowed", "delay"),
    [
        ("User-agent: mrcrawl|Crawl-delay: 2|User-agent: b|Disallow: /", False, 2),
        ("User-agent: mrcrawl|Noindex: /x||Sitemap: /s|User-agent: b|Disallow: /", False, 0),
        ("User-agent: b|Crawl-delay: 900|User-agent: *|Disallow: /", False, 0),
        ("User-agent: *|Crawl-delay: 1|User-agent: b|Crawl-delay: 900", True, 1),
        ("User-agent: *|Disallow:|Crawl-delay: .5s|User-agent: b|Disallow: /", True, 0.5),
        ("User-agent: *|Disallow: /|Crawl-delay: 9|User-agent: mrcrawl", True, 0),
        ("User-agent: mrcrawl|Allow: /x|User-agent: MRCRAWL|Disallow: /p", False, 0),
        ("Disallow: /|Crawl-delay: 3|User-agent: *|Crawl-delay: -1|Crawl-delay: inf", True, 0),
        ("useragent * # all|  Dissallow /p # secret", False, 0),
    ],
)
def test_groups(text, allowed, delay):
    rules = read(text)
    assert (rules.allows("http://h/page"), rules.crawl_delay) == (allowed, delay)


@pytest.mark.parametrize(
    ("rules", "shut", "left_open"),
    [
        ("Disallow: /%c4%da%b2%bf", "/%C4%DA%B2%BF/1", "/%B9%AB%B8%E6/1"),
        ("Disallow: /内部", "/%E5%86%85%E9%83%A8", "/%C4%DA%B2%BF"),
        ("Disallow: /%7Ea b", "/~a%20b", "/~ab"),
        ("Disallow: /a%2fb", "/a%2Fb", "/a/b"),
        ("Disallow: /a%2A", "/a*", "/ab"),
        ("Disallow: /*.pdf$", "/a.pdf/b.pdf", "/a.pdf?x"),
        ("Disallow: /a*a$", "/aa", "/a"),
        ("Disallow: /$", "/", "/a"),
        ("Disallow: *?", "/a?", "/a%3F"),
        ("Disallow: /a/|Allow: /a/index.html", "/a/", "/a/index.html"),
        ("Allow: /a|Disallow: /a|Disallow: /ab", "/ab", "/a"),
        ("Disallow: /", "/a", "/robots.txt"),
        ("Disallow: /" + "*a" * 50 + "b", "/" + "a" * 50 + "b", "/" + "a" * 200),
    ],
)
def test_paths(rules, shut, left_open):
    rules = read(f"User-agent: *|{rules}")
    assert not rules.allows(f"http://h{shut}")
    assert rules.allows(f"http://h{left_open}")


def test_sitemaps_belong_to_no_group():
    text = "Sitemap: http://h/a.xml|User-agent: b|sitemap:/b.xml # new|Sitemap:"
    assert read(text).sitemaps == ["http://h/a.xml", "/b.xml"]
