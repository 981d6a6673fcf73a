"""Pages that are only a script which sends their visitors elsewhere."""

import json
import re
from typing import Final

from turbohtml import Element

from mrcrawl.parse.html.handlers import MAX_CODE, Acts
from mrcrawl.parse.html.literals import COMMENT
from mrcrawl.parse.html.markup_links import Markup
from mrcrawl.parse.html.scripts import navigations
from mrcrawl.urls.normalize import target_of

_MOST_TEXT: Final = 300
"""Room for "We have moved. Click here if nothing happens"."""
_MOST_TARGETS: Final = 3
_CONTENT: Final = "frame, embed, object, input, select, button, [onclick]"
_CHALLENGE: Final = re.compile(r"cookie\W{0,3}\s*=(?!=)|setcookie|\beval\(|reload\(", re.IGNORECASE)
_OWN_ADDRESS: Final = re.compile(r"(?:\w+\.)?location\.(pathname|search|hash)\b(?!\s*=)")
"""A site that has moved sends each page to the same path elsewhere."""
_CONDITION: Final = re.compile(r"\b(?:if|switch|catch)\s*\(|&&|\|\||\?\s|\)\s*\?")


def script_redirects(root: Element, markup: Markup, text: str, url: str) -> list[str]:
    """Where a page with no content of its own goes: to one address, or to one for each device."""
    if len(text) > _MOST_TEXT:
        return []
    codes = [*markup.codes, *(body.attr("onload") or "" for body in markup.found["body"])]
    code = "\n".join(
        COMMENT.sub("", c) for c in codes if "location" in c or len(c) < MAX_CODE // 10
    )
    if not code or len(code) > MAX_CODE or root.select_one(_CONTENT):
        return []
    if any(map(_CHALLENGE.search, codes)):
        return []
    # An application's shell sends some visitors away, as to log in, and fills itself for the rest.
    has_more = markup.found["iframe"] or any(node.attr("src") for node in markup.found["script"])
    if has_more and any(_CONDITION.search(c) for c in codes if "location" in c):
        return []
    path, mark, query = target_of(url).partition("?")
    here = {"pathname": path, "search": mark + query, "hash": ""}
    code = _OWN_ADDRESS.sub(lambda part: json.dumps(here[part[1]]), code)
    moves = dict.fromkeys(navigations(code, "location"), True)
    moves |= {
        to.address: to.moves and to.acts == Acts.NO for to in markup.scripts.destinations(code)
    }
    targets = [address for address, does in moves.items() if does]
    return targets if len(targets) <= _MOST_TARGETS else []
