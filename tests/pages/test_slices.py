"""How a round's answers are shared out among parse tasks."""

import random

import pyarrow as pa
import pytest

from mrcrawl.pages.slices import plan_slices, rows_within


@pytest.mark.parametrize("seed", range(12))
def test_every_answer_is_in_one_slice(seed):
    chance, buckets = random.Random(seed), {}
    for number in chance.sample(range(9), chance.randint(1, 4)):
        sizes = chance.choices([0, 2, 6000, 10**6], k=chance.randint(1, 40))
        buckets[number] = pa.table(
            {"url": [f"{number}/{n}" for n in range(len(sizes))], "size": sizes}
        )
    weights = {number: chance.randint(1, 10**7) for number in buckets}

    plan = plan_slices(weights, chance.randint(1, 5), chance.choice([10**5, float("inf")]))
    slices = [(buckets[part.bucket], part) for task in plan for part in task]
    taken = [rows_within(rows, rows["size"], part) for rows, part in slices]

    assert sorted(pa.concat_tables(taken)["url"].to_pylist()) == sorted(
        pa.concat_tables(buckets.values())["url"].to_pylist()
    )


@pytest.mark.parametrize(
    ("least", "sizes"), [(100, [400, 400, 200, 200, 100, 100, 100, 100]), (401, [800, 800])]
)
def test_each_wave_takes_half_of_what_is_left(least, sizes):
    weights = {0: 1000, 3: 600}
    works = [
        sum((min(end, 1) - max(start, 0)) * weights[number] for number, start, end in task)
        for task in plan_slices(weights, 2, least)
    ]
    assert works == pytest.approx(sizes)
