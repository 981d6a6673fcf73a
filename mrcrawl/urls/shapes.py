"""The shapes of URLs: what many of a site's addresses have in common.

In a shape, `#` stands for digits, `*` for any segment or value, and `/**` for any path. So
`/index.php?title=Ferry&action=edit` may have the shape `/index.php?title=*&action=edit`.
"""

import operator
import re
from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import values_of
from mrcrawl.urls.identity import Parameters, stems

PRINT_VIEW: Final = r"(?i)[/?&=._-]print(?:able|er|view|page)?(?:[^a-z]|$)"
_DIRECTION: Final = re.compile(
    r"(?i)=(?:[^&]*(?:[^a-z&]|%[\da-f]{2}))?(?:a|de)sc(?:ending)?(?:&|$)"
)
_OF_A_VIEW: Final = re.compile(
    r"(?i)(?:[^=]*(?:sort|order)[^=]*=\D.*|page=[01]|[^=]*=(?:[\da-f]{32})?)?"
)
"""The column to sort by, the first page, a checksum, or no value. `sort=3` may be a category."""
_ANY_PATH: Final = "/**"
_FEWEST: Final = 3
"""A value that fewer URLs share is no part of a shape."""
_PARTS: Final = r"^(?P<origin>.*?//[^/]*)(?P<path>[^?]*)(?P<query>.*)"
_TOKEN: Final = r"^(?P<lead>[/:]|[?&;](?:[^=]*=)?)?(?P<value>.*)"
_NAME: Final = r"^[^?]*(?:\?[^=]*=(?P<value>[^&;]+)|/(?P<segment>[^/?]+?)(?:\.\w{2,5})?/?$)"


def is_resorted(url: str, parent: str) -> bool:
    """Whether a URL only asks for the list that links to it in a rising or falling order."""
    (path, _, query), (other_path, _, other_query) = url.partition("?"), parent.partition("?")
    if path != other_path or not _DIRECTION.search(query):
        return False
    ours, theirs = (
        {p for p in each.split("&") if not (_DIRECTION.search(p) or _OF_A_VIEW.fullmatch(p))}
        for each in (query, other_query)
    )
    return ours == theirs and query != other_query


def names_parent(urls: Any, parents: Any) -> Any:
    """A mask of the URLs that are about the page which links to them, as its views are."""
    names = pc.if_else(pc.equal(name := names_of(parents), ""), " ", name)
    named = map(operator.contains, values_of(_targets(urls)), values_of(names))
    adds_query = pc.equal(pc.replace_substring_regex(urls, r"\?.*", ""), parents)
    return pc.or_(pa.array(named, pa.bool_()), adds_query.fill_null(False))


def combine_filters(urls: Any, parents: Any) -> Any:
    """A mask of the URLs that add one filter to a page with another, if each is also had alone."""
    urls = _whole(urls)
    paths = stems(urls)
    known = urls.filter(pc.match_substring(urls, "?"))
    is_candidate = pc.and_(pc.match_substring(urls, "&"), pc.match_substring(parents, "?"))
    is_candidate = _whole(pc.and_(is_candidate, pc.equal(paths, stems(parents))).fill_null(False))
    if not pc.any(is_candidate).as_py():
        return is_candidate
    identities = set(Parameters().identities(known).to_pylist())

    def combines(identity: str) -> bool:
        path, _, query = identity.partition("?")
        parts = query.split("&")
        fewer = ("&".join(parts[:n] + parts[n + 1 :]) for n in range(len(parts)))
        return sum(f"{path}?{rest}" in identities for rest in fewer) > 1

    found = map(combines, Parameters().identities(urls.filter(is_candidate)).to_pylist())
    return pc.replace_with_mask(is_candidate, is_candidate, pa.array(found, pa.bool_()))


def parameter_shapes(urls: Any) -> Any:
    """Shapes that keep only the names of parameters."""
    origin, _, query = pc.extract_regex(_whole(urls), _PARTS).flatten()
    return _concat(origin, pc.replace_substring_regex(query, "=[^&;]*", "=*"), _ANY_PATH)


def subjects_of(urls: Any) -> pa.Array:
    """For each URL whose query names another of the URLs, as a view's does, that name."""
    urls = _whole(urls)
    names, origins = names_of(urls), pc.extract_regex(urls, _PARTS).field("origin")
    keys, has_more = _concat(origins, names, " "), pc.match_substring_regex(urls, r"\?.*[&;]")
    is_word = pc.match_substring_regex(names, r"\D{4}")
    is_known = pc.is_in(keys, keys.filter(pc.and_not(is_word, has_more)))
    return pc.if_else(pc.and_(has_more, is_known), names, None)


