"""A query in Tantivy's terms: which pages match, and what raises their scores."""

import re
from collections.abc import Iterable
from datetime import date
from typing import Final

import tantivy
from tantivy import FieldType, Occur

from mrcrawl.base.errors import UsageError
from mrcrawl.search.query import Query, Term
from mrcrawl.search.schema import WEIGHTS, schema
from mrcrawl.search.tokens import UNSPACED, phrase_tokens, tokens
from mrcrawl.urls.normalize import host_of

Match = tantivy.Query
_OTHER_FIELDS: Final = 0.4
"""A word counts fully in the field where it scores best, and by this share in the others."""
_WHOLE_TITLE: Final = 2.0


def matches(query: Query) -> Match:
    required = [_any(_all(map(_term, terms)) for terms in choice) for choice in query.wanted]
    refused = [_term(term) for term in query.unwanted]
    for name, values in query.filters.items():
        found = _any(_filter(name.lstrip("-"), value) for value in values)
        (refused if name.startswith("-") else required).append(unscored(found))
    if (query.first_day, query.end_day) != (date.min, date.max):
        days = query.first_day.toordinal(), query.end_day.toordinal() - 1
        within = Match.range_query(schema(), "day", FieldType.Integer, *days)
        required.append(unscored(within) if days[0] <= days[1] else Match.empty_query())
    if not required:
        required.append(Match.all_query() if refused else Match.empty_query())
    # Without words, only PageRank orders the pages.
    clauses = [(Occur.Must, m if query.wanted else Match.const_score_query(m, 1)) for m in required]
    clauses += [(Occur.MustNot, match) for match in refused]
    if query.wanted:
        title = Match.term_query(schema(), "heading", " ".join(tokens(" ".join(query.typed))))
        clauses.append((Occur.Should, Match.boost_query(title, _WHOLE_TITLE)))
    return Match.boolean_query(clauses)


def in_order(query: Query) -> Match | None:
    """The pages in which the query's words stand together as typed, if it has several."""
    if len(query.terms) < 2 or any(len(choice) > 1 for choice in query.wanted):
        return None
    found = phrase_tokens(" ".join(query.typed))
    return _any(_phrase(name, found) for name in ("title", "text"))


def one_of(name: str, numbers: Iterable[int]) -> Match:
    return unscored(Match.term_set_query(schema(), name, list(numbers)))


def unscored(match: Match) -> Match:
    return Match.const_score_query(match, 0)


def _term(term: Term) -> Match:
    found = phrase_tokens(term.text)
    if len(found) == 1 and len(found[0]) == 1 and UNSPACED.match(found[0]):
        in_title = Match.regex_query(schema(), "title", f"{found[0]}.?")
        anywhere = Match.term_query(schema(), "signs", found[0], "freq")
        return in_title if term.in_title else anywhere
    fields = [_phrase(name, found) for name in (["title"] if term.in_title else WEIGHTS)]
    return Match.disjunction_max_query(fields, _OTHER_FIELDS)


def _phrase(name: str, found: list[str]) -> Match:
    if len(found) == 1:
        return Match.boost_query(Match.term_query(schema(), name, found[0], "freq"), WEIGHTS[name])
    return Match.boost_query(Match.phrase_query(schema(), name, [*found]), WEIGHTS[name])


def _filter(name: str, value: str) -> Match:
    if name != "site":
        return Match.term_query(schema(), name, value, "basic")
    authority, _, path = value.partition("/")
    host = Match.term_query(schema(), "site", host_of(f"http://{value}"), "basic")
    has_port = re.search(r":\d+$", authority)
    if not path and not has_port:
        return host
    pattern = f"https?://[^/]*{has_port[0] if has_port else ''}/"
    pattern += "".join(f"\\x{{{ord(sign):x}}}" for sign in path) + ".*"
    try:
        return _all([host, Match.regex_query(schema(), "url", pattern)])
    except ValueError:
        raise UsageError(f"The path in site:{value[:60]}… is too long.") from None


def _all(matches: Iterable[Match]) -> Match:
    return _joined(Occur.Must, list(matches))


def _any(matches: Iterable[Match]) -> Match:
    return _joined(Occur.Should, list(matches))


def _joined(occur: Occur, matches: list[Match]) -> Match:
    return matches[0] if len(matches) == 1 else Match.boolean_query([(occur, m) for m in matches])
