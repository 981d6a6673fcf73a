"""The scope of a store, as its seeds define it."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, conform, to_table
from mrcrawl.frontier.scope import Scope, root_of
from mrcrawl.records import Injected, Root
from mrcrawl.rules.sites import SiteRules
from mrcrawl.settings import Settings
from mrcrawl.store.deltas import Deltas
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import INJECTED, ROOTS
from mrcrawl.urls.normalize import domain_of


class StoredScope(Scope):
    """Reads a bucket's roots only when it is asked about one of that bucket's hosts."""

    def __init__(self, reader: TableReader, settings: Settings, rules: SiteRules) -> None:
        self._reader, self._by_prefix = reader, settings.scope == "prefix"
        self._roots = lru_cache(maxsize=16)(self._read)
        self._seed_domains = {
            domain_of(host)
            for bucket in range(reader.buckets if settings.scope == "domain" else 0)
            for host in self._read(bucket)
        }
        super().__init__(settings, rules, self._prefixes_of, self._seed_domains)

    def add(self, roots: Iterable[Root]) -> None:
        for root in roots:
            self._roots(self._reader.bucket_of(root.host)).setdefault(root.host, set()).add(
                root.prefix
            )
            if self._settings.scope == "domain":
                self._seed_domains.add(domain_of(root.host))

    def _prefixes_of(self, host: str) -> Collection[str] | None:
        return self._roots(self._reader.bucket_of(host)).get(host)

    def _read(self, bucket: int) -> dict[str, set[str]]:
        roots = self._reader.read(ROOTS, bucket)
        if not self._by_prefix:
            return {host: set() for host in pc.unique(roots["host"]).to_pylist()}
        prefixes = defaultdict(set)
        for host, prefix in zip(*(roots[n].to_pylist() for n in ("host", "prefix")), strict=True):
            prefixes[host].add(prefix)
        return prefixes


def note_seeds(reader: TableReader, deltas: Deltas, bucket: int, seeded: pa.Table) -> None:
    """Keep the seeds among some outlinks or URLs, but for where they redirect to."""
    seeds = seeded.filter(pc.is_null(seeded["redirected_from"]))
    known = reader.read(INJECTED, bucket, ["url"], seeds["url"])["url"]
    deltas.write(
        INJECTED, bucket, conform(Injected, seeds).filter(pc.invert(among(seeds["url"], known)))
    )


def new_roots(known: pa.Table, seeds: pa.Table) -> pa.Table:
    """The seeds' roots that are not below another."""
    prefixes, added = set(known["prefix"].to_pylist()), []
    for root in sorted(set(map(root_of, seeds["url"].to_pylist(), seeds["host"].to_pylist()))):
        ends = (end + 1 for end, sign in enumerate(root.prefix) if sign == "/")
        if not any(root.prefix[:end] in prefixes for end in ends):
            prefixes.add(root.prefix)
            added.append(root)
    return to_table(Root, added)
