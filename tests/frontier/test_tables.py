"""The frontier's logic, on tables."""

import random
from collections import Counter

import pyarrow as pa
import pytest

from mrcrawl import Settings
from mrcrawl.base.arrow import to_rows, to_table
from mrcrawl.frontier import outlinks, review
from mrcrawl.frontier.merge import Admission, Results, merge, tally
from mrcrawl.frontier.pagers import turn_pages
from mrcrawl.frontier.roots import new_roots
from mrcrawl.frontier.scope import Scope
from mrcrawl.frontier.states import after_link
from mrcrawl.records import Copy, Fetch, Outlink, PageLink, Parsed, Replay, Root, URLInfo
from mrcrawl.rules.hooks import Hooks
from mrcrawl.rules.sites import SiteRules

A, B, C, D = (f"http://h/{name}" for name in "abcd")
SETTINGS = Settings()


def table(*rows):
    return to_table(type(rows[0]), rows)


def random_link(chance, url):
    flags = {name: chance.random() < 0.1 for name in ("seeded", "needed", "trusted", "paged")}
    numbers = {name: chance.randint(0, 3) for name in ("depth", "hops", "detour", "score")}
    return Outlink(url, "h", acts=chance.randint(-1, 1), **flags, **numbers)


def merged(before, fetches=(), parsed=(), copies=(), links=()):
    given = zip((Fetch, Parsed, Copy, Outlink), (fetches, parsed, copies, links), strict=True)
    results = Results(*(to_table(record, rows) for record, rows in given))
    after, replays = merge(to_table(URLInfo, before), results, SETTINGS, Counter(), 50.0, 100.0)
    return {info.url: info for info in to_rows(URLInfo, after)}, replays


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("link", {"depth": 3, "hops": 0, "parent": A, "anchor": "Here", "seeded": False}),
        ("redirect", {"depth": 2, "hops": 2, "parent": C, "anchor": "Old", "seeded": True}),
        ("redirect", {"redirected_from": A, "needed": False}),
        ("pager", {"depth": 2, "hops": 0, "turns": 1, "paged": True, "redirected_from": None}),
        ("asset", {"depth": 2, "needed": True, "seeded": False}),
        ("action", {"depth": 3, "acts": 1}),
        ("scripted", {"depth": 3, "acts": -1}),
    ],
)
def test_what_a_link_inherits_from_its_page(kind, expected):
    source = URLInfo(A, "h", depth=2, parent=C, seed=D, anchor="Old", hops=1, seeded=True)
    found = outlinks.outlinks(table(PageLink(A, B, "Here", kind=kind)), table(source), [0.5])
    [link] = found.to_pylist()
    assert link == link | {"url": B, "seed": D, "score": 0.5} | expected


def test_only_a_seed_is_at_depth_0():
    links = table(PageLink(A, B, kind="listed"))
    assert outlinks.outlinks(links, table(URLInfo(A, "h")), [0.0])["depth"].to_pylist() == [1]


def test_links_that_are_not_followed():
    links = table(
        PageLink(A, B), PageLink(A), PageLink(A, C, follow=False), PageLink(A, D, kind="asset")
    )
    assert outlinks.followed(links, SETTINGS)["target"].to_pylist() == [B]
    assert outlinks.followed(links, Settings(assets=True))["target"].to_pylist() == [B, D]


def test_only_a_redirect_into_its_own_chain_loops():
    found = table(*(Outlink(url, "h", redirected_from=A, hops=3) for url in (A, B, C, D)))
    known = table(URLInfo(B, "h", redirected_from=A, hops=1), URLInfo(C, "h", hops=1))
    assert outlinks.with_loops(found, known)["loops"].to_pylist() == [True, True, False, False]


@pytest.mark.parametrize(("order", "gather"), [("bfs", max), ("opic", sum)])
def test_outlinks_combine_alike_in_any_batches(order, gather, monkeypatch):
    monkeypatch.setattr(outlinks, "_UNCOMBINED_ROWS", 10)
    chance = random.Random(0)
    links = [random_link(chance, f"http://h/{chance.randrange(40)}") for _ in range(150)]
    batches = [table(*links[start : start + 7]) for start in range(0, len(links), 7)]

    other, combined = outlinks.combining([*batches, table(Parsed(A, "h"))], Settings(order=order))

    assert to_rows(Parsed, other) == [Parsed(A, "h")]
    assert sorted(combined["url"].to_pylist()) == sorted({link.url for link in links})
    for row in to_rows(Outlink, combined):
        same = [link for link in links if link.url == row.url]
        column = Outlink(*zip(*same, strict=True))
        assert row == min(same, key=lambda link: (link.depth, link.hops))._replace(
            score=gather(column.score),
            detour=min(column.detour),
            acts=max(column.acts),
            **{n: any(getattr(column, n)) for n in ("seeded", "needed", "trusted", "paged")},
        )


@pytest.mark.parametrize("order", ["bfs", "opic"])
def test_an_outlink_is_kept_exactly_if_it_changes_a_waiting_url(order):
    chance, urls = random.Random(1), [f"http://h/{number}" for number in range(600)]
    links = [random_link(chance, url) for url in urls]
    known = {url: random_link(chance, url)._asdict() for url in urls[10:]}
    known = {
        url: URLInfo(**{name: row[name] for name in row.keys() & URLInfo._fields})
        for url, row in known.items()
    }

    kept = outlinks.improving(table(*links), table(*known.values()), Settings(order=order), 0.0)

    changing = [
        link.url
        for link in links
        if link.url not in known
        or after_link(known[link.url], link, 0.0, order == "opic") != known[link.url]
    ]
    assert kept["url"].to_pylist() == changing != urls


