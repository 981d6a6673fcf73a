"""What the site rules say of a URL."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import copy
from typing import Final, NamedTuple, Self

from mrcrawl.base.errors import UsageError
from mrcrawl.base.patterns import UserPattern, compiled
from mrcrawl.base.templates import fill_url
from mrcrawl.parse.document import ItemPlan, PagePlan
from mrcrawl.parse.fields.plan import FieldPlan, PlacePlan
from mrcrawl.records import Gap, Learnt
from mrcrawl.rules.learnt import LearntRule, LearntTable
from mrcrawl.rules.searches import Query, keywords_of, last_page, read_place
from mrcrawl.settings.fields import FieldRule, Place
from mrcrawl.settings.recipes import Recipe
from mrcrawl.settings.rules import Pager, RuleSettings, SiteRule
from mrcrawl.store.snapshot import TableReader
from mrcrawl.urls.identity import Parameters
from mrcrawl.urls.links import looks_like_file
from mrcrawl.urls.normalize import host_of, resolve, stands_for_request, twin_of

_URL_SIGNS: Final = "".join(map(chr, range(33, 127)))


def names_of(host: str) -> list[str]:
    """The names under which a rule can take in a host, the most particular first."""
    labels = host.split(".")
    above = (".".join(labels[start:]) for start in range(1, len(labels)))
    return list(dict.fromkeys([host, twin_of(host), *above, "*"]))


class Script(NamedTuple):
    """What takes the place of a page's scripts: a recipe, or else the browser."""

    recipe: Recipe | None
    until: str
    """A selector for the browser to wait for."""
    learnt: LearntRule | None

    @property
    def fills_page(self) -> bool:
        """Whether the page can change while what its server sends for it does not."""
        return not self.recipe or self.recipe.is_list or bool(self.recipe.content)


def _scripts_of(rule: SiteRule, learnt: LearntRule | None) -> Iterator[tuple[UserPattern, Script]]:
    for recipe in rule.recipe:
        yield from ((compiled(page), Script(recipe, "", learnt)) for page in recipe.page)
    yield from (
        (compiled(p), Script(None, rule.render_until or "html", learnt)) for p in rule.render
    )


def _precedence(entry: tuple[UserPattern, Script]) -> tuple[bool, bool, float]:
    """A list's rule is for one page, and one that only mends links for the most."""
    script = entry[1]
    is_list = bool(script.recipe and (script.recipe.is_list or script.recipe.menu))
    return not is_list, not script.fills_page, -script.learnt.learnt_at if script.learnt else 0.0


