"""Why a URL is, or is not, in a crawl."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Final, NamedTuple

from mrcrawl.base.arrow import to_rows
from mrcrawl.base.errors import UsageError
from mrcrawl.frontier.attachments import rank_of
from mrcrawl.frontier.roots import StoredScope
from mrcrawl.pages.values import Values
from mrcrawl.records import Attachment, Fetch, Outlink, PageLink, State, URLInfo
from mrcrawl.reports.fields import values_of_page
from mrcrawl.reports.health import SiteHealth, Sites
from mrcrawl.reports.reader import Store
from mrcrawl.reports.remedies import MISSING
from mrcrawl.reports.urls import held_hosts
from mrcrawl.rules.learnt import LearntRule
from mrcrawl.store.tables import FETCHES, LINKS, OFFSITE
from mrcrawl.urls.normalize import has_session_id, host_of, normalize, under_twin
from mrcrawl.watch.health import Health

MOST_LINKS = 1_000_000
_UNLINKED: Final = "no stored page links to it"
_NOT_LED_TO: Final = (
    "the crawl has followed no link to it (this store has too many to search the rest, such as "
    "nofollow links; mrcrawl sql finds them in the table links)"
)


class Explanation(NamedTuple):
    url: str
    """In normal form."""
    state: str
    """A URL's state, or `unknown` if it is not in the URL table."""
    reason: str
    path: list[str]
    """From a seed to the URL; empty if no stored page links to it."""
    attempts: list[Fetch]
    info: URLInfo | None
    learnt: Sequence[LearntRule] = ()
    """The learnt rules that bear on it, or on the page that leads to it."""
    site: SiteHealth | None = None
    """The health of its site, if that is not ok."""
    values: Values = Values({}, {})


def explain(store: Store, typed: str) -> Explanation:
    about = _explain(store, typed)
    site = store.rules[host_of(about.url)]
    learnt = site.learnt_of(about.url, *about.path[-2:])
    # An attachment on another host belongs to the site that links to it.
    sites, hosts = Sites(store), map(host_of, [about.url, *about.path[-2:-1]])
    unwell = (health for health in map(sites.of_host, hosts) if health.health != Health.OK)
    values = values_of_page(store, about.url)
    return about._replace(learnt=learnt, site=next(unwell, None), values=values)


def _explain(store: Store, typed: str) -> Explanation:
    typed = typed.strip()
    spellings = [typed] if "://" in typed else [f"http://{typed}", f"https://{typed}"]
    urls = [url for url in map(normalize, spellings) if url]
    if not urls:
        raise UsageError(f"{typed!r} is no http or https URL.")
    if info := next(filter(None, map(store.info, spellings)), None):
        reason = _reason(store, info)
        if has_session_id(typed) and not has_session_id(info.url):
            reason += "; its session id was dropped, since each visit would get another"
        elif info.url not in (*urls, typed):
            reason += "; it is one URL with the one asked about, whose other parts name no page"
        if info.spelling not in (None, info.url):
            reason += f"; it is asked for as {info.spelling}"
        return Explanation(
            info.url, info.state, reason, _path(store, info), _tries(store, info), info
        )
    buckets = _searchable(store, host_of(urls[0]))
    is_all = len(buckets) == len(store.commit.filled(LINKS))
    link = _link_to(store, urls, buckets) or (None if is_all else _off_site_link(store, urls))
    url = str(link.target) if link else urls[0]
    rule = _rejection(store, url, rank_of(link) if link else Attachment.NO)
    if link is None:
        reason = (_UNLINKED if is_all else _NOT_LED_TO) + (f"; also, {rule}" if rule else "")
        return Explanation(url, "unknown", reason, [], [], None)
    if not link.follow:
        rule = f"only linked from pages that say nofollow, such as {link.source}"
    elif not rule and store.info(twin := under_twin(url)):
        rule = f"the same page as {twin}, which is in the crawl"
    source = store.info(link.source)
    path = [*(_path(store, source) if source else []), url]
    return Explanation(url, "unknown", rule or "the next round will take it in", path, [], None)