@pytest.mark.parametrize(
    ("fetched_at", "modified_at", "again"), [(10, 20, True), (10, 5, False), (60, 70, False)]
)
def test_modified_page_is_fetched_again_but_once_a_pass(fetched_at, modified_at, again):
    info = URLInfo(A, "h", "done", fetched_at=fetched_at)
    link = Outlink(A, "h", modified_at=modified_at)
    assert len(outlinks.improving(table(link), table(info), SETTINGS, 50.0)) == again
    assert (merged([info], links=[link])[0][A].due_at is not None) == again


def test_shorter_path_replays_a_page_that_is_fetched_before_or_in_the_same_merge():
    before = [URLInfo(A, "h", "done", depth=3), *(URLInfo(url, "h", depth=3) for url in (B, C))]
    links = [Outlink(url, "h", depth=1) for url in (A, B, C, D)]

    rows, replays = merged(
        before, [Fetch(B, "h", 1, 90.0, "ok")], [Parsed(B, "h", "html")], (), links
    )

    assert replays == [Replay(A), Replay(B)]
    assert [(info.state, info.depth, info.found_at) for info in rows.values()] == [
        ("done", 1, None),
        ("done", 1, None),
        ("waiting", 1, None),
        ("waiting", 1, 100.0),
    ]
    counts = +tally(table(*rows.values()))
    assert (counts["state/done"], counts["state/waiting"], counts["format/html"]) == (2, 2, 1)


def test_mark_of_a_copy_is_dropped_if_the_page_has_changed_since():
    before = [URLInfo(url, "h", "done", text_digest="old") for url in (A, B)]
    copies = [Copy(url, "h", "old", C) for url in (A, B)]
    rows, _ = merged(before, parsed=[Parsed(B, "h", "html", text_digest="new")], copies=copies)
    assert (rows[A].duplicate_of, rows[B].duplicate_of) == (C, None)


@pytest.mark.parametrize(
    ("row", "state", "due_at", "reason"),
    [
        (URLInfo(A, "h", depth=3), "waiting", 0.0, None),
        (URLInfo(A, "h", depth=4, due_at=0.0), "waiting", None, "deeper than the depth limit"),
        (URLInfo(A, "h", reason="HTTP 500", due_at=9.0), "waiting", 9.0, "HTTP 500"),
        (URLInfo(A, "h", "skipped", "an old rule"), "waiting", 0.0, None),
        (URLInfo(B, "h", due_at=0.0), "skipped", None, "excluded by the pattern /b"),
        (URLInfo(B, "h", "done", due_at=0.0), "done", None, None),
        (URLInfo(A, "h", "done"), "done", None, None),
        (URLInfo("http://x/", "x"), "skipped", None, "outside the scope: not on a seed's host"),
    ],
)
def test_admission_queues_what_is_allowed(row, state, due_at, reason):
    settings = Settings(exclude="/b")
    admit = Admission(settings, Scope(settings, SiteRules(settings), {"h": ()}.get), Hooks())
    [info] = to_rows(URLInfo, once := admit(table(row)))
    assert (info.state, info.due_at, info.reason) == (state, due_at, reason)
    assert admit(once) == once


@pytest.mark.parametrize(
    ("fetched_at", "new", "pages"),
    [(None, None, [1, 2, 3, 10]), (1.0, A, [3]), (1.0, B, []), (1.0, None, [])],
    ids=["first visit", "new entry", "new in the sidebar only", "nothing new"],
)
def test_revisited_list_is_turned_one_page_while_it_has_new_entries(fetched_at, new, pages):
    url = "http://h/list?page={}".format
    links = [PageLink(url(2), url(number), kind="pager") for number in (1, 2, 3, 10)]
    links += [PageLink(url(2), A), PageLink(url(2), B, boilerplate=True)]
    source = table(*[URLInfo(url(2), "h", fetched_at=fetched_at, paged=True)])
    parsed = table(Parsed(url(2), "h"))

    kept = turn_pages(
        table(*links), source, parsed, lambda urls: [u == new for u in urls.to_pylist()]
    )

    assert kept["target"].to_pylist() == [*map(url, pages), A, B]


def test_root_below_another_is_not_kept():
    seeds = ["http://h/a/b/", "http://h/c/d/", "http://h/c/e.html", "http://h/ab"]
    roots = new_roots(table(Root("h/a/", "h")), table(*(Outlink(url, "h") for url in seeds)))
    assert roots["prefix"].to_pylist() == ["h/ab/", "h/c/"]


def test_review_tells_which_rows_it_has_changed():
    old = table(
        URLInfo(A, "h", score=2.0),
        URLInfo(B, "h", score=2.0, seeded=True),
        URLInfo(C, "h", "failed", cause="error", score=2.0, attempts=3),
        URLInfo("http://x/", "x", "failed", cause="error", attempts=3),
    )
    new = review.retried(review.without_scores(old), pa.array(["h"]))
    assert review.differing(old, new).to_pylist() == [True, False, True, False]
    assert [(info.score, info.due_at, info.attempts) for info in to_rows(URLInfo, new)[:3]] == [
        (0.0, None, 0),
        (2.0, None, 0),
        (2.0, 0.0, 0),
    ]
