"""Patterns, pagers, searches and fields, through real crawls."""

import json
from urllib.parse import parse_qs

import pytest
from sites import Reply, crawl, page, redirect, rows

from mrcrawl import Settings, UsageError
from mrcrawl.cli.main import main
from mrcrawl.parse.document import Body, PagePlan, ParseOptions
from mrcrawl.parse.fields.plan import FieldPlan, PlacePlan
from mrcrawl.parse.formats import parse
from mrcrawl.reports.explain import explain

NOTICE = """<title>Site</title><h1>Lifts for the library</h1><p class=when>5 March 2026</p>
<table><tr><td>Buyer<td>The <b>library</b></table><p>Budget: 120 pounds (ref ZB-2026-07)</p>
<a class=file href="/get?id=1">terms.txt</a>"""
FIELDS = {
    "title": {"css": "h1"},
    "published": {"css": ".when"},
    "buyer": {"xpath": "//table/tbody/tr[1]/td[2]"},
    "budget": {"label": "Budget", "regex": r"\d+"},
    "reference": {"regex": r"ref (ZB[\d-]+)"},
    "file": {"css": "a.file", "attribute": "href"},
    "deadline": ["截止时间", "Deadline"],
}


def ruled(site, **rule):
    return {"sites": {site.host: rule}}


def test_patterns_leave_other_pages_alone(site, store):
    site.serve("/", page("", "/list/", "/about", "/n/1"))
    site.serve("/list/", page("", "/n/2", "/n/moved", "/news/1"))
    site.serve("/n/1", page("", "/a.pdf", "/download.jsp?id=1", "/blob/7", "/print"))
    site.serve("/n/moved", redirect("/elsewhere"))
    site.serve("*", page())
    done = crawl(store, site.url(), **ruled(site, list="/list/", detail="/n/", attachment="/blob/"))

    expected = "/ /list/ /n/1 /n/2 /n/moved /elsewhere /a.pdf /download.jsp?id=1 /blob/7"
    assert sorted(site.paths()) == sorted(expected.split())
    assert explain(done, site.url("/about")).reason.startswith("left alone")
    assert done.info(site.url("/list/")).listing
    assert not done.info(site.url("/n/1")).listing


def test_fields_come_from_the_page_and_then_from_its_attachments(site, store):
    site.serve("/", page("Budget: not a notice", "/n/1"))
    site.serve("/n/1", NOTICE)
    site.serve("/get?id=1", b"Budget: 999\nDeadline: 9 April 2026\n")
    crawl(store, site.url())
    site.requests.clear()
    pages = rows(crawl(store, rounds=0, **ruled(site, detail="/n/", fields=FIELDS)), "pages")

    assert not site.requests, "a new rule is applied to the stored pages"
    assert {name: pages[site.url("/n/1")][name] for name in FIELDS} == {
        "title": "Lifts for the library",
        "published": "2026-03-05",
        "buyer": "The library",
        "budget": "120",
        "reference": "ZB-2026-07",
        "file": "/get?id=1",
        "deadline": "9 April 2026",
    }
    assert pages[site.url("/get?id=1")]["budget"] == "999"
    assert pages[site.url()]["budget"] is None


def test_pager_pages_are_queued_together_and_later_passes_stop_at_known_notices(site, store):
    def publish(notices):
        for number in range(4):
            path = f"/l?cat=a&from={2 * number}" if number else "/l?cat=a"
            site.serve(path, page("4 pages", *(f"/n/{n}" for n in notices[2 * number :][:2])))

    site.serve("*", page())
    publish(range(8, 0, -1))
    pager = {"url": "l?cat={cat}&from={page}", "first": 0, "step": 2, "count": r"(\d+) pages"}
    rule = ruled(site, list=r"/l\?cat=(?P<cat>\w+)", detail="/n/", pager=pager)
    done = crawl(store, site.url("/l?cat=a"), depth=1, **rule)
    assert (done.commit.pages, len(site.paths()), done.commit.rounds) == (12, 12, 3)

    site.requests.clear()
    publish(range(11, 0, -1))
    crawl(store)
    lists = ["/l?cat=a", "/l?cat=a&from=2", "/l?cat=a&from=4"]
    assert [path for path in site.paths() if path.startswith("/l")] == lists
    assert {"/n/9", "/n/10", "/n/11"} <= set(site.paths())


