"""The URLs of a list's pages that are had by posting the form of the page before.

Each is the form's address, and after `#` the number of the page. Links lose their fragments,
so nothing but a pager can make the crawler post a form.
"""

import hashlib
from typing import Final

MARK: Final = "#page="


def posted_url(action: str, first_page: str) -> str:
    """The URL of a list's second page. Several lists may post to one address."""
    name = hashlib.sha256(first_page.encode()).hexdigest()[:8]
    return f"{action}{MARK}2" + ("" if action == first_page else f"&list={name}")


def following(source: str, second_page: str) -> str:
    """The URL of the page after `source`, whose parser has taken it for a first page."""
    if MARK not in source:
        return second_page
    number, sign, name = source.partition(MARK)[2].partition("&")
    return f"{second_page.partition('#')[0]}{MARK}{int(number) + 1}{sign}{name}"
