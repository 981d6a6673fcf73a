"""Sites of which something is missing, and how long that counts."""

import json

import openpyxl
import pytest
from sites import Reply, page, rows

from mrcrawl import Store, UsageError
from mrcrawl.driver.session import open_writer
from mrcrawl.records import Gap, HTMLPage, PageLink, Root, URLInfo
from mrcrawl.reports.remedies import MISSING
from mrcrawl.store import tables
from mrcrawl.store.commit import Pass, Receipt
from mrcrawl.store.deltas import Deltas
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.storage import open_storage
from mrcrawl.store.writer import create_store
from mrcrawl.urls.normalize import host_of

DAY = 86400.0
FIRST, YESTERDAY, TODAY = 1000 * DAY, 1399 * DAY, 1400 * DAY
READ = {"state": "done", "format": "html", "text_digest": "t", "fetched_at": TODAY}
GONE = {"state": "gone", "reason": "HTTP 404", "fetched_at": TODAY}
FAILED = {"state": "failed", "reason": "HTTP 500", "cause": "error"}
DISALLOWED = {"state": "blocked", "reason": "disallowed by robots.txt", "cause": "disallowed"}
PDF = READ | {"format": "pdf"}
OLD, PAGED = {"found_at": FIRST}, {"paged": True}
ELSEWHERE = {"foreign_files": 2, "foreign_file": "http://cloud.test/a.pdf"}
TRAP = f"http://cloud.test{'/a' * 20}.pdf"
NEWS = {"/n/1": READ, "/n/2": READ}
CASES = {
    "complete": ({**NEWS, "/a.pdf": PDF, "/p2": READ | PAGED, "/admin": DISALLOWED}, None),
    "shell": ({"/": {"gap": Gap.SHELL}}, "shell"),
    "maybe more": ({"/": {"gap": Gap.MAYBE_MORE}}, None),
    "new page with a gap": ({"/n/1": READ | {"gap": Gap.DEAD_FILES}}, "dead files"),
    "old page with a gap": ({"/n/1": READ | OLD | {"gap": Gap.DEAD_FILES}}, None),
    "page 2 fails": ({**NEWS, "/p2": FAILED | PAGED | OLD}, "paging failed"),
    "page 2 of a dormant list fails": ({"/p2": FAILED | PAGED | OLD}, None),
    "page 2 disallowed": ({"/p2": DISALLOWED | PAGED}, "paging disallowed"),
    "page 2 missing": ({"/p2": GONE | PAGED}, "paging failed"),
    "page 3 missing": ({"/p2": READ | PAGED, "/p3": GONE | PAGED}, None),
    "page 3 missing after page 2": (
        {"/p2": READ | PAGED, "/p3": GONE | PAGED | {"parent": "/p2"}},
        None,
    ),
    "hole": ({"/p2": READ | PAGED, "/p3": GONE | PAGED, "/p4": READ | PAGED}, "paging failed"),
    "list has shrunk": ({**NEWS, "/p2": GONE | PAGED | {"changes": 1}}, None),
    "page 501": ({"/p501": PAGED | {"state": "skipped", "turns": 500}}, "paging capped"),
    "page 2 excluded": ({"/p2": PAGED | {"state": "skipped", "turns": 1}}, None),
    "page 2 left": ({"/p2": PAGED | {"due_at": 0.0}}, "left"),
    "most entries dead": ({"/n/1": GONE, "/n/2": FAILED, "/n/3": READ}, "broken entries"),
    "few entries dead": ({**NEWS, "/n/3": GONE, "/n/4": GONE, "/n/5": READ}, None),
    "one new title dead": ({**NEWS, "/x": GONE | {"anchor": "电梯采购招标公告"}}, "broken entries"),
    "one new title fails": ({**NEWS, "/x": FAILED | {"anchor": "电梯采购招标公告"}}, None),
    "yesterday's entries dead": (
        {**NEWS, **{f"/m/{n}": GONE | {"found_at": YESTERDAY} for n in (1, 2)}},
        "broken entries",
    ),
    "last year's entries dead": ({"/n/1": GONE | OLD, "/n/2": GONE | OLD}, None),
    "the only new entry dead": ({"/x": GONE | {"anchor": "电梯采购招标公告"}}, "broken entries"),
    "entries lead home": (
        {f"/n/{n}": {"state": "redirected", "redirect_to": "/"} for n in (1, 2)},
        "broken entries",
    ),
    "entries say that they are missing": (
        {f"/n/{n}": READ | {"cause": "says missing", "reason": "missing"} for n in (1, 2)},
        "broken entries",
    ),
    "entries withdrawn": ({f"/n/{n}": GONE | {"changes": 1} for n in (1, 2)}, None),
    "menu links dead": ({"/about": GONE, "/jobs": GONE}, None),
    "file elsewhere": ({"/n/1": READ | ELSEWHERE}, "file elsewhere"),
    "trap elsewhere": ({"/n/1": READ | ELSEWHERE | {"foreign_file": TRAP}}, None),
    "old file elsewhere": ({"/n/1": READ | OLD | ELSEWHERE}, None),
    "code page": ({"/a.doc": FAILED | {"cause": "code page"}}, "file behind code"),
    "file behind a login": (
        {"/a.doc": {"state": "done", "cause": "login form", "reason": "a login form"}},
        "file behind login",
    ),
    "files fail": ({f"/{n}.pdf": FAILED for n in range(5)}, "file failed"),
    "file disallowed": ({"/a.pdf": DISALLOWED}, "file failed"),
    "file fails on its own host": ({"//files.test/a.pdf": FAILED}, "file failed"),
    "file withdrawn": ({"/a.pdf": GONE | {"changes": 1}}, None),
    "old file fails": ({"/a.pdf": FAILED | OLD}, None),
    "scan": ({"/a.pdf": PDF | {"scanned": True, "gap": Gap.SCAN}}, "scan"),
    "scan that OCR has read": ({"/a.pdf": PDF | {"scanned": True}}, None),
    "scan with no text": ({"/a.pdf": PDF | {"scanned": True, "text_digest": None}}, "scan"),
    "old scan": ({"/a.pdf": PDF | OLD | {"scanned": True, "gap": Gap.SCAN}}, None),
    "cut": ({"/a.pdf": PDF | {"truncated": True, "parse_error": "cut off"}}, "cut"),
    "locked": ({"/a.pdf": PDF | {"parse_error": "encrypted: needs a password"}}, "encrypted"),
    "drawing": ({"/a.dwg": READ | {"format": "binary", "text_digest": None}}, "unknown format"),
    "blank": ({"/a.pdf": PDF | {"text_digest": None}}, "unreadable"),
}
HOSTS = {name: f"site{number}.test" for number, name in enumerate(CASES)}


