"""Waste is skipped by its shape, and nothing else is."""

import re

import pyarrow as pa
import pytest
from sites import LoopbackSite, crawl, rows

from mrcrawl import Settings
from mrcrawl.base.arrow import to_rows, to_table
from mrcrawl.frontier.sampling import Sampling, held, hosts_to_judge
from mrcrawl.records import Cause, URLInfo
from mrcrawl.reports.explain import explain
from mrcrawl.reports.learnt import learnt_rules
from mrcrawl.rules.sites import SiteRules
from mrcrawl.urls.shapes import is_resorted, pattern_of, shapes_of

SITE = "http://a.test"
NAMES = [f"{a}{b}ford" for a in "BCDFG" for b in "aeiouy"]


def link(path, parent="/", depth=1, **facts):
    facts = {"anchor": path, "due_at": 0.0, **facts}
    return URLInfo(SITE + path, "a.test", depth=depth, parent=SITE + parent, **facts)


def answered(info, **facts):
    page = {"state": "done", "format": "html", "text_digest": info.url, "checksum": hash(info.url)}
    return info._replace(**{**page, "due_at": None, **facts})


def articles(**facts):
    home = answered(link("/", depth=0, seeded=True, listing=True), **facts)
    return [home, *(answered(link(f"/wiki/{name}"), **facts) for name in NAMES)]


def views(pattern="/wiki/{}?do=edit", **facts):
    return [link(pattern.format(n), f"/wiki/{n}", 2, anchor="Edit", **facts) for n in NAMES]


def fetched(infos, answer, **given):
    """Play rounds until no URL is queued, and return the URLs that were asked for."""
    settings, asked = Settings(**given), []
    while True:
        table = to_table(URLInfo, infos)
        holds, _ = Sampling(settings, SiteRules(settings))(table, table["url"])
        infos = to_rows(URLInfo, held(table, holds))
        due = {info.url for info in infos if info.state == "waiting" and not info.cause}
        if not due:
            assert not [info for info in infos if info.cause == Cause.ON_TRIAL]
            return asked
        asked += due
        infos = [answered(i, **answer(i)) if i.url in due else i for i in infos]


@pytest.mark.parametrize(
    "answer",
    [
        lambda _: {"noindex": True},
        lambda info: {"canonical": info.parent},
        lambda info: {"text_digest": info.parent},
        lambda _: {"text_digest": "Please log in"},
        lambda _: {"text_digest": None},
        lambda info: {"checksum": hash(info.parent), "listing": True},
        lambda _: {"format": "feed", "listing": True},
        lambda info: {"state": "redirected", "redirect_to": info.parent},
    ],
)
@pytest.mark.parametrize("pattern", ["/wiki/{}?do=edit", "/wiki/{}/print", "/w.php?t={}&a=edit"])
def test_three_samples_of_waste_skip_the_rest(pattern, answer):
    assert len(fetched(articles() + views(pattern), answer)) == 3


@pytest.mark.parametrize(
    "site, links, answer",
    [
        (articles(), views(nofollow=True), {}),
        (articles(noindex=True), views(), {"noindex": True}),
        (articles(canonical=f"{SITE}/home"), views(), {"canonical": f"{SITE}/home"}),
        (articles(), views(paged=True), {"noindex": True}),
        (articles(), views(attachment=2), {"noindex": True}),
        (articles(), views(), {"noindex": True, "foreign_files": 1}),
        (articles(), views(), {"text_digest": "Loading", "gap": "shell"}),
        (articles(), views(), {"text_digest": "Sorry", "cause": Cause.SAYS_DOWN}),
        (articles(), views(), {"state": "failed", "format": None, "text_digest": None}),
        (articles(), views(), {"state": "redirected", "redirect_to": "http://b.test/"}),
        (articles(), [link(f"/n/{n}") for n in range(30)], {"noindex": True}),
        (articles(), [link(f"/?n={n}", anchor="More") for n in range(30)], {"noindex": True}),
        (articles(), [link(f"/n/{n}") for n in range(30)], {"canonical": f"{SITE}/"}),
        (
            articles(),
            [link(f"/tag/{n}", "/wiki/Baford") for n in range(30)],
            {"noindex": True, "listing": True},
        ),
    ],
)
def test_what_may_be_real_is_all_fetched(site, links, answer):
    assert len(fetched(site + links, lambda _: answer)) == 30


def test_a_shape_that_starts_with_waste_is_sampled_throughout():
    links = [link(f"/n/{number}", "/wiki/Baford") for number in range(100)]
    links[:10] = [answered(info, noindex=True) for info in links[:10]]
    assert len(fetched(articles() + links, lambda _: {})) == 90
    assert len(fetched(articles() + links, lambda _: {"noindex": True})) < 10


def test_a_view_that_is_the_only_way_to_a_page_is_no_waste():
    links = [answered(info, noindex=True) for info in views()[:3]] + views()[3:]
    behind = answered(link("/annex", "/wiki/Baford?do=edit", 3))
    assert fetched(articles() + links, lambda _: {"noindex": True}) == []
    assert len(fetched([*articles(), *links, behind], lambda _: {"noindex": True})) == 27


def test_each_tab_is_tried_though_most_are_waste():
    tabs = [
        link(f"/wiki/{name}?tab={tab}", f"/wiki/{name}", 2, anchor=f"Tab {tab}")
        for name in NAMES
        for tab in range(8)
    ]
    assert len(fetched(articles() + tabs, lambda _: {"noindex": True})) == 8
    asked = fetched(articles() + tabs, lambda info: {"noindex": info.anchor != "Tab 6"})
    assert sum(url.endswith("tab=6") for url in asked) == 30


