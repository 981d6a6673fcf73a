"""Two mornings on boards that are built on real front-end libraries."""

import pytest
from sites import crawl, rows

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("chromium")]

LIBRARIES = "datatables layui bootstrap-table vue react htmx infinite-scroll jsonp".split()


def missing(board, store):
    return board.missing(page["text"] for page in rows(store, "pages").values())


def health(store):
    return [(site.health, site.cause) for site in store.health() if site.health != "ok"]


@pytest.mark.parametrize("kind", LIBRARIES)
def test_board_is_learnt_once_and_then_read_without_scripts(kind, new_board, store):
    board = new_board(kind)
    done = crawl(store, board.seed)
    assert (missing(board, done), board.forbidden(), health(done)) == ([], [], [])

    board.next_day()
    done = crawl(store, board.seed)
    assert (missing(board, done), board.scripts(), health(done)) == ([], [], [])
