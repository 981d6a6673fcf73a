"""Recipes of the user's own, which need no browser."""

import json
import re
import tomllib
from pathlib import Path

import pytest
from sites import Reply, crawl, rows

from mrcrawl import Settings, UsageError

MANUAL = (Path(__file__).parents[2] / "docs/scout.md").read_text()
SHELL = "<title>Portal</title><div id=app></div><script src=/app.js></script>"


def as_json(value):
    return Reply(json.dumps(value), headers={"Content-Type": "application/json"})


def test_recipe_of_the_manual_over_three_mornings(site, store):
    numbers = list(range(105, 100, -1))

    def listed(request):
        start = 2 * (json.loads(request.body)["pageNo"] - 1)
        found = [
            {"id": n, "name": f"Lot <{n}>", "published": f"2026-03-{n - 100:02}"}
            for n in numbers[start : start + 2]
        ]
        return as_json({"data": {"rows": found, "total": len(numbers)}})

    def notice(request):
        n = request.path.rpartition("/")[2]
        html = f"<p>Terms of {n}</p>"
        return as_json({"data": {"name": f"Lot {n}", "buyer": "A & B", "html": html}})

    site.serve("/", SHELL)
    site.serve("/api/list", listed)
    site.serve("*", notice)
    rule = re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1]
    rules = tomllib.loads(rule.replace("portal.example.org", site.host))
    done = crawl(store, site.url("/#/notices"), **rules)
    assert set(rows(done, "pages")) == {
        site.url(path) for path in ["/#/notices", *(f"/#/notice/{n}" for n in numbers)]
    }
    page = done.page(site.url("/#/notice/101"))
    assert (page.title, page.text) == ("Lot 101", "Lot 101\nBuyer: A & B\nTerms of 101")
    assert done.info(page.url).anchor == "Lot <101>"
    assert "/app.js" not in site.paths() and done.health() == []

    numbers.insert(0, 106)
    site.requests.clear()
    assert list(rows(crawl(store), "changes")) == [site.url("/#/notice/106")]
    assert site.paths().count("/api/list") == 2

    site.serve("/api/list", as_json({"result": []}))
    [health] = crawl(store).health()
    assert (health.health, health.cause) == ("incomplete", "misfit")
    assert "has no data.rows" in health.reason


def test_blank_seed_with_scripts_says_how_to_get_a_browser(site, store):
    site.serve("/", "<b>Borough of Alder</b><div id=x></div><script src=/x.js></script>")
    [health] = crawl(store, site.url()).health()
    assert (health.health, health.cause) == ("incomplete", "shell")
    assert "install Chromium" in health.remedy


@pytest.mark.parametrize(
    ("recipe", "said"),
    [
        ({}, "a recipe needs entries"),
        ({"turn": True, "values": {"n": {}}}, "a value needs path"),
        ({"entries": {"url": "/a", "json": {}, "form": {}}}, "without a form"),
        ({"entries": {"url": "/a", "headers": {"a b": "c"}}}, "no header's name"),
    ],
)
def test_bad_recipe_is_refused_with_its_cause(recipe, said):
    with pytest.raises((UsageError, ValueError), match=said):
        Settings(sites={"a.test": {"recipe": {"page": "/", **recipe}}})
