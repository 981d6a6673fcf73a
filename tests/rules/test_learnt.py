"""Learnt rules are kept in the store, and applied as the user's own are."""

import tomllib

import pytest
from sites import crawl, page

from mrcrawl import Settings, Store
from mrcrawl.download.page_fetcher import PageFetcher
from mrcrawl.reports.learnt import learnt_rules
from mrcrawl.rules.learnt import forget, learn
from mrcrawl.rules.sites import SiteRules

PAGER = {"list": "/list", "pager": {"url": "list?p={page}", "pages": 2}}
EVIDENCE = 'It said "more"\n[sites."evil.example"]\r\x1b[2J\u2028render = "."'


def test_a_downloads_rule_is_applied_printed_cited_and_dropped(site, store, command, monkeypatch):
    rows, fetch = [learn(site.host, "pager", PAGER, EVIDENCE)], PageFetcher.fetch

    def fetch_and_learn(self, *arguments):
        while rows:
            self._download.learn(rows.pop())
        return fetch(self, *arguments)

    monkeypatch.setattr(PageFetcher, "fetch", fetch_and_learn)
    site.serve("/list", page())
    site.serve("/list?p=2", page())
    crawl(store, site.url("/list"), depth=0)
    assert Store(store).info(site.url("/list?p=2")).state == "done"

    printed, name = command("rules", store, site.host).out, f"{site.host} pager"
    assert tomllib.loads(printed) == {"sites": {name: {"hosts": site.host, **PAGER}}}
    assert Settings(**tomllib.loads(printed)).sites[name] == learnt_rules(Store(store))[0].rule
    assert 'It said "more"' in printed
    assert command("rules", store, "other.example").out == ""
    assert f'Rule      "{name}"' in command("explain", store, site.url("/list?p=2")).out
    assert "Rule " not in command("explain", store, site.url("/other")).out

    rows.append(forget(site.host, "pager"))
    crawl(store, site.url("/list"), depth=0, refresh=True)
    assert learnt_rules(Store(store)) == []


@pytest.mark.parametrize(
    ("own", "later"),
    [
        ({}, ("http://h.example/list?p=2",)),
        ({"h.example": {"list": "/list", "pager": "x{page}"}}, ("http://h.example/x2",)),
        ({"h.example pager": {"hosts": "h.example"}}, None),
    ],
)
def test_the_users_rule_wins(own, later):
    rules = SiteRules(Settings(sites=own))
    rules.add(learn("h.example", "pager", PAGER, ""))
    plan = rules.plan("http://h.example/list", 0, None)
    assert (plan and plan.later[:1]) == later