def shapes_of(urls: Any, parents: Any) -> pa.Array:
    """Give each URL its shape, with its origin. `parents` are the pages that link to them.

    A segment or value stays if many of the URLs with the same frame have it in that place.
    """
    urls, parents = _whole(urls), _whole(parents).fill_null("")
    origin, path, query = pc.extract_regex(urls, _PARTS).flatten()
    parent_path = pc.struct_field(pc.extract_regex(parents, _PARTS), "path").fill_null("")
    is_view = pc.and_(pc.equal(path, parent_path), pc.not_equal(query, ""))
    path = pc.replace_substring(pc.if_else(is_view, _ANY_PATH, path), "/", "\n/")
    # The first colon ends a wiki's namespace.
    path = pc.replace_substring(path, ":", "\n:", max_replacements=1)
    query = pc.replace_substring_regex(query, "[?&;]", "\n\\0")
    lists = pc.split_pattern(pc.binary_join_element_wise(path, query, ""), "\n")
    row = pc.list_parent_indices(lists)
    lead, value = pc.extract_regex(lists.flatten(), _TOKEN).flatten()

    def joined(values: Any) -> pa.Array:
        tokens = pa.ListArray.from_arrays(lists.offsets, _concat(lead, values))
        return _concat(origin, pc.binary_join(tokens, ""))

    in_query = pc.match_substring_regex(lead, "^[?&;]")
    is_subject = pc.and_(in_query, pc.equal(value, names_of(parents).take(row)))
    expires = pc.and_(in_query, Parameters().expire(lists.flatten()))
    value = pc.replace_substring_regex(value, r"\d+", "#")
    frame = pc.dictionary_encode(joined(pc.if_else(pc.equal(value, "**"), value, ""))).indices
    place = pc.subtract(pa.arange(0, len(row)), lists.offsets.take(row))
    slot = pc.add(pc.multiply(frame.take(row).cast(pa.int64()), 2**16), place)
    shared, peers = frequencies(_concat(slot.cast(pa.string()), value, " ")), frequencies(frame)
    many = pc.max_element_wise(pc.sqrt(peers.cast(pa.float64())), float(_FEWEST))
    stays = pc.or_(pc.greater_equal(shared, many.take(row)), pc.equal(shared, peers.take(row)))
    is_switch = pc.and_(in_query, pc.match_substring_regex(value, "^[^#]$"))
    stays = pc.and_not(stays, pc.or_(pc.or_(is_subject, is_switch), expires))
    stays = pc.or_(stays, pc.match_substring_regex(value, r"^(?:\*\*)?$"))
    fine = joined(pc.if_else(stays, value, "*"))
    # Filters combine in many ways, each of which is rare.
    coarse = joined(pc.if_else(pc.and_not(stays, in_query), value, "*"))
    is_common = pc.greater_equal(
        pc.multiply(frequencies(fine), 2), pc.min_element_wise(many, peers)
    )
    return pc.if_else(is_common, fine, coarse)


def pattern_of(shape: str) -> str:
    """Return a regular expression for the URLs of a shape, in the syntax of site rules and RE2."""
    path, mark, query = (re.sub(r"[.^$+(){}\[\]|\\]", r"\\\g<0>", p) for p in shape.partition("?"))
    origin, is_view, _ = path.partition(_ANY_PATH)
    colon = path.find(":", path.index("/", 8)) % (len(path) + 1)
    path = path[:colon].replace("*", "[^/:?]*") + path[colon:].replace("*", "[^/?]*")
    path = f"{origin}/[^?]*" if is_view else path
    return f"^{path}{mark and '[?]'}{query.replace('*', '[^&;]*')}$".replace("#", r"\d+")


def frequencies(values: Any) -> pa.Array:
    """How often each value occurs among them all."""
    counted = pc.value_counts(values)
    return counted.field("counts").take(pc.index_in(values, counted.field("values")))


def names_of(urls: Any) -> Any:
    """What tells a page from its like: its first parameter's value, or else its last segment."""
    return _concat(*pc.extract_regex(_targets(urls), _NAME).flatten()).fill_null("")


def _targets(urls: Any) -> pa.Array:
    return pc.replace_substring_regex(_whole(urls), "^.*?//[^/]*", "", max_replacements=1)


def _concat(first: Any, second: Any, between: str = "") -> pa.Array:
    return pc.binary_join_element_wise(first, second, between)


def _whole(values: Any) -> pa.Array:
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
