"""Near copies and canonical links mark a page, and notices on one template never do."""

import random

import pytest
from sites import crawl, page, rows

from mrcrawl.pages.answers import Answer
from mrcrawl.pages.canonical import bears_out
from mrcrawl.pages.copies import regroup, text_changes
from mrcrawl.pages.fingerprints import fingerprint
from mrcrawl.records import HTMLPage
from mrcrawl.reports.explain import explain
from mrcrawl.urls.normalize import target_of

NOTICE = """Towpath resurfacing
The council invites offers to resurface the towpath between the mill and the old ferry landing.
The work includes drainage, edging and new signs, and must leave the path open on weekends.
Buyer: Fernhollow Council
Budget: 48,000 pounds
Closing date: 14 May 2031"""
CHINESE = "图书馆照明改造项目现已开始接受报名，请按时递交材料。\n预算：48万元\n联系人：王先生"


def record(kind, **values):
    return kind(**{**dict.fromkeys(kind._fields), **values})


def web_page(text, url="http://a.test/", title="", **facts):
    return record(HTMLPage, url=url, text=text, main_text=text, format="html", title=title, **facts)


def marks(*texts):
    """Each page's original, by their numbers, when they come one in a round."""
    known, found = {}, {}
    for number, text in enumerate(texts):
        one = web_page(text) if isinstance(text, str) else text
        answer = record(Answer, url=f"http://a.test/{number}", depth=1)
        changes = list(text_changes(answer, one, fingerprint(one.main_text), one.canonical))
        members, copies = regroup([r for c in changes for r in known.pop(c.digest, [])], changes)
        for row in members:
            known.setdefault(row.digest, []).append(row)
        found |= {(copy.url, copy.likeness): copy.duplicate_of for copy in copies}
    return {int(url[14:]): int(mark[14:]) for (url, _), mark in found.items() if mark}


@pytest.mark.parametrize(
    "one, other",
    [
        (NOTICE, f"{NOTICE}\nReposted from the county gazette."),
        (NOTICE, f"Print view\n{NOTICE}\nPrinted from http://127.0.0.1:8000/n/17"),
        (NOTICE, NOTICE.replace("\n", "\nSource: the gazette\n", 1)),
        (CHINESE, f"{CHINESE}\n转载自省政府采购网"),
    ],
)
def test_a_line_or_two_more_make_a_near_copy_whichever_comes_first(one, other):
    assert marks(one, other) == marks(other, one) == {1: 0}


@pytest.mark.parametrize(
    "one, other",
    [
        (NOTICE, NOTICE.replace("48,", "49,")),
        (NOTICE, NOTICE.replace("May", "June")),
        (NOTICE, NOTICE.replace("Fernhollow", "Oakford")),
        (NOTICE, f"{NOTICE}\nLot 2"),
        (CHINESE, f"{CHINESE}\n（第二次）"),
        (NOTICE, f"{NOTICE}\n{'More words on it. ' * 20}"),
        (f"{NOTICE}\nWinner\nAcme\nLoser\nBolt", f"{NOTICE}\nWinner\nBolt\nLoser\nAcme"),
        (web_page(NOTICE, title="Lot 1"), web_page(NOTICE, title="Lot 2")),
        (web_page(NOTICE, published="2031-01-01"), web_page(NOTICE, published="2031-02-01")),
        ("Closed.", "Closed.\nNo"),
    ],
)
def test_another_notice_is_no_copy(one, other):
    assert marks(one, other) == marks(other, one) == {}


def test_among_many_notices_on_a_template_only_the_reposts_are_marked():
    chance = random.Random(5)
    names = ["".join(chance.choices("abcdefgh", k=9)) for _ in range(30)]
    notices = [NOTICE.replace("Fernhollow", name) for name in names]
    notices += [NOTICE.replace("48", str(number)) for number in range(30)]
    reposted = chance.sample(range(60), 10)
    found = marks(*notices, *(f"{notices[n]}\nFrom the gazette" for n in reposted))
    assert found == dict(enumerate(reposted, 60))


def test_the_canonical_page_is_the_original_though_it_comes_later():
    assert marks(web_page(NOTICE, canonical="http://a.test/1"), NOTICE) == {0: 1}


@pytest.mark.parametrize(
    "text, is_copy",
    [
        (f"{NOTICE}\nPrinted on 2 May 2031", True),
        (NOTICE.replace("\n", " ").replace("Towpath resurfacing", "Print"), True),
        (NOTICE.replace("48", "49"), False),
        ("The library wants shelves.\nBudget: 48,000 pounds\nClosing date: 14 May 2031", False),
        (NOTICE + "\nAnd another long entry of the list, with words." * 20, False),
    ],
)
def test_a_canonical_link_needs_the_text_to_bear_it_out(text, is_copy):
    assert bears_out(web_page(text), web_page(NOTICE)) == is_copy


@pytest.mark.parametrize(("query", "is_copy"), [("print=1", True), ("lot=2", False)])
def test_only_a_print_view_may_have_counted_a_visit_more(query, is_copy):
    view = web_page(f"{NOTICE}\nOdsłony: 103")._replace(url=f"http://a.test/1?{query}")
    assert bears_out(view, web_page(f"{NOTICE}\nOdsłony: 102")) == is_copy


def test_marks_follow_the_pages_through_a_crawl(site, store):
    def notice(text, canonical=None):
        link = f'<link rel="canonical" href="{canonical}">' if canonical else ""
        return f"<title>Notice</title>{link}<main><p>{'<p>'.join(text.splitlines())}</main>"

    def marked(done):
        found = rows(done, "pages").items()
        return {target_of(u): target_of(r["duplicate_of"]) for u, r in found if r["duplicate_of"]}

    site.serve("/", page("", "/print", "/other", "/more", "/fares"))
    site.serve("/fares", notice(CHINESE) + '<nav><a href="/fares/print">Print</a></nav>')
    site.serve("/fares/print", notice(f"{CHINESE}\n12:30"))
    site.serve("/more", page("More", "/n", "/repost"))
    site.serve("/n", notice(NOTICE))
    site.serve("/print", notice(f"{NOTICE}\nSheet 1 of 1", "/n"))
    site.serve("/other", notice(NOTICE.replace("48", "49"), "/n"))
    site.serve("/repost", notice(f"{NOTICE}\nFrom the gazette."))
    done = crawl(store, site.url())
    assert marked(done) == {"/print": "/n", "/repost": "/n", "/fares/print": "/fares"}
    assert "names as canonical" in explain(done, site.url("/print")).reason
    site.serve("/n", "Gone", 404)
    assert marked(crawl(store, refresh=True)) == {"/fares/print": "/fares"}