def _reason(store: Store, info: URLInfo) -> str:
    limit = store.settings.attachment_depth if info.attachment else store.settings.depth
    if info.state == State.WAITING and info.depth > limit:
        return f"at depth {info.depth}, deeper than the depth limit of {limit}; raise --depth"
    if info.state == State.WAITING:
        held = held_hosts(store, store.bucket_of(info.host))
        return held.get(info.host) or info.reason or "queued; run the crawl again to go on"
    if info.state == State.REDIRECTED:
        return f"{info.reason}{_end_of_chain(store, info)}"
    if info.reason:
        return info.reason
    how = "a seed" if info.seeded else f"in scope, at depth {info.depth}"
    if info.attachment and not info.seeded:
        how = f"an attachment of {info.parent}, at depth {info.depth}"
    notes = [how, f"stored as {info.format}"]
    if info.duplicate_of:
        notes.append(f"a copy of {info.duplicate_of}{_likeness(info)}")
    if info.parse_error:
        notes.append(f"not fully read: {info.parse_error}")
    if info.gap in MISSING:
        notes.append(f"one of the {MISSING[info.gap]}")
    return "; ".join(notes)


def _likeness(info: URLInfo) -> str:
    if info.canonical_copy_of:
        claim = "which it names as canonical" if info.canonical else "of which it is a view"
        return f", {claim}, and whose text it shares"
    return ", but for a line or two with no figure" if info.near_copy_of else ""


def _end_of_chain(store: Store, info: URLInfo) -> str:
    """What became of the page that a redirect stands for, if it was not stored."""
    seen = {info.url}
    while url := info.redirect_to:
        if url in seen:
            return "; the redirects form a loop"
        seen.add(url)
        if (target := store.info(url)) is None:
            rule = _rejection(store, url, Attachment.OWN if info.attachment else Attachment.NO)
            return f"; {url} is {rule}" if rule else ""
        info = target
    if info.state == State.DONE:
        return ""
    return f"; {info.url} is {info.state}: {_reason(store, info)}"


def _path(store: Store, last: URLInfo) -> list[str]:
    steps: dict[str, None] = {}
    info: URLInfo | None = last
    while info and info.url not in steps:
        steps |= dict.fromkeys(filter(None, [info.url, info.redirected_from]))
        parent, info = info.parent, store.info(info.parent) if info.parent else None
        if parent and not info:
            steps[parent] = None  # robots.txt, which names sitemaps
    return [*reversed(steps)]


def _tries(store: Store, info: URLInfo) -> list[Fetch]:
    mine = store.search(FETCHES, store.bucket_of(info.host), "url", [info.url])
    tries = [fetch for piece in mine for fetch in to_rows(Fetch, piece)]
    return sorted(tries, key=lambda fetch: (fetch.pass_number, fetch.fetched_at))


def _searchable(store: Store, host: str) -> list[int]:
    """As many buckets of links as can be searched in a moment, the host's own first."""
    own = store.bucket_of(host)
    buckets = sorted(store.commit.filled(LINKS), key=lambda bucket: bucket != own)
    totals = accumulate(store.commit.rows(LINKS, [bucket]) for bucket in buckets)
    return [bucket for bucket, total in zip(buckets, totals, strict=True) if total <= MOST_LINKS]


def _off_site_link(store: Store, urls: list[str]) -> PageLink | None:
    """These are kept by their target, so they are quick to find in a store of any size."""
    pieces = store.search(OFFSITE, store.bucket_of(host_of(urls[0])), "url", urls)
    for link in (row for piece in pieces for row in to_rows(Outlink, piece) if row.parent):
        return PageLink(str(link.parent), link.url, attachment=bool(link.attachment))
    return None


def _link_to(store: Store, urls: list[str], buckets: list[int]) -> PageLink | None:
    """A stored link to one of the URLs; one that may be followed, if there is such a link."""
    best = None
    for bucket in buckets:
        for piece in store.search(LINKS, bucket, "target", urls):
            for best in to_rows(PageLink, piece.sort_by([("follow", "descending")])[:1]):
                if best.follow:
                    return best
    return best


def _rejection(store: Store, url: str, attachment: int) -> str | None:
    scope = StoredScope(store, store.settings, store.rules)
    return scope.rejection(url, host_of(url), attachment=attachment)
