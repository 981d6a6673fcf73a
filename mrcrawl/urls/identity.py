"""What the spellings of one URL have in common. The functions take whole columns of URLs."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, Final, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.urls.normalize import SESSION_NAMES

_SESSION_FOLDER: Final = r"/\((?:[A-Z]\([\w-]{20,}\)|X\(1\))+\)/"
"""ASP.NET keeps a session there when it has no cookie."""
_STAMP: Final = r"([?&][^=&]+=)[^&]{8,}"
_EXPIRING: Final = ("nonces", "sessions", "signatures")


def may_vary(urls: Any) -> Any:
    """A mask of the URLs whose identity may differ from them."""
    signs = pc.or_(pc.match_substring(urls, "?"), pc.match_substring(urls, "/("))
    return pc.and_not(signs, pc.match_substring(urls, "#"))


def stems(urls: Any) -> Any:
    """Each identity without its query."""
    return pc.replace_substring_regex(_without_session(urls), r"\?.*", "")


def starts_of_spellings(url: str) -> list[str]:
    """Each spelling of a URL that may vary starts with one of these."""
    stem = stems(pa.array([url]))[0].as_py()
    before, bracket, _ = stem.partition("/(")
    folders = [slash.end() for slash in re.finditer("/", before + bracket)]
    return [f"{stem[:end]}(" for end in folders] + [f"{stem}?"] * (not bracket)


def without_stamps(urls: Any) -> Any:
    """Leave out the values that are long enough to be a session id, a signature or a time."""
    return pc.replace_substring_regex(urls, _STAMP, r"\1")


class Parameters(NamedTuple):
    """Which of a site's parameters name no page."""

    ignored: tuple[str, ...] = ()
    """Names beyond those of parameters.toml."""
    kept: tuple[str, ...] = ()
    """Names that count, whatever else says."""

    def identities(self, urls: Any) -> Any:
        """Leave them all out, and sort the others by name. Those of one name keep their order."""
        return self._rebuilt(_without_session(urls), self._any("tracking", *_EXPIRING), True)

    def sure_identities(self, urls: Any) -> Any:
        """The same, but with those that some sites name their pages by."""
        return self._rebuilt(_without_session(urls), _any("tracking", "nonces"), True)

    def are_one(self, url: str, other: str) -> bool:
        if url == other or ("/(" not in url + other and url.split("?")[0] != other.split("?")[0]):
            return url == other
        return len(self.identities(pa.array([url, other])).unique()) == 1

    def without_tracking(self, urls: Any) -> Any:
        return self._rebuilt(urls, _any("tracking"), False)

    def without_places(self, urls: Any) -> Any:
        """Leave out what may only tell which page of a list a link stands on."""
        return self._rebuilt(urls, _any("places"), False)

    def expire(self, urls: Any) -> Any:
        """A mask of the URLs with a part that may stop working."""
        parameter = rf"[?&]{self._any(*_EXPIRING)}(?:&|$)|[;?&](?i:{SESSION_NAMES})="
        return pc.match_substring_regex(urls, f"{_SESSION_FOLDER}|{parameter}")

    def are_signed(self, urls: Any) -> Any:
        return pc.match_substring_regex(urls, f"[?&]{_any('signatures')}(?:&|$)")

    def _any(self, *kinds: str) -> str:
        return f"(?:{'|'.join([_any(*kinds), *(f'{re.escape(n)}=[^&]*' for n in self.ignored)])})"

    def _rebuilt(self, urls: Any, dropped: str, sort: bool) -> Any:
        urls = urls.combine_chunks() if isinstance(urls, pa.ChunkedArray) else urls
        sign = f"[?&]{dropped}(?:&|$)" + r"|\?.*&" * sort
        varies = pc.and_(may_vary(urls), pc.match_substring_regex(urls, sign)).fill_null(False)
        if not pc.any(varies).as_py():
            return urls
        stem, query = pc.extract_regex(urls.filter(varies), r"(?P<a>[^?]*)\??(?P<b>.*)").flatten()
        lists = pc.split_pattern(query, "&")
        parts, row = lists.flatten(), pc.list_parent_indices(lists)
        name = pc.replace_substring_regex(parts, r"(?:=|\[|%5B).*", "")
        is_kept = pc.is_in(name, pa.array(self.kept, pa.string()))
        goes = pc.and_not(pc.match_substring_regex(parts, f"^{dropped}$"), is_kept)
        # A part with no value, as in index.php?/topic/7, may be a route that has to come first.
        name = pc.if_else(pc.and_(pc.match_substring(parts, "="), sort), name, "")
        keys = pa.table({"row": row, "goes": pc.invert(goes), "name": name})
        order = pc.sort_indices(keys, [(column, "ascending") for column in keys.column_names])
        parts = pc.if_else(goes, "", parts).take(order)
        query = pc.binary_join(pa.ListArray.from_arrays(lists.offsets, parts), "&")
        query = pc.utf8_ltrim(query, "&")
        joined = pc.if_else(
            pc.equal(query, ""), stem, pc.binary_join_element_wise(stem, query, "?")
        )
        return pc.replace_with_mask(urls, varies, joined)


def _without_session(urls: Any) -> Any:
    if not pc.any(pc.match_substring(urls, "/(")).as_py():
        return urls
    return pc.replace_substring_regex(urls, _SESSION_FOLDER, "/")


@cache
def _any(*kinds: str) -> str:
    known = tomllib.loads(Path(__file__).with_name("parameters.toml").read_text("utf-8"))
    return f"(?i:{'|'.join(pattern for kind in kinds for pattern in known[kind])})"
