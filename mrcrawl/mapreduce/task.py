"""What a task is told, and what it can read and write."""

import json
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any, Final

import pyarrow as pa
from pydantic import BaseModel

from mrcrawl.base.arrow import by_bucket
from mrcrawl.rules import hooks
from mrcrawl.rules.sites import SiteRules
from mrcrawl.settings import Settings
from mrcrawl.store.commit import Commit, Pass, Receipt
from mrcrawl.store.deltas import Deltas
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.storage import open_storage
from mrcrawl.store.writer import RUN_FOLDER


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


HOOKS_FILE: Final = f"{RUN_FOLDER}/hooks.json"
_storage = lru_cache(maxsize=4)(open_storage)


@lru_cache(maxsize=2)
def _settings(given: str) -> tuple[Settings, SiteRules]:
    """Thousands of site rules take a while to check, and a warm worker sees them in every job."""
    settings = Settings(**json.loads(given))
    return settings, SiteRules(settings)


class Task:
    def __init__(self, store: str, plan_path: str) -> None:
        self.storage = _storage(store)
        self.plan = Plan.model_validate_json(self.storage.read(plan_path))
        self.commit = self.plan.commit
        self.snapshot = Snapshot(self.storage, self.commit)
        self.receipt = Receipt()
        self.deltas = Deltas(self.snapshot, self.receipt)
        self.settings, self.rules = _settings(json.dumps(self.plan.settings))

    @cached_property
    def hooks(self) -> hooks.Hooks:
        if not self.settings.hooks:
            return hooks.Hooks()
        return hooks.load(self.storage.read(HOOKS_FILE), self.settings.hook_timeout)

    @property
    def current_pass(self) -> Pass:
        return self.commit.passes[-1]

    def by_bucket(self, table: pa.Table, key: str = "host") -> Iterator[tuple[int, pa.Table]]:
        return by_bucket(table, table[key], self.commit.buckets)
