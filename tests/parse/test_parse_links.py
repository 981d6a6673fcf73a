import random

import board
import pytest
from documents import URL, read, targets

from mrcrawl.parse.html.refresh import refresh_link
from mrcrawl.urls.links import MOST_PAGES, Link
from mrcrawl.urls.normalize import resolve


def page(markup, **options):
    return read(f"<html>{markup}", "text/html", **options)


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<base href="/shelf/"><a href="jam">x</a>', ["/shelf/jam"]),
        ('<a href="?p=2">x</a><a href="#top">y</a><a name=z>z</a>', ["/news/list.html?p=2"]),
        (r'<a href=" ..\a b ">x</a><a href="http://[bad">y</a>', ["/a%20b"]),
        ('<a href="mailto:a@b.test">x</a><a href="{{url}}">y</a>', []),
        ('<frameset><frame src="menu"></frameset>', ["/news/menu"]),
        ('<iframe src="/in"></iframe><map><area href="/area"></map>', ["/area", "/in"]),
        ('<embed src="/a.pdf"><embed src="/a.swf"><img src="/a.png">', ["/a.pdf"]),
        ('<iframe src="/viewer.html?file=%2Fa.pdf">', ["/a.pdf"]),
        ("<div>" * 5000 + '<a href="/deep">x</a></html><a href="/late">', ["/deep", "/late"]),
        (
            """<tr onclick="location.href='/x'"><p onClick="top.location = 'b.jsp'">""",
            ["/news/b.jsp"],
        ),
        ("""<a href="#" onclick="window.open('/n?id=1&amp;k=2','_blank')">x""", ["/n?id=1&k=2"]),
        ("""<a href="javascript:show(3,'/n/3.html')">x</a>""", ["/n/3.html"]),
        ("""<a href="javascript:location.assign(%27/n%27)">x</a>""", ["/n"]),
        (
            "<select><option value='/a'>A<option value='index_2.html'>2",
            ["/a", "/news/index_2.html"],
        ),
        (r'<script>window.location.href = "http:\/\/site.test\/new";</script>', ["/new"]),
        ("""<script>document.write('<a href="./P1.pdf">附件</a>')</script>""", ["/news/P1.pdf"]),
    ],
    ids=range(16),
)
def test_links_that_a_browser_would_follow(markup, expected):
    assert targets(page(markup)) == expected


@pytest.mark.parametrize(
    "markup",
    [
        """<a onclick="location.href='/view?id=' + id">x</a>""",
        """<a onclick="window.open('/page_'+n+'.html')">x</a>""",
        """<a onclick="go(root + '/view.html')">x</a>""",
        """<a href="javascript:go('2', 'next', '2024/03', 'a.b', 'text/html')">x</a>""",
        """<a onclick="this.setHomePage('http://other.test/')">x</a>""",
        """<a onclick="swap('/on.gif')">x</a>""",
        "<select><option value=1><option value=2024><option value='n/a'><option value='1.5'>",
        "<script>xhr.open('GET', '/api'); document.open('text/html'); location = 'Oslo'</script>",
        "<script>if (location.href == '/a') x()\n// location.href = '/old'\n</script>",
        "<script>location.href = `/n/${id}`; s = '<a href=\"' + url + '\">'</script>",
        "<script>function createPageHTML(count, index, name, extension) {}</script>",
    ],
)
def test_no_address_is_made_of_fragments(markup):
    assert targets(page(markup)) == []


@pytest.mark.parametrize(
    ("script", "names"),
    [
        ('createPageHTML(4, 0, "index", "html");', "index_1.html index_2.html index_3.html"),
        ("createPageHTML('3','1','list','shtml','52')", "list_1.shtml list_2.shtml"),
        ("createPageHTML('page_div',3, 1,'list','shtml',52)", "list_2.shtml list_3.shtml"),
        ('var n = 2; createPageHTML(n, 0, "default", ".htm")', "default_1.htm"),
        ('var countPage = 2; go("index"+"_" + (page+1) + "."+"html")', "index_1.html"),
        ('createPageHTML(1, 0, "index", "html")', ""),
    ],
)
def test_script_pagers(script, names):
    assert page(f"<script>{script}</script>").links == [
        Link(f"http://site.test/news/{name}", kind="pager") for name in names.split()
    ]


def test_a_pager_stops_at_its_cap_and_says_so():
    markup = b'<script>createPageHTML(99999999, 0, "index", "html")</script>'
    first, last = (
        board.document(markup, f"http://a.test/{n}.html") for n in ("index", "index_499")
    )
    assert (len(first.links), first.gap, last.gap) == (MOST_PAGES - 1, None, "all new")


