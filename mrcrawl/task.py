"""What a task is told, and what it can read and write."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any

import pyarrow as pa
from pydantic import BaseModel

from mrcrawl.arrow import by_bucket
from mrcrawl.settings import Settings
from mrcrawl.store.commit import Commit, Pass, Receipt
from mrcrawl.store.deltas import Deltas
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.storage import open_storage


class Plan(BaseModel):
    """One job's view of the world, which the driver leaves in the store."""

    commit: Commit
    """The coming commit, with the files of the round's earlier jobs."""
    settings: dict[str, Any]
    run: str
    reducers: int
    round_seconds: float
    retried: bool = False
    options: dict[str, Any] = {}
    """Whatever else this job needs."""


_storage = lru_cache(maxsize=4)(open_storage)


class Task:
    def __init__(self, store: str, plan_path: str) -> None:
        self.storage = _storage(store)
        self.plan = Plan.model_validate_json(self.storage.read(plan_path))
        self.commit = self.plan.commit
        self.snapshot = Snapshot(self.storage, self.commit)
        self.receipt = Receipt()
        self.deltas = Deltas(self.snapshot, self.receipt)

    @cached_property
    def settings(self) -> Settings:
        return Settings(**self.plan.settings)

    @property
    def current_pass(self) -> Pass:
        return self.commit.passes[-1]

    def by_bucket(self, table: pa.Table, key: str = "host") -> Iterator[tuple[int, pa.Table]]:
        return by_bucket(table, table[key], self.commit.buckets)
