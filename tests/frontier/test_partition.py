"""Which URLs a round takes."""

import random

import pyarrow as pa
import pytest

from mrcrawl import Settings
from mrcrawl.base.arrow import to_rows, to_table, values_of
from mrcrawl.frontier.partition import (
    Candidate,
    Limits,
    after_robots,
    first_of_all,
    in_turns,
    queued,
    quota,
)
from mrcrawl.records import Host, Robots, URLInfo

SETTINGS = Settings()
LIMITS = Limits(lists=1, urls=12, bucket_urls=12, seconds=10, lead_seconds=0)


def queue(*infos, pending=()):
    rows, pending = to_table(URLInfo, infos), pa.array(pending, pa.string())
    return queued(rows, pending, lambda rows: pa.repeat(False, len(rows)))


def test_url_whose_answer_is_pending_is_not_queued():
    infos = [URLInfo("a", "h", due_at=0.0), URLInfo("b", "h", due_at=0.0), URLInfo("c", "h")]
    assert queue(*infos, pending=["b"])["url"].to_pylist() == ["a"]


@pytest.mark.parametrize("scarce", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_hosts_take_turns_within_their_quotas_unless_places_are_scarce(seed, scarce):
    chance = random.Random(seed)
    quotas = {f"h{number}": chance.randint(1, 9) for number in range(8)}
    rows = [
        Candidate(str(score), chance.choice([*quotas]), chance.randint(0, 3), score, score < 3)
        for score in chance.sample(range(100), 100)
    ]
    buckets = [[row for row in rows if int(row.host[1]) % 4 == n] for n in range(4)]
    offers = (in_turns(to_table(Candidate, some), quotas, SETTINGS) for some in buckets)

    chosen = first_of_all(offers, SETTINGS, LIMITS.model_copy(update={"scarce": scarce}))

    best = sorted(rows, key=lambda row: (not row.revisit, row.depth, -row.score))
    turns = [
        row._replace(turn=sum(other.host == row.host for other in best[:place]))
        for place, row in enumerate(best)
    ]
    allowed = [row for row in turns if row.turn < quotas[row.host]]
    expected = allowed if scarce else sorted(allowed, key=lambda row: row.turn)
    assert to_rows(Candidate, chosen) == expected[: LIMITS.urls]


@pytest.mark.parametrize(
    ("host", "settings", "expected"),
    [
        (Host("h"), {}, 15 + 25),
        (Host("h", seconds=2.0), {}, 5 + 25),
        (Host("h", pass_pages=8), {"max_host_pages": 10}, 2 + 25),
        (Host("h", hold_until=102.0), {}, 15 + 25),
        (Host("h", hold_until=104.0), {}, 0),
    ],
)
def test_quota_is_a_little_more_than_a_host_can_serve(host, settings, expected):
    assert quota(host, Settings(**settings), LIMITS, now=100.0) == expected


def test_urls_wait_for_their_robots_txt():
    urls = ["http://a/1", "https://a/1", "http://b/1", "http://b/2", "http://c/1"]
    origins = [
        Robots("http://a", "a", run="this", retry_at=150.0),
        Robots("http://b", "b", location="http://elsewhere/robots.txt"),
        Robots("http://c", "c", run="earlier", retry_at=150.0),
    ]
    rows = queue(*(URLInfo(url, url.split("/")[2], due_at=0.0) for url in urls))

    rows = after_robots(rows, to_table(Robots, origins), "this", now=100.0)

    columns = (values_of(rows[name]) for name in ("url", "host", "depth", "due_at"))
    assert sorted(zip(*columns, strict=True)) == [
        ("http://a/1", "a", 0, 150.0),
        ("http://b", "elsewhere", -1, 0.0),
        ("http://c/1", "c", 0, 0.0),
        ("https://a/1", "a", 0, 0.0),
    ]
