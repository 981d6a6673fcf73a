"""How a round's answers are shared out among parse tasks."""

import random

import pytest

from mrcrawl.pages.slices import plan_slices, slice_of
from mrcrawl.store.commit import Commit, Receipt
from mrcrawl.store.deltas import Deltas
from mrcrawl.store.disk import DiskStorage
from mrcrawl.store.messages import Answer
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.tables import ANSWERS

BLANK = Answer(*[None] * len(Answer._fields))


@pytest.mark.parametrize("seed", range(12))
def test_every_answer_is_in_one_slice_and_read_in_file_order(seed, tmp_path):
    chance, receipt = random.Random(seed), Receipt()
    view = Snapshot(DiskStorage(str(tmp_path)), Commit(buckets=1))
    files, weights, urls = Deltas(view, receipt), {}, []
    for number in chance.sample(range(9), chance.randint(1, 4)):
        answers = [
            BLANK._replace(
                url=f"{number}/{n}",
                warc_file="w",
                warc_offset=chance.randrange(10**6),
                work=chance.choice([2, 2, 6000, 10**6]),
            )
            for n in range(chance.randint(1, 40))
        ]
        files.write(ANSWERS, number, answers)
        weights[number] = sum(answer.work for answer in answers)
        urls += [answer.url for answer in answers]
    files.flush()
    view.commit.apply(receipt)

    plan = plan_slices(weights, chance.randint(1, 5), chance.choice([10**5, float("inf")]))
    parts = [slice_of(view, *part) for task in plan for part in task]

    assert sorted(answer.url for part in parts for answer in part) == sorted(urls)
    assert all(part == sorted(part, key=lambda answer: answer.warc_offset) for part in parts)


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
