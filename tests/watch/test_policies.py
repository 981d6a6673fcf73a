"""The revisit policies, on a made-up calendar."""

import math
import random
from collections import Counter

import pytest
from board import NOW, Known

from mrcrawl import Settings, UsageError
from mrcrawl.base.arrow import to_rows, to_table
from mrcrawl.records import State, URLInfo
from mrcrawl.store.commit import Pass
from mrcrawl.watch import policies, revisit

DAY, HOUR = 86400, 3600
EXAMPLE = dict.fromkeys([1, 2, 3, 4, 5], 1)


def test_the_example_of_cho_and_garcia_molina():
    visits = policies.optimal(EXAMPLE, 5)
    assert [round(number, 2) for number in visits.values()] == [1.15, 1.36, 1.35, 1.14, 0.00]
    assert list(policies.uniform(EXAMPLE, 5).values()) == [1] * 5
    assert list(policies.proportional(EXAMPLE, 15).values()) == [1, 2, 3, 4, 5]


def freshness(pages, visits):
    shares = {r: -math.expm1(-r / v) * v / r if v else 0 for r, v in visits.items()}
    return sum(pages[rate] * share for rate, share in shares.items())


def test_every_policy_spends_its_budget_and_optimal_is_freshest():
    chance = random.Random(3)
    for _ in range(25):
        pages = {2 ** chance.uniform(-10, 10): chance.randint(1, 10**5) for _ in range(5)}
        budget = 10 ** chance.uniform(1, 7)
        plans = {name: policy(pages, budget) for name, policy in policies.SHARING.items()}
        for visits in plans.values():
            assert sum(pages[r] * visits[r] for r in pages) == pytest.approx(budget, rel=1e-3)
            assert freshness(pages, plans["optimal"]) >= freshness(pages, visits) * (1 - 1e-6)


def visits_in(starts, periods, **settings):
    """Run passes over pages that change once in each period. Give each page's passes."""
    settings, passes = Settings(**settings), []
    infos = [URLInfo(f"http://a.test/{n}", "a.test", due_at=0.0) for n in range(len(periods))]
    visited = [[] for _ in periods]
    for number, start in enumerate(starts):
        passes.append(Pass(number=number + 1, started_at=NOW + start))
        table = to_table(URLInfo, infos)
        counts = revisit.tally(table)
        infos = to_rows(URLInfo, revisit.reopen(table, passes, settings, counts, Known()))
        for n, (info, period) in enumerate(zip(infos, periods, strict=True)):
            if info.due_at is not None:
                changed = bool(visited[n]) and starts[visited[n][-1]] // period != start // period
                answered = info._replace(
                    state=State.DONE, fetched_at=NOW + start + 900, due_at=None
                )
                infos[n] = revisit.schedule(info, answered, changed, settings, counts)
                visited[n].append(number)
    return visited


def mornings(count):
    chance = random.Random(5)
    return [day * DAY + chance.uniform(4 * HOUR, 8 * HOUR) for day in range(count)]


def test_a_run_that_is_a_little_early_loses_no_day():
    assert visits_in(mornings(20), [math.inf], revisit_policy="uniform") == [list(range(20))]


def test_hourly_runs_keep_to_the_interval():
    hours = [hour * HOUR for hour in range(50)]
    assert visits_in(hours, [math.inf], revisit_policy="uniform") == [[0, 24, 48]]


def test_adaptive_follows_each_page_within_its_bounds():
    busy, still, amended = visits_in(
        mornings(90), [DAY, math.inf, 50 * DAY], max_revisit_interval="7d"
    )
    assert busy == list(range(90))
    assert still[:3] == [0, 1, 2]
    assert still[-1] - still[-2] == 7
    noticed = next(day for day in amended if day >= 50)
    assert noticed < 57
    assert {noticed + 1, noticed + 2} < set(amended)
    assert visits_in(mornings(9), [DAY], min_revisit_interval="4d") == [[0, 4, 8]]


def test_a_visit_a_moment_later_does_not_lengthen_the_interval():
    info = URLInfo("http://a.test/", "a.test")
    for second in range(20):
        answered = info._replace(state=State.DONE, fetched_at=NOW + second)
        info = revisit.schedule(info, answered, False, Settings(), Counter())
    assert info.interval == pytest.approx(DAY, abs=10)


@pytest.mark.parametrize("policy", ["proportional", "optimal"])
def test_a_budget_goes_where_pages_change(policy):
    periods = [3 * DAY] * 5 + [math.inf] * 5
    visited = visits_in(mornings(60), periods, revisit_policy=policy, revisit_budget=3)
    assert sum(map(len, visited)) == pytest.approx(3 * 60, rel=0.2)
    assert len(visited[0]) > 1.5 * len(visited[-1])


def test_bounds_that_cross_are_refused():
    with pytest.raises(UsageError, match="min_revisit_interval is longer"):
        Settings(min_revisit_interval="2d", max_revisit_interval="1d")
    assert Settings(max_revisit_interval="1m").revisit_bounds == (60, 60)
