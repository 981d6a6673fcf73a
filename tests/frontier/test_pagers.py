"""How far lists are turned, in the first pass and in later ones."""

from urllib.parse import parse_qs

import pytest
from sites import Reply, crawl, page

from mrcrawl import Store
from mrcrawl.frontier import merge
from mrcrawl.records import Gap
from mrcrawl.store.tables import URLS


def listing(numbers, pager=""):
    row = '<li><a href="/n/{0}">Resurfacing of the ring road, lot {0}</a> 2026-03-{0:02}</li>'
    return f"<title>Tenders</title><ul>{''.join(map(row.format, numbers))}</ul><p>{pager}</p>"


class Shelf:
    """Three notices to a page. A posted pager accepts only the token of the page before."""

    def __init__(self, site, numbers, posts=False):
        self.site, self.numbers, self.posts, self.day = site, list(numbers), posts, 1
        site.serve("*", self._answer)

    def asked(self):
        """The pages of the list and the notices that were asked for since the last call."""
        paths = [request.path for request in self.site.requests]
        self.site.requests.clear()
        notices = sorted(int(path[3:]) for path in paths if path.startswith("/n/"))
        return sum(path.startswith("/list") for path in paths), notices

    def _answer(self, request):
        path, _, query = request.path.partition("?")
        if path != "/list":
            return page(f"Notice {path}") if path.startswith("/n/") else Reply("", 404)
        sent = parse_qs(request.body.decode() or query)
        at = int(sent.get("p", [1])[0])
        if request.body and sent["token"] != [f"{self.day}-{at - 1}"]:
            return Reply("Expired", 400)
        pager = f'<a href="?p={at + 1}">Suivant</a>'
        if self.posts:
            pager = f"<form method=post><input type=hidden name=token value={self.day}-{at}>"
            pager += f"<button name=p value={at + 1}>Suivant</button></form>"
        return listing(self.numbers[3 * at - 3 : 3 * at], pager * (3 * at < len(self.numbers)))


def gaps(store):
    opened = Store(store)
    rows = (row for bucket in opened.commit.filled(URLS) for row in opened.rows(URLS, bucket))
    return {row.url.split("/", 3)[3]: row.gap for row in rows if row.gap}


@pytest.mark.parametrize("posts", [False, True])
def test_a_list_is_read_to_its_end_and_then_up_to_known_entries(site, tmp_path, posts):
    shelf = Shelf(site, range(15, 0, -1), posts)
    crawl(tmp_path, site.url("/list"), depth=1)
    assert shelf.asked() == (5, list(range(1, 16)))

    shelf.numbers[:0], shelf.day = [19, 18, 17, 16], 2
    crawl(tmp_path, site.url("/list"), depth=1)
    pages, notices = shelf.asked()
    assert (pages, notices[-4:], gaps(tmp_path)) == (3, [16, 17, 18, 19], {})


@pytest.mark.parametrize("posts", [False, True])
def test_a_list_with_its_newest_entries_last_is_always_read_to_its_end(site, tmp_path, posts):
    shelf = Shelf(site, range(1, 10), posts)
    crawl(tmp_path, site.url("/list"), depth=1)
    shelf.asked()

    shelf.numbers.append(10)
    crawl(tmp_path, site.url("/list"), depth=1)
    assert shelf.asked() == (4, [10])


def test_a_pager_that_never_ends_stops_at_a_page_that_repeats(site, tmp_path):
    def answer(request):
        at = int(request.path.partition("=")[2] or 1)
        return listing(
            range(9 - 3 * min(at, 2) + 3, 9 - 3 * min(at, 2), -1), f"<a href=?p={at + 1}>›</a>"
        )

    site.serve("*", lambda r: answer(r) if r.path.startswith("/list") else Reply("", 404))
    crawl(tmp_path, site.url("/list"), depth=0)
    assert [path for path in site.paths() if "?" in path] == ["/list?p=2", "/list?p=3"]
    assert gaps(tmp_path) == {}


def test_a_second_page_that_is_the_first_again_is_a_gap(site, tmp_path):
    for path in ("/list", "/list?p=2"):
        site.serve(path, listing([3, 2, 1], "1 <a href=?p=2>2</a>"))
    crawl(tmp_path, site.url("/list"), depth=0)
    assert gaps(tmp_path) == {"list?p=2": Gap.PAGER}


def test_paging_ends_at_the_limit(site, tmp_path, monkeypatch):
    monkeypatch.setattr(merge, "MOST_PAGES", 3)
    shelf = Shelf(site, range(15, 0, -1))
    crawl(tmp_path, site.url("/list"), depth=0)
    assert shelf.asked() == (3, [])


def test_a_list_with_no_pager_is_a_gap_while_all_its_entries_are_new_or_missing(site, tmp_path):
    seen = []
    for numbers in (range(5, 0, -1), range(10, 5, -1), range(12, 7, -1), ()):
        site.serve("/list", listing(numbers))
        crawl(tmp_path, site.url("/list"), depth=0)
        seen.append(gaps(tmp_path).get("list"))
    assert seen == [None, Gap.ALL_NEW, None, Gap.NO_ENTRIES]


def test_a_list_in_another_order_is_not_turned(site, store):
    def listed(request):
        path, _, number = request.path.partition("page=")
        at, order = int(number or 1), range(1, 10) if "asc" in path else range(9, 0, -1)
        entries = (f'<li><a href="/n/{n}">Road works, lot {n}</a>' for n in order[3 * at - 3 :][:3])
        onward = f'<a href="?{"dir=asc&" * ("asc" in path)}page={at + 1}">Next page</a>' * (at < 3)
        return f'<a href="/?dir=asc">Date</a><ul>{"".join(entries)}</ul>{onward}'

    site.serve("*", lambda request: "<p>A lot.</p>" if "/n/" in request.path else listed(request))
    crawl(store, site.url())
    assert {path for path in site.paths() if "?" in path} == {"/?dir=asc", "/?page=2", "/?page=3"}