def made_up(host, known):
    """The rows of a site whose list links to the known URLs, all found today unless they say."""

    def whole(path):
        return path and (f"http:{path}" if path.startswith("//") else f"http://{host}{path}")

    seed = READ | OLD | {"seeded": True, "listing": True, "parent": None, "first_fetched_at": FIRST}
    yield tables.ROOTS, Root(f"{host}/", host)
    yield tables.LINKS, PageLink(whole("/"), whole("/n/1"))
    for path, facts in (known | {"/": seed | known.get("/", {})}).items():
        url = whole(path)
        facts = {"parent": "/", "anchor": path, "found_at": TODAY + 1, "record_id": url} | facts
        facts |= {name: whole(facts.get(name)) for name in ("parent", "redirect_to")}
        facts |= {"url": url, "host": host_of(url), "seed": whole("/")}
        facts |= {"text_digest": None} if "parse_error" in facts else {}
        yield tables.URLS, URLInfo(**{k: v for k, v in facts.items() if k in URLInfo._fields})
        yield tables.PAGES, HTMLPage._make(map(facts.get, HTMLPage._fields))


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("incomplete")
    storage = open_storage(str(folder))
    create_store(storage, 2)
    with open_writer(storage) as writer:
        receipt = Receipt()
        deltas = Deltas(Snapshot(storage, writer.draft), receipt)
        found = [row for name, (known, _) in CASES.items() for row in made_up(HOSTS[name], known)]
        for table in {table for table, _ in found}:
            deltas.spread(table, [row for its, row in found if its is table])
        deltas.flush()
        writer.draft.apply(receipt)
        for number, at in enumerate([FIRST, YESTERDAY, TODAY], 1):
            writer.draft.passes.append(Pass(number=number, started_at=at, finished_at=at + 9))
        writer.commit()
    return rows(Store(folder), "hosts"), rows(Store(folder), "seeds")