def test_a_link_on_every_page_that_leads_to_one_login_is_waste():
    links = [link(f"/send/{n}", f"/wiki/{name}", 2, anchor="Send") for n, name in enumerate(NAMES)]
    login = answered(link("/login", "/wiki/Baford", 2, redirected_from=links[0].url))
    turned_away = {"state": "redirected", "redirect_to": login.url}
    links[0] = answered(links[0], **turned_away)
    links[1:3] = [answered(info, **turned_away) for info in links[1:3]]
    assert len(fetched([*articles(), *links, login], lambda _: turned_away)) == 2


def test_filters_are_fetched_alone_and_only_sampled_in_pairs():
    colours, sizes = ([f"{name}={value}" for value in NAMES[:6]] for name in ("colour", "size"))
    single = [link(f"/?{one}") for one in colours + sizes]
    pairs = [link(f"/?{a}&{b}", f"/?{a}", 2) for a in colours for b in sizes]
    assert len(fetched(articles() + single + pairs, lambda _: {"listing": True})) == 12 + 3


def test_a_session_id_is_no_part_of_a_shape():
    urls = pa.array(f"{SITE}/t?n={number}&sid={'a1' * 16}" for number in range(10, 19))
    assert shapes_of(urls, pa.array([SITE] * 9)).unique().to_pylist() == [f"{SITE}/t?n=#&sid=*"]


def test_a_larger_shape_gets_more_samples():
    links = [link(f"/go?to={number}", nofollow=True) for number in range(500)]
    assert len(fetched(articles() + links, lambda _: {"noindex": True})) == 8


@pytest.mark.parametrize("given", [{"skip_waste": False}, {"sites": {"a.test": {"keep": "do="}}}])
def test_the_user_has_the_last_word(given):
    assert len(fetched(articles() + views(), lambda _: {"noindex": True}, **given)) == 30


def test_an_ordinary_site_is_not_even_judged():
    links = to_table(URLInfo, [*articles(), *(link(f"/n/{n}.html") for n in range(30))])
    assert hosts_to_judge(links, SiteRules(Settings())) == set()


def test_a_shape_keeps_what_many_urls_share_and_its_pattern_matches_them():
    infos = views("/w.php?title={}&action=edit") + views("/w.php?title={}&action=info")
    infos += views("/Special:Links/{}") + [link(f"/n/{n}_(a).html") for n in range(9)]
    infos += [link(f"/Special:Links/Talk:{n}", f"/wiki/Talk:{n}") for n in NAMES[:2]]
    infos += [link(f"/{n}/?C={c};O=A", f"/{n}/") for n in NAMES for c in "NMS"]
    urls = [info.url for info in infos]
    shapes = shapes_of(pa.array(urls), pa.array(info.parent for info in infos)).to_pylist()
    assert {shape.removeprefix(SITE) for shape in shapes} == {
        "/w.php?title=*&action=edit",
        "/w.php?title=*&action=info",
        "/Special:Links/*",
        "/n/#_(a).html",
        "/**?C=*;O=*",
    }
    for shape in set(shapes):
        assert [bool(re.search(pattern_of(shape), url)) for url in urls] == [
            other == shape for other in shapes
        ]


def test_a_rule_is_learnt_shown_and_undone(tmp_path):
    with LoopbackSite() as site:
        site.serve("/", "".join(f'<a href="/{name}">{name}</a>' for name in NAMES[:8]))
        for name in NAMES[:8]:
            site.serve(f"/{name}", f'<p>About {name}</p><a href="?tab=more">More</a>')
        site.serve("*", lambda r: f'<meta name="robots" content="noindex">Soon: {r.path}')
        store = crawl(tmp_path / "store", site.url())
        skipped = [url for url, row in rows(store, "urls").items() if row["state"] == "skipped"]
        about = explain(store, skipped[0])
        assert (len(skipped), len(site.paths())) == (5, 12)
        assert "/**?tab=more that were tried are marked noindex" in about.reason
        assert "marked noindex: 3" in about.learnt[0].evidence

        own = {site.host: {"skip": about.learnt[0].rule.skip}}
        assert len(rows(crawl(tmp_path / "own", site.url(), sites=own), "pages")) == 9

        site.serve("*", lambda r: f"Much more on {r.path}")
        store = crawl(tmp_path / "store", refresh=True)
        assert {row["state"] for row in rows(store, "urls").values()} == {"done"}
        assert not any(known.rule.skip for known in learnt_rules(store))


@pytest.mark.parametrize(("length", "asked"), [(900, 3), (5000, len(NAMES))])
def test_print_views_are_waste_unless_they_say_more(length, asked):
    known = [*articles(checksum=1000 << 16), *views("/wiki/{}?print=1")]
    assert len(fetched(known, lambda _: {"checksum": length << 16})) == asked


@pytest.mark.parametrize(
    ("query", "linking", "expected"),
    [
        ("order=title&sort=asc", "", True),
        (f"c=2&o=date_desc&cHash={'a' * 32}", "c=2", True),
        ("sort=3&dir=asc", "", False),
        ("c=3&sort=desc", "c=2", False),
        ("sort=works", "", False),
    ],
)
def test_a_list_in_another_order_is_told_from_another_list(query, linking, expected):
    assert is_resorted(f"{SITE}/list?{query}", f"{SITE}/list?{linking}") == expected
