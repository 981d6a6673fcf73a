"""What has been learnt of each host: named site rules, with their evidence.

A task adds a rule by writing `learn(...)` to the table LEARNT, and drops one with `forget(...)`.
"""

import json
import math
import time
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Final, NamedTuple

from pydantic import ValidationError

from mrcrawl.records import Learnt
from mrcrawl.settings.rules import SiteRule
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import LEARNT

LAPSES_AT: Final = "lapses_at"
"""In a rule's memo, the time from which it is no longer applied."""


class LearntRule(NamedTuple):
    name: str
    """It starts with its host's, and is the rule's name in a settings file."""
    rule: SiteRule
    evidence: str
    learnt_at: float
    memo: dict[str, Any]


def rule_name(host: str, subject: str) -> str:
    return f"{host} {subject}"


def learn(
    host: str,
    subject: str,
    keys: Mapping[str, Any],
    evidence: str,
    memo: Mapping[str, Any] | None = None,
) -> Learnt:
    """Return the row that sets a host's rule on a subject. `keys` are as in a settings file.

    None of it may be a secret, since the table is printed. Raise ValueError if it is no rule.
    """
    rule = SiteRule.model_validate({**keys, "hosts": host})
    return Learnt(
        name=rule_name(host, subject),
        host=host,
        rule=rule.model_dump_json(by_alias=True, exclude_defaults=True),
        evidence=evidence,
        learnt_at=time.time(),
        memo=json.dumps(memo) if memo else None,
    )


def forget(host: str, subject: str) -> Learnt:
    """Return the row that drops a host's rule on a subject."""
    return Learnt(rule_name(host, subject), host)


def read_rule(row: Learnt) -> LearntRule | None:
    """None if it is dropped or has lapsed, or if this release cannot read it."""
    if (memo := json.loads(row.memo or "{}")).get(LAPSES_AT, math.inf) < time.time():
        return None
    try:
        rule = SiteRule.model_validate(json.loads(row.rule or "{}"))
    except ValidationError:
        return None
    return LearntRule(row.name, rule, row.evidence, row.learnt_at, memo)


class LearntTable:
    """Reads a bucket only when it is asked about one of that bucket's hosts."""

    def __init__(self, reader: TableReader | None) -> None:
        self._reader, self._bucket = reader, lru_cache(maxsize=16)(self._read)
        self._added: dict[str, dict[str, Learnt]] = {}

    def __getitem__(self, host: str) -> list[LearntRule]:
        stored = self._bucket(self._reader.bucket_of(host)).get(host, {}) if self._reader else {}
        rows = stored | self._added.get(host, {})
        return [rule for name in sorted(rows) if (rule := read_rule(rows[name]))]

    def add(self, row: Learnt) -> None:
        """Take in a row that no commit has yet."""
        self._added[row.host] = self._added.get(row.host, {}) | {row.name: row}

    def _read(self, bucket: int) -> dict[str, dict[str, Learnt]]:
        by_host: dict[str, dict[str, Learnt]] = defaultdict(dict)
        for row in self._reader.rows(LEARNT, bucket) if self._reader else ():
            by_host[row.host][row.name] = row
        return by_host