class Site:
    """All the rules for one host, the most particular first, and the user's before the learnt."""

    def __init__(self, own: Sequence[SiteRule], learnt: Sequence[LearntRule] = ()) -> None:
        self.learnt = {known.name: known for known in learnt}
        rules = [*own, *(known.rule for known in learnt)]
        self._lists = [(compiled(p), rule.pager) for rule in rules for p in rule.list]
        self._details = [compiled(p) for rule in rules for p in rule.detail]
        self._attachments = [compiled(p) for rule in rules for p in rule.attachment]
        self._kept = [compiled(p) for rule in rules for p in rule.keep]
        # The frontier applies the learnt ones, since it lets samples through.
        self._skipped = [compiled(p) for rule in own for p in rule.skip]
        self._own_scripts = [entry for rule in own for entry in _scripts_of(rule, None)]
        scripts = (entry for known in learnt for entry in _scripts_of(known.rule, known))
        self._learnt_scripts = sorted(scripts, key=_precedence)
        self._whole = [
            (gap, compiled(p)) for rule in rules for gap, some in rule.whole.items() for p in some
        ]
        self.parameters = Parameters(
            ignored=tuple(name for rule in rules for name in rule.ignore_parameters),
            kept=tuple(name for rule in rules for name in rule.keep_parameters),
        )
        self.ignored = [ignored for rule in rules for ignored in rule.ignore]
        self.not_found = [phrase for rule in rules for phrase in rule.not_found]
        self.error_pages = [phrase for rule in rules for phrase in rule.error_page]
        fields = {name: f for rule in reversed(rules) for name, f in rule.fields.items()}
        self.fields = tuple(_field_plan(name, rule) for name, rule in fields.items())

    def learnt_of(self, *urls: str) -> list[LearntRule]:
        """The learnt rules that pick one of the URLs, or that hold for the whole host."""
        return [
            known
            for known in self.learnt.values()
            if any(compiled(p).find(url) for p in known.rule.patterns for url in urls)
            or (not known.rule.patterns and known.rule.model_fields_set > {"hosts"})
        ]

    def is_list(self, url: str) -> bool | None:
        """None if the rules do not say. Of two patterns that match, the longer match counts."""
        if not (self._lists or self._details):
            return None
        listed = max((len(m[0]) for p, _ in self._lists if (m := p.find(url))), default=-1)
        detailed = max((len(m[0]) for p in self._details if (m := p.find(url))), default=-1)
        return None if listed == detailed == -1 else listed >= detailed

    def wants(self, url: str, anchor: str | None) -> bool:
        """Detail patterns, with the list patterns, say which pages there are to fetch."""
        if not self._details or self.is_list(url) is not None:
            return True
        return looks_like_file(url, anchor or "") or any(p.find(url) for p in self._attachments)

    def keeps(self, url: str) -> bool:
        """Whether a rule asks for the URL, so that no shape may hold it back."""
        return self.is_list(url) is not None or any(
            pattern.find(url) for pattern in (*self._kept, *self._attachments)
        )

    def skipping(self, url: str) -> str | None:
        """The user's pattern that skips the URL."""
        found = next((p.pattern for p in self._skipped if p.find(url)), None)
        return None if found and any(p.find(url) for p in self._kept) else found

    def has_fields(self, url: str, depth: int) -> bool:
        kind = self.is_list(url)
        return kind is False or (kind is None and (depth > 0 or not self._details))

    def script(self, url: str) -> Script | None:
        own = next((script for p, script in self._own_scripts if p.find(url)), None)
        if (
            own
            or not self._learnt_scripts
            or self.has_own_say(url)
            or self.is_whole(url, Gap.MISFIT)
        ):
            return own
        return next((script for p, script in self._learnt_scripts if p.find(url)), None)

    def has_own_say(self, url: str) -> bool:
        """Whether a rule of the user's reads the page, so that nothing is to be learnt of it."""
        return any(p.find(url) for p, _ in self._own_scripts) or self.paging(url) is not None

    def explains(self, url: str, gap: str) -> bool:
        """Whether a gap that the parser sees is filled by a rule, or known to hide nothing."""
        if self.is_whole(url, gap) or (gap in (Gap.PAGER, Gap.MAYBE_MORE) and self.paging(url)):
            return True
        if gap == Gap.CATEGORIES and self.has_own_say(url):
            return True
        if not (script := self.script(url)) or gap in (Gap.SCAN, Gap.CATEGORIES):
            return False
        if script.recipe and script.fills_page:
            return gap != Gap.DEAD_FILES
        return gap in (Gap.SHELL, Gap.MAYBE_MORE) and (
            not script.recipe or bool(script.recipe.menu)
        )

    def is_whole(self, url: str, gap: str) -> bool:
        return any(name == gap and pattern.find(url) for name, pattern in self._whole)

    def paging(self, url: str) -> PagePlan | None:
        for pattern, pager in self._lists:
            if pager and (match := pattern.find(url)) and self.is_list(url):
                groups = match.groupdict("")
                pages = [_page(pager, url, groups, number) for number in range(pager.pages)]
                at = pages.index(url) if url in pages else 0
                return PagePlan((), _later(pages, at), pager.count, number=at + 1)
        return None


def _field_plan(name: str, rule: FieldRule) -> FieldPlan:
    places = [rule] * rule.says_where + list(rule.places)
    return FieldPlan(
        name=name,
        places=tuple(map(_place_plan, places)),
        type=rule.type,
        choices=tuple(rule.choices.items()),
        not_after=rule.not_after,
        unless=rule.unless,
        until=rule.until,
        part=rule.part,
        currency=rule.currency,
        when=tuple(rule.when.items()),
        people=rule.people,
        only_if=rule.only_if,
    )


