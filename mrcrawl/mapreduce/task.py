"""What a task is told, and what it can read and write."""

import json
import posixpath
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any, TypeVar

import pyarrow as pa
from pydantic import BaseModel

from mrcrawl.base.arrow import by_bucket
from mrcrawl.frontier.roots import StoredScope
from mrcrawl.rules import hooks
from mrcrawl.rules.sites import SiteRules
from mrcrawl.settings import Settings
from mrcrawl.store.commit import Pass, Receipt
from mrcrawl.store.deltas import Deltas
from mrcrawl.store.manifest import Manifest
from mrcrawl.store.paths import HOOKS_FILE
from mrcrawl.store.storage import open_storage

Options = TypeVar("Options", bound=BaseModel)


class Plan(BaseModel):
    """What every task of a job reads first. It does not grow with the store."""

    run: str
    settings: dict[str, Any]
    number: int
    """Of the commit that is being drafted."""
    buckets: int
    by_site: bool
    sections: int
    """Of the manifest beside it, which names the store's files."""
    counts: Counter[str]
    passes: list[Pass]
    """The latest two."""
    topic: dict[str, float]
    reducers: int
    retried: bool = False
    options: str
    """The job's own model, as JSON."""


_storage = lru_cache(maxsize=4)(open_storage)


@lru_cache(maxsize=2)
def _settings(given: str) -> tuple[Settings, SiteRules]:
    """Thousands of site rules take a while to check, and a warm worker sees them in every job."""
    settings = Settings(**json.loads(given))
    return settings, SiteRules(settings)


def manifest_path(plan_path: str) -> str:
    return f"{posixpath.dirname(plan_path)}/manifest"


class Task:
    def __init__(self, store: str, plan_path: str) -> None:
        self.storage = _storage(store)
        self.plan = plan = Plan.model_validate_json(self.storage.read(plan_path))
        self.reader = Manifest(
            self.storage,
            plan.buckets,
            plan.by_site,
            plan.number,
            manifest_path(plan_path),
            plan.sections,
        )
        self.receipt = Receipt()
        self.deltas = Deltas(self.reader, self.receipt, plan.run)
        self.settings, own_rules = _settings(json.dumps(plan.settings))
        self.rules = own_rules.with_learnt(self.reader)

    def options(self, model: type[Options]) -> Options:
        return model.model_validate_json(self.plan.options)

    @cached_property
    def hooks(self) -> hooks.Hooks:
        if not self.settings.hooks:
            return hooks.Hooks()
        return hooks.load(self.storage.read(HOOKS_FILE), self.settings.hook_timeout)

    @cached_property
    def scope(self) -> StoredScope:
        return StoredScope(self.reader, self.settings, self.rules)

    @property
    def current_pass(self) -> Pass:
        return self.plan.passes[-1]

    def by_bucket(self, table: pa.Table, key: str = "host") -> Iterator[tuple[int, pa.Table]]:
        return by_bucket(table, table[key], self.reader.bucket_of)
