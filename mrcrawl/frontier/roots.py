"""The scope of a store, as its seeds define it."""

from collections.abc import Iterable

import pyarrow.compute as pc

from mrcrawl.frontier.scope import Scope
from mrcrawl.records import Root
from mrcrawl.rules.sites import SiteRules
from mrcrawl.settings import Settings
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.tables import ROOTS


def load_scope(
    snapshot: Snapshot, settings: Settings, rules: SiteRules, more: Iterable[Root] = ()
) -> Scope:
    hosts, prefixes = {root.host for root in more}, {root.prefix for root in more}
    for bucket in snapshot.commit.filled(ROOTS):
        for piece in snapshot.scan(ROOTS, bucket):
            hosts.update(pc.unique(piece["host"]).to_pylist())
            if settings.scope == "prefix":
                prefixes.update(piece["prefix"].to_pylist())
    return Scope(settings, hosts, prefixes, rules)


def new_roots(known: Iterable[str], candidates: Iterable[Root]) -> list[Root]:
    """The roots that are not below another."""
    prefixes, added = set(known), []
    for root in sorted(set(candidates)):
        ends = (end + 1 for end, sign in enumerate(root.prefix) if sign == "/")
        if not any(root.prefix[:end] in prefixes for end in ends):
            prefixes.add(root.prefix)
            added.append(root)
    return added