def test_each_target_is_listed_once_with_its_most_useful_anchor():
    document = page(
        '<a href="/1" rel="nofollow"><img alt="Icon"></a> <a href="/1#x">The whole title</a>'
        '<a href="/2" title="关于道路养护的公告">关于道路...</a> <a href="/3" rel="ugc NoFollow">'
        '<img alt="Map"></a> <a href="/4"><h3>Card</h3><p>text</p></a>'
        f'<a href="/5">{"long " * 200}</a>'
    )
    assert [(link.anchor, link.nofollow) for link in document.links[:4]] == [
        ("The whole title", False),
        ("关于道路养护的公告", False),
        ("Map", True),
        ("Card text", False),
    ]
    assert len(document.links[4].anchor) <= 300


@pytest.mark.parametrize("before", ["", "New: ", '<a href="/icon"><img></a>'])
@pytest.mark.parametrize(
    ("inside", "anchor"),
    [
        ("Road works<div>1 May</div>", "Road works 1 May"),
        ("<img> Road works<br>", "Road works"),
        ("<time>1 May</time> Road<!-- --> works<div>more</div>", "1 May Road works more"),
        ("<p>Road works</p>", "Road works"),
        ("Road works" + "<p>Left open</p>" * 9, "Road works"),
    ],
)
def test_anchor_around_blocks_has_its_own_text_whatever_stands_before_it(before, inside, anchor):
    assert page(f'{before}<a href="/1">{inside}</a>').links[-1].anchor == anchor


def test_the_same_href_resolves_by_each_pages_own_address_and_encoding():
    markup = '<a href="?q=茶">x</a>'
    assert targets(read(markup.encode("gbk"), "text/html; charset=gbk")) == [
        "/news/list.html?q=%B2%E8"
    ]
    assert targets(page(markup, url="http://site.test/news/b")) == ["/news/b?q=%E8%8C%B6"]


@pytest.mark.parametrize(
    ("name", "content", "nofollow"),
    [
        ("ROBOTS", "index, NOFOLLOW", True),
        ("mrcrawl", "none", True),
        ("robots", "noindex nofollow", True),
        ("robots", "noindex, max-image-preview: none", False),
        ("googlebot", "nofollow", False),
    ],
)
def test_robots_meta(name, content, nofollow):
    assert page(f'<meta name="{name}" content="{content}">').nofollow is nofollow


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        ("0;url=/new", "redirect"),
        ("1; URL = '/new'", "redirect"),
        ("0.5, /new", "redirect"),
        ("60; url=/new", "link"),
        ("300", None),
        ("30; url=", None),
        (f"0; url={URL}", None),
        ("soon; url=/new", None),
    ],
)
def test_refresh(value, kind):
    link = kind and Link("http://site.test/new", kind=kind)
    assert refresh_link(URL, value) == link
    assert page(f'<meta http-equiv=Refresh content="{value}">').links == ([link] if link else [])


def test_a_refresh_may_lead_to_the_base_address():
    assert targets(page('<base href="/"><meta http-equiv=refresh content="0;url=/">')) == ["/"]


def test_assets_are_listed_only_on_request():
    markup = (
        '<link rel="stylesheet" href="/a.css"><link rel="canonical" href="/c"><script src="/b.js">'
        "</script><style>@import '/c.css'; /* url(/no) */ p { background: url( /d.png ) }</style>"
        '<img src="/e.png" srcset="/f,1.png 2x, /g.png 3x"><img src="data:image/png;base64,AA">'
        """<p style="background: URL('/h.png')">"""
    )
    document = page(markup, assets=True)

    assert page(markup).links == []
    assert {link.kind for link in document.links} == {"asset"}
    assert " ".join(sorted(targets(document))) == (
        "/a.css /b.js /c.css /d.png /e.png /f,1.png /g.png /h.png"
    )
    sheet = read('@font-face { src: url("../f.woff#x") }', "text/css", assets=True)
    assert sheet.links == [Link("http://site.test/f.woff", kind="asset")]


@pytest.mark.parametrize(
    "base",
    [
        "http://a.test/",
        "https://a.test:8443/b/c.html?d=/e/",
        "http://[::1]/b//",
        "http://a.test/%7Eb;jsessionid=1/c",
    ],
)
def test_every_shortcut_resolves_a_link_as_the_standard_does(base):
    chance = random.Random(base)
    parts = [*"aaBB1/////..-_~", "..", "%41", "%2e", "?", ":", ";", "\\", "é", " ", "\n", "http:"]
    hrefs = ["".join(chance.choices(parts, k=chance.randint(1, 6))) for _ in range(3000)]
    hosts = ["http://a.test/", "https://a-1.b.test", "http://xn--", "http://1."]
    hrefs += [chance.choice(hosts) + href for href in hrefs[:1000]]
    queries = [*"a1=&+,/%.?: '", "%2e", "/../", "&zenid=0123456789abcdef"]
    hrefs += [f"{href}?{''.join(chance.choices(queries, k=3))}" for href in hrefs[-1500:]]
    markup = "<html>" + "".join(f'<a href="{href}">x</a>' for href in hrefs)
    found = [link.target for link in read(markup, "text/html; charset=utf-8", base).links]
    assert found == [*dict.fromkeys(filter(None, (resolve(base, href) for href in hrefs)))]
