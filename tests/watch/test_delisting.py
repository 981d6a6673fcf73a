"""Which entries have been taken off a list. A letter is an entry, and a capital is a new one."""

import random

import pytest
from board import events
from sites import crawl, page

from mrcrawl.watch.delisting import Shift, _left


def left(before, after):
    """Bars part the pages of a list, and spaces the boxes of a page."""
    pages = zip(before.split("|"), after.split("|"), strict=False)
    shifts = [
        Shift(str(n), [*map(list, old.split())], [*map(list, new.split())])
        for n, (old, new) in enumerate(pages)
    ]
    old = {sign for sign in before + after if sign.islower()}
    return "".join(url for url, _ in _left("0", shifts, old))


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("abcde", "abde", "c"),
        ("abcde", "XYabd", "c"),
        ("abcde", "XYabc", ""),
        ("abcde", "cdeXY", ""),
        ("abcde", "abcd", ""),
        ("abc|def", "abd", "c"),
        ("abc|def", "Xab|cef", "d"),
        ("abc|def", "XYZ|ace", "bd"),
        ("abc def", "Xab def", ""),
        ("pabcq", "pXYZq", ""),
        ("abcde", "eadb", ""),
        ("abcdefghij", "Xgabdefhij", "c"),
        ("abcdefghij", "abefghicjX", "d"),
        ("abcdefghijkl", "Xbacfehgjik", "d"),
        ("abcdefghijkl", "Xbadcfehgk", ""),
        ("abcdefghij", "jbhfaiegd", ""),
        ("abcdefgh xiy|ijklmnop", "abcdefgh uvw", ""),
        ("abcdefgh jxk|ijklmnop", "Xabcdefg uvw|hijklmno", ""),
        ("abcdefgh xyz", "abcdefgh xz", "y"),
    ],
)
def test_an_entry_needs_its_neighbours(before, after, expected):
    assert left(before, after) == expected


def test_a_list_that_only_shifts_loses_nothing():
    chance = random.Random(3)
    for _ in range(300):
        size, new, read = chance.randint(2, 6), chance.randint(0, 12), chance.randint(1, 4)
        old = "abcdefghijklmnopqrstuvwxyz"
        pages = (
            "|".join(entries[n * size :][:size] for n in range(read))
            for entries in (old, "ABCDEFGHIJKL"[:new] + old)
        )
        assert left(*pages) == ""


def test_a_list_that_a_script_holds_loses_an_entry_too(site, store):
    def listing(*numbers):
        rows = (f'<li><a href="/n/{n}.html">第{n}号道路工程招标公告</a></li>' for n in numbers)
        data = "".join(f"<record><![CDATA[{row}]]></record>" for row in rows)
        return f'<a href="/">首页</a><h2>招标公告</h2><script type="text/xml">{data}</script>'

    site.serve("/", [listing(5, 4, 3, 2, 1), listing(6, 5, 3, 2)])
    site.serve("*", lambda request: page(request.path))
    crawl(store, site.url())
    assert events(crawl(store)) == {"/n/6.html": "new", "/n/4.html": "gone"}


def test_entries_whose_addresses_name_their_page_move_on_and_leave(site, store):
    """The pinned entry 1 goes back to its place, on a page that is not turned to."""

    def answer(request, numbers):
        if "id=" in request.path:
            number = int(request.path.partition("id=")[2].partition("&")[0])
            return f"<meta name=pubdate content=2020-01-{number:02}>{page(f'Lot {number}')}"
        at = int(request.path.partition("page=")[2] or 1)
        entries = (
            f'<li><a href="/view?id={n}&pageIndex={at}">Road works, lot {n}</a></li>'
            for n in numbers[6 * at - 6 : 6 * at]
        )
        onward = f'<a href="/?page={at + 1}">Next page</a>' * (6 * at < len(numbers))
        return f"<ul>{''.join(entries)}</ul>{onward}"

    site.serve("/robots.txt", "", 404)
    site.serve("*", lambda request: answer(request, [2, 1, 3, *range(16, 3, -1)]))
    crawl(store, site.url())
    site.serve("*", lambda r: answer(r, [2, 3, 18, 17, 16, 15, 14, 12, *range(11, 3, -1), 1]))
    assert events(crawl(store)) == {
        "/view?id=17&pageIndex=1": "new",
        "/view?id=18&pageIndex=1": "new",
        "/view?id=13&pageIndex=2": "gone",
    }
    later = [2, 3, *range(24, 17, -1), 16, 15, 14, *range(12, 3, -1), 1]
    site.serve("*", lambda request: answer(request, later))
    assert events(crawl(store))["/view?id=17&pageIndex=1"] == "gone"
