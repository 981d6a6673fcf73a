"""Notice boards on loopback, each built on a real front-end library.

    board = new_board("vue")        # a fixture; the kinds are the keys of BOARDS
    crawl(store, board.seed)
    assert board.missing(page["text"] for page in rows(Store(store), "pages").values()) == []
    board.next_day()                # 13 notices more, and an empty request log

The libraries are installed by `npm install --prefix tests/support/boards`.
"""

import os
from contextlib import ExitStack

import pytest

from boards.kinds import BOARDS
from boards.server import LIBRARIES


@pytest.fixture
def new_board():
    """Start a board of a kind on a loopback address of its own, with the options of `Board`."""
    if not LIBRARIES.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("needs the boards' libraries: npm install --prefix tests/support/boards")
    with ExitStack() as stack:
        addresses = (f"127.0.0.{number}" for number in range(101, 250))

        def start(kind, address=None, **options):
            return stack.enter_context(BOARDS[kind](address or next(addresses), **options))

        yield start
