"""The work that a change of settings calls for in a store."""

from typing import Final

from mrcrawl.settings import Settings
from mrcrawl.store.commit import Backlog
from mrcrawl.urls.normalize import host_of, normalize

_WIDTH: Final = ("prefix", "host", "domain", "any")
_ATTACHMENTS: Final = ("none", "site", "any")
_JUDGING: Final = (
    "depth scope include exclude sitemaps assets max_path_repeats max_parameters tunnel has_topic "
    "sites keywords attachments attachment_depth skip_waste forgotten"
).split()
"""The settings by which URLs are judged."""


def note_changes(backlog: Backlog, new: Settings, old: Settings) -> None:
    wider = _WIDTH.index(new.scope) > _WIDTH.index(old.scope)
    new_topic = new.topic_key != old.topic_key
    if any(getattr(new, name) != getattr(old, name) for name in _JUDGING):
        backlog.ask_review(widen=wider)
    more_formats = bool(old.formats and (not new.formats or set(new.formats) - set(old.formats)))
    if more_formats:
        backlog.ask_review(formats=True)
        backlog.reparse, backlog.widened = backlog.reparse | {"*"}, True
    # Such links were left out of the URL table altogether.
    replay = any(
        getattr(new, n) > getattr(old, n) for n in ("sitemaps", "assets", "path_ascending")
    )
    replay |= _ATTACHMENTS.index(new.attachments) > _ATTACHMENTS.index(old.attachments)
    backlog.replay |= replay
    backlog.rescore |= new.fetch_order != old.fetch_order or new_topic
    backlog.reparse |= {"*"} if new_topic or _reads_more(new, old) else _sites_changed(new, old)
    unbound = _ignoring_nofollow(new) - _ignoring_nofollow(old)
    backlog.reparse |= _ignoring_nofollow(new) ^ _ignoring_nofollow(old)
    backlog.widened |= wider or replay or bool(unbound) or _lets_in_more(new, old)


def _reads_more(new: Settings, old: Settings) -> bool:
    """Whether something is looked for in bodies that was not before."""
    threshold = new.has_topic and new.topic_threshold != old.topic_threshold
    return threshold or new.fields != old.fields or (new.assets and not old.assets)


def _ignoring_nofollow(settings: Settings) -> set[str]:
    return {name for name, host in settings.hosts.items() if host.ignore_nofollow}


def _sites_changed(new: Settings, old: Settings) -> set[str]:
    """The hosts of the rules that are new, changed or gone."""
    changed = [n for n in new.sites | old.sites if new.sites.get(n) != old.sites.get(n)]
    rules = [rule for n in changed for rule in (new.sites.get(n), old.sites.get(n)) if rule]
    # A field's type holds in every rule that names it.
    retyped = {n for n in new.field_names if new.typed_fields.get(n) != old.typed_fields.get(n)}
    rules += [rule for rule in new.sites.values() if retyped & rule.fields.keys()]
    searched = (url for rule in rules for search in rule.search for url in search.names.values())
    return {host for rule in rules for host in rule.hosts} | {
        host_of(normalize(url) or url) for url in searched
    }


def _lets_in_more(new: Settings, old: Settings) -> bool:
    return (
        new.depth > old.depth
        or bool({*old.exclude, *old.forgotten} - {*new.exclude, *new.forgotten})
        or bool(old.include and (not new.include or set(new.include) - set(old.include)))
        or (old.has_topic and (new.topic_key != old.topic_key or new.tunnel > old.tunnel))
        or new.skip_waste < old.skip_waste
        or new.max_path_repeats > old.max_path_repeats
        or new.max_parameters > old.max_parameters
    )
