"""A query in Tantivy's terms: which pages match, and what raises their scores."""

import math
from collections.abc import Iterable
from datetime import date
from typing import Final

import tantivy
from tantivy import FieldType, Occur

from mrcrawl.base.errors import UsageError
from mrcrawl.search.conditions import (
    DAY,
    TEXT,
    TITLE,
    AllOf,
    AnyOf,
    Condition,
    Filter,
    Not,
    Range,
    Term,
)
from mrcrawl.search.filters import site_parts
from mrcrawl.search.query import Query
from mrcrawl.search.schema import WEIGHTS, field_key, keyed_number, schema
from mrcrawl.search.tokens import UNSPACED, phrase_tokens, tokens

Match = tantivy.Query
_OTHER_FIELDS: Final = 0.4
"""A word counts fully in the field where it scores best, and by this share in the others."""
_WHOLE_TITLE: Final = 2.0
_DAY_SECONDS: Final = 86400
_FIRST_DAY: Final = date(1970, 1, 1).toordinal()


def matches(query: Query) -> Match:
    match = _match(query.condition)
    if not query.terms:
        return Match.const_score_query(match, 1)  # Only PageRank orders the pages.
    title = Match.term_query(schema(), "heading", " ".join(tokens(" ".join(query.typed))))
    whole = Match.boost_query(title, _WHOLE_TITLE)
    return Match.boolean_query([(Occur.Must, match), (Occur.Should, whole)])


def in_order(query: Query) -> Match | None:
    """The pages in which the query's words stand together as typed, if it has several."""
    found = phrase_tokens(" ".join(query.typed))
    if len({term.text for term in query.terms}) < 2 or len(found) < 2:
        return None
    return _joined(Occur.Should, [_phrase(name, found) for name in ("title", "text")])


def one_of(name: str, numbers: Iterable[int]) -> Match:
    return unscored(Match.term_set_query(schema(), name, list(numbers)))


def unscored(match: Match) -> Match:
    return Match.const_score_query(match, 0)


def _match(condition: Condition) -> Match:
    match condition:
        case Term():
            return _term(condition)
        case Filter():
            return unscored(_filter(condition))
        case Range():
            return unscored(_range(condition))
        case AnyOf(parts):
            return _joined(Occur.Should, list(map(_match, parts)))
        case Not():
            return _match(AllOf((condition,)))
    wanted = [_match(part) for part in condition.parts if not isinstance(part, Not)]
    clauses = [(Occur.Must, match) for match in wanted or [unscored(Match.all_query())]]
    clauses += [(Occur.MustNot, _match(p.part)) for p in condition.parts if isinstance(p, Not)]
    return Match.boolean_query(clauses)


def _term(term: Term) -> Match:
    found = phrase_tokens(term.text)
    name, key = (
        (term.place, "") if term.place in (TEXT, TITLE) else ("words", field_key(term.place))
    )
    if len(found) == 1 and len(found[0]) == 1 and UNSPACED.match(found[0]):
        if name == TEXT:
            return Match.term_query(schema(), "signs", found[0], "freq")
        return Match.regex_query(schema(), name, f"{key}{found[0]}.?")
    if name != TEXT:
        return _phrase(name, [key + token for token in found])
    return Match.disjunction_max_query([_phrase(name, found) for name in WEIGHTS], _OTHER_FIELDS)


def _phrase(name: str, found: list[str]) -> Match:
    weight = WEIGHTS.get(name, 1.0)
    if len(found) == 1:
        return Match.boost_query(Match.term_query(schema(), name, found[0], "freq"), weight)
    return Match.boost_query(Match.phrase_query(schema(), name, [*found]), weight)


def _range(span: Range) -> Match:
    if span.name != DAY:
        bounds = keyed_number(span.name, span.low), keyed_number(span.name, span.end)
        within = Match.range_query(schema(), "numbers", FieldType.IpAddr, *bounds, True, False)
        return within if span.low < span.end else Match.empty_query()
    first, end = (
        _FIRST_DAY + math.ceil(max(-1e12, min(time, 1e12)) / _DAY_SECONDS)
        for time in (span.low, span.end)
    )
    within = Match.range_query(schema(), "day", FieldType.Integer, first, end - 1)
    return within if first < end else Match.empty_query()


def _filter(wanted: Filter) -> Match:
    if wanted.name != "site":
        return Match.term_query(schema(), wanted.name, wanted.value, "basic")
    host, port, path = site_parts(wanted.value)
    on_host = Match.term_query(schema(), "site", host, "basic")
    if not path and not port:
        return on_host
    pattern = f"https?://[^/]*{port}/" + "".join(f"\\x{{{ord(sign):x}}}" for sign in path) + ".*"
    try:
        return _joined(Occur.Must, [on_host, Match.regex_query(schema(), "url", pattern)])
    except ValueError:
        raise UsageError(f"The path in site:{wanted.value[:60]}… is too long.") from None


def _joined(occur: Occur, matches: list[Match]) -> Match:
    return matches[0] if len(matches) == 1 else Match.boolean_query([(occur, m) for m in matches])