@pytest.mark.parametrize("name", CASES)
def test_site_is_incomplete_while_something_current_is_missing(name, judged):
    host, cause = HOSTS[name], CASES[name][1]
    for row in judged[0][host], judged[1][f"http://{host}/"]:
        assert (row["health"], row["cause"]) == ("incomplete" if cause else "ok", cause)
        assert all(bool(row[column]) == bool(cause) for column in ("count", "example", "remedy"))


def test_host_that_only_serves_attachments_is_not_judged(judged):
    site = judged[0][HOSTS["file fails on its own host"]]
    assert (site["example"], site["unchecked"]) == ("http://files.test/a.pdf", 1)
    assert (judged[0]["files.test"]["health"], judged[0]["files.test"]["unchecked"]) == ("ok", 0)


def test_links_that_were_never_to_be_had_are_not_unchecked(judged):
    names = "complete", "old file fails", "files fail", "page 2 left"
    assert [judged[0][HOSTS[name]]["unchecked"] for name in names] == [0, 0, 5, 1]


def test_every_gap_but_a_doubt_has_words():
    assert set(Gap) - set(MISSING) == {Gap.MAYBE_MORE}


def test_every_report_tells_of_an_incomplete_site_until_it_is_whole(site, store, command, tmp_path):
    site.serve("/", page("Notices", "/a.doc", "/b.doc"))
    site.serve("/a.doc", "<form><input name=c><img src=/draw></form>")
    site.serve("/b.doc", Reply("", 400))
    book = tmp_path / "changes.xlsx"

    told = [
        command.crawl(store, site.url()),
        command("status", store, "--check", status=1).out,
        command("changes", store, "-o", book).err,
        command("explain", store, site.url("/a.doc")).out,
    ]

    for text in told:
        assert "incomplete" in text and "attachments behind a form or captcha: 1" in text
        assert "also attachments that could not be fetched: 1 (HTTP 400)" in text
        assert site.url("/a.doc") in text and "remedy: open them in a browser" in text
    assert all(f"not checked in this pass: 2 (2 on {site.host})" in text for text in told[:3])
    assert [json.loads(line)["url"] for line in command("changes", store).out.splitlines()] == [
        site.url()
    ]
    facts = command.status(store)
    assert (facts["unchecked"], facts["health"][0]["others"][0]["cause"]) == (2, "file failed")
    sheet = openpyxl.load_workbook(book)["Sites to check"]
    assert [row[2] for row in sheet.values] == ["cause", "file behind code", "file failed"]

    site.serve("*", Reply(b"The terms", headers={"Content-Type": "text/plain"}))
    del site.routes["/a.doc"], site.routes["/b.doc"]
    command.crawl(store, "--max-pages=1")
    assert "not checked in this pass: 2" in command("status", store, "--check", status=1).out
    command.crawl(store)

    assert "need a look" not in command("status", store, "--check").out
    assert command("changes", store).err == ""
    assert Store(store).health() == []
    assert [site.cause for site in Store(store).health(1)] == ["file behind code"]
    with pytest.raises(UsageError, match="no record"):
        Store(store).health(7)


def test_run_that_continues_a_pass_clears_its_troubles(site, store, command):
    site.serve("*", page("A notice"))
    site.serve("/", page("Notices", "/n/1", "/n/2"))
    command.crawl(store, site.url(), "--max-host-pages=2")
    assert [(one.cause, one.count) for one in Store(store).health()] == [("left", 1)]
    command.crawl(store, "--max-host-pages=9", site.url("/n/3"))
    assert (len(Store(store).commit.passes), Store(store).health()) == (1, [])


def test_health_is_kept_until_the_urls_change(site, store, command, monkeypatch):
    site.serve("/", "", 403)
    command.crawl(store, site.url(), status=1)
    surveys = []
    monkeypatch.setattr("mrcrawl.watch.survey.survey", lambda *_: surveys.append(1) or [])
    assert [(one.health, one.cause) for one in Store(store).health()] == [("blocked", "refused")]
    assert not surveys
    command("inject", site.url("/more"), "-o", store)
    assert (Store(store).health(), surveys) == ([], [1])
