"""When the entries of a list are due, morning after morning."""

from collections import Counter

import pyarrow.compute as pc
from board import Known

from mrcrawl.base.arrow import to_rows, to_table
from mrcrawl.records import State, URLInfo
from mrcrawl.settings import Settings
from mrcrawl.store.commit import Pass
from mrcrawl.watch.revisit import reopen, schedule

DAY, START, HOME = 86400.0, 1_741_000_000.0, "http://a.test/"


def visits(days, **pages):
    """The days after the first on which each page is fetched."""
    settings, seen = Settings(), {name: [] for name in pages}
    first = URLInfo(HOME, "a.test", State.DONE, format="html", fetched_at=START, visits=1)
    first = first._replace(first_fetched_at=START, interval=DAY)
    known = Known({HOME: first._replace(listing=True)})
    for name, facts in pages.items():
        known[name] = first._replace(**{"url": HOME + name, "parent": HOME, **facts})
    passes = [Pass(number=1, started_at=START)]
    for day in range(1, days):
        passes.append(Pass(number=day + 1, started_at=START + day * DAY))
        rows = reopen(to_table(URLInfo, known.values()), passes, settings, Counter(), known)
        for info in to_rows(URLInfo, rows.filter(pc.is_valid(rows["due_at"])))[1:]:
            name, again = info.url.removeprefix(HOME), info._replace(fetched_at=START + day * DAY)
            known[name] = schedule(
                known[name], again._replace(due_at=None), False, settings, Counter()
            )
            seen[name].append(day)
    return seen


def test_recent_and_open_notices_are_due_daily_and_old_ones_fade():
    long_ago = START - 400 * DAY
    seen = visits(
        100,
        recent={"published_at": START - 5 * DAY},
        undated={},
        open={"published_at": long_ago, "current_until": START + 60.5 * DAY},
        old={"published_at": long_ago},
        file={"parent": HOME + "recent", "attachment": 2, "format": "pdf"},
        unlisted={"parent": HOME + "old", "published_at": START},
    )
    for name, days in {"recent": 39, "file": 39, "undated": 44, "open": 60}.items():
        assert seen[name][:days] == list(range(1, days + 1)), name
        assert len(seen[name]) <= days + 2, name
    assert len(seen["old"]) <= 4
    assert 10 < len(seen["unlisted"]) < 25


def test_an_undated_entry_that_a_list_has_gained_is_due_in_every_pass():
    home = URLInfo(HOME, "a.test", State.DONE, format="html", listing=True, first_fetched_at=START)
    entry = home._replace(parent=HOME, listing=False, fetched_at=START + 61, visits=1)
    first, gained = (
        entry._replace(url=f"{HOME}{s}", found_at=START + s, first_fetched_at=START + 62)
        for s in (1, 61)
    )
    passes = [Pass(number=n + 1, started_at=START + 60 * n) for n in range(3)]
    rows = reopen(to_table(URLInfo, [first, gained]), passes, Settings(), Counter(), Known(a=home))
    assert pc.is_valid(rows["due_at"]).to_pylist() == [False, True]