def test_json_list_by_post(site, store):
    def answer(request):
        asked = json.loads(request.body)
        found = [{"id": f"{asked['q']} {asked['paging']['n']}", "name": "<em>Lift</em> &amp; more"}]
        return json.dumps({"data": {"rows": found if asked["paging"]["n"] < 3 else None}})

    site.serve("/api", answer)
    site.serve("*", page())
    search = {
        "url": site.url("/api"),
        "json": {"q": "{keyword}", "paging": {"n": "{page}"}},
        "pages": 3,
        "items": "data.rows",
        "link": "/n?id={id}",
        "title": "name",
    }
    done = crawl(store, keywords='a&b，"c"', **ruled(site, search=search))

    posts = [request for request in site.requests if request.method == "POST"]
    assert {request.headers["Content-Type"] for request in posts} == {"application/json"}
    assert len(posts) == 6
    notices = [f"/n?id={word}%20{n}" for word in ("%22c%22", "a%26b") for n in (1, 2)]
    assert sorted(path for path in site.paths() if path != "/api") == notices
    assert done.info(site.url(notices[0])).anchor == "Lift & more"
    assert explain(done, done.info(site.url(notices[0])).parent).state == "done"

    crawl(store, keywords="new")
    site.requests.clear()
    crawl(store)
    assert {json.loads(r.body)["q"] for r in site.requests if r.method == "POST"} == {"new"}


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_search_form_in_gbk(method, site, store):
    site.serve("*", page())
    search = {"url": site.url("/s"), "method": method, "form": {"q": "{keyword}"}}
    crawl(store, **ruled(site, search=search | {"encoding": "GB2312", "keywords": "电梯"}))
    request = site.requests[-1]
    sent = request.body.decode() or request.path.partition("?")[2]
    assert (request.method, parse_qs(sent, encoding="gbk")) == (method, {"q": ["电梯"]})


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("<h1>Please log in</h1>", "site rule: the answer is not JSON"),
        ('{"list": []}', "site rule: the answer has no rows, only list"),
        ('{"rows": [{"uid": 1}]}', "site rule: the answer has no id, only uid"),
        ('show({"rows": [{"id": 1}, {}]});', None),
        ('{"rows": "[{\\"id\\": 1}]"}', None),
    ],
)
def test_list_that_no_longer_fits_its_rule_says_so(body, error, site, store):
    site.serve("/api", Reply(body))
    search = {"url": site.url("/api"), "items": "rows", "link": "/n/{id}"}
    (found,) = crawl(store, **ruled(site, search=search)).pages()
    assert (found.parse_error, "/n/1" in site.paths()) == (error, error is None)


@pytest.mark.parametrize(
    ("sites", "message"),
    [
        ({"mine": {"detail": "x"}}, "mine needs hosts"),
        ([{"hosts": "a.org"}], "a table of its own"),
        ({"a.org": {"detial": "x"}}, "Did you mean detail?"),
        ({"a.org": {"fields": {"x": {"css": "a[["}}}}, "is no CSS selector"),
        ({"a.org": {"fields": {"x": {"xpath": "//["}}}}, "is no XPath"),
        ({"a.org": {"fields": {"url": "Link"}}}, "give the field another name"),
        ({"a.org": {"pager": "p{page}"}}, "needs a list pattern"),
        ({"a.org": {"list": "l", "pager": "p{cat}{page}"}}, r"group \(\?P<cat>"),
        ({"a.org": {"list": "l", "pager": {"url": "{page}", "pages": 501}}}, "500"),
        ({"a.org": {"search": {"url": "/s"}}}, "no whole http"),
        ({"a.org": {"search": {"url": "http://a.org/?q={word}"}}}, "{word} is unknown"),
    ],
)
def test_wrong_rule_is_named(sites, message):
    with pytest.raises(UsageError, match=message):
        Settings(sites=sites)


@pytest.mark.parametrize("rows", [0, 600])
def test_selectors_copied_from_a_browser_fit_an_untidy_page(rows):
    content = "<div id=facts><template><p>{{ buyer }}</p></template><p>The library</p></div>"
    places = [("#facts > p:nth-child(2)", None), ("p", None), (None, "//div[@id='facts']/*[2]")]
    fields = [
        FieldPlan(str(n), (PlacePlan(css, None, path),)) for n, (css, path) in enumerate(places)
    ]
    data = ("<div class=row>" * rows + content).encode()
    body = Body("http://a.test/", data, "text/html", plan=PagePlan(tuple(fields)))
    assert parse(body, ParseOptions()).fields == dict.fromkeys("012", "The library")


def test_parse_tries_rules_on_a_file_or_a_url(site, tmp_path, capsys):
    site.serve("/n/1", NOTICE + page("", "/about"))
    (tmp_path / "n.html").write_text(NOTICE)
    config = tmp_path / "rules.toml"
    config.write_text(
        f"delay = 0\n[sites.'{site.host}']\ndetail = '/n/'\nfields.buyer = 'Buyer'\nfields.x = 'y'"
    )
    assert main(["parse", "--config", str(config), site.url("/n/1")]) == 0
    shown = capsys.readouterr().out
    assert "buyer: The library\nx: (not found)\n" in shown
    assert f"link   {site.url('/get?id=1')} terms.txt\nskip   {site.url('/about')} (left" in shown

    assert main(["parse", "--json", "--config", str(config), str(tmp_path / "n.html")]) == 0
    assert json.loads(capsys.readouterr().out)["fields"] == {"buyer": "The library"}