def _place_plan(place: Place) -> PlacePlan:
    plan = PlacePlan._make(getattr(place, key) for key in PlacePlan._fields)
    return plan._replace(when=tuple(place.when.items()))


def _page(pager: Pager, url: str, groups: dict[str, str], number: int) -> str:
    values = groups | {"page": pager.first + number * pager.step}
    href = fill_url(pager.url, values.__getitem__, in_path=_URL_SIGNS, in_query="%+")
    return resolve(url, href) or url


def _later(pages: list[str], at: int) -> tuple[str, ...]:
    """The first page queues all the others; each of those names the next, for revisits."""
    return tuple(pages[at + 1 : at + 2] if at else pages[1:])


class SiteRules:
    def __init__(self, settings: RuleSettings) -> None:
        self._keywords = settings.keywords
        self._by_name: dict[str, list[SiteRule]] = defaultdict(list)
        self._sites: dict[str, Site] = {}
        self._rules, self._learnt = settings.sites, LearntTable(None)
        for rule in settings.site_rules:
            for name in rule.hosts:
                self._by_name[name].append(rule)
        self._searches = {
            name: search
            for rule in settings.sites.values()
            for search in rule.search
            for name in search.names
        }

    def with_learnt(self, reader: TableReader) -> Self:
        """Return these rules together with those that one commit has learnt."""
        rules = copy(self)
        rules._learnt, rules._sites = LearntTable(reader), {}
        return rules

    def add(self, row: Learnt) -> None:
        """Apply a rule that has just been learnt or dropped."""
        self._learnt.add(row)
        self._sites.pop(row.host, None)

    def __getitem__(self, host: str) -> Site:
        if (site := self._sites.get(host)) is None:
            own = [rule for name in names_of(host) for rule in self._by_name.get(name, ())]
            # A rule of the user's replaces the learnt one of its name.
            learnt = [known for known in self._learnt[host] if known.name not in self._rules]
            site = self._sites[host] = Site(own, learnt) if own or learnt else _NO_RULES
        return site

    def first_pages(self) -> Iterator[str]:
        """The URLs of the searches, which are seeds."""
        for name, search in self._searches.items():
            if not (keywords := keywords_of(search, self._keywords)):
                raise UsageError(
                    f"The search at {search.names[name]} asks for a {{keyword}}, and there is "
                    'none. Set keywords = ["..."] above the first section, or pass --keywords.'
                )
            yield from (Query(search, name, keyword, 1).url for keyword in keywords)

    def query(self, url: str) -> Query | None:
        """The request that a URL with a fragment stands for, if the rules still make it."""
        if not stands_for_request(url):
            return None
        name, keyword, page = read_place(url)
        search = self._searches.get(name)
        if search and keyword in keywords_of(search, self._keywords) and page <= last_page(search):
            return Query(search, name, keyword, page)
        return None

    def is_list(self, url: str, host: str) -> bool | None:
        site = self[host]
        if (said := stands_for_request(url) or site.is_list(url)) is not None:
            return said
        script = site.script(url)
        return script.recipe.is_list if script and script.recipe and script.fills_page else None

    def plan(
        self, url: str, depth: int, parent: str | None, attached: bool = False
    ) -> PagePlan | None:
        """What the parser is to look for. An attachment elsewhere has its page's fields."""
        if query := self.query(url):
            return _plan_of(query)
        site = self[host_of(url)]
        if paging := site.paging(url):
            return paging
        if not site.fields and parent and (attached or looks_like_file(url, "")):
            site = self[host_of(parent)]
        return PagePlan(site.fields) if site.fields and site.has_fields(url, depth) else None


def _plan_of(query: Query) -> PagePlan:
    search, first = query.search, query.page == 1
    numbers = range(query.page + 1, last_page(search) + 1)
    later = tuple(query._replace(page=number).url for number in (numbers if first else numbers[:1]))
    items = ItemPlan(search.items or "", search.link, search.title) if search.link else None
    return PagePlan((), later, search.count, items, query.page)


_NO_RULES: Final = Site([])
