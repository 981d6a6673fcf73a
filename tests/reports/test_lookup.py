import random

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from mrcrawl.base import lookup


@pytest.mark.parametrize(
    "hashing", [hash, lambda text: len(text or "")], ids=["true hashes", "colliding hashes"]
)
def test_an_index_finds_what_arrow_finds(monkeypatch, hashing):
    monkeypatch.setattr(lookup, "hash", hashing, raising=False)
    chance, index, keys = random.Random(1), lookup.Lookup(), []
    for _ in range(4):
        for size in (0, 1, *[50] * 12):
            values = [chance.choice([None, *map(str, chance.sample(range(20_000), 9))])] * 2
            values = pa.chunked_array([values * size], pa.string())
            expected = pc.index_in(values, pa.array(keys, pa.string()))
            assert index.places(values).to_pylist() == expected.to_pylist()
        keys += (more := [str(chance.randrange(20_000)) for _ in range(5000)])
        index.add(more)
    assert len(index._hashes) == 15_000
