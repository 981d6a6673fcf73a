"""`mrcrawl serve` in Chromium."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from sites import MRCRAWL, crawl, page

from mrcrawl import Store

pytestmark = pytest.mark.browser

SCRIPT = "<script>document.title='ran';alert(1)</script>"
PATIENCE = 120_000


@pytest.fixture(scope="module")
def browser():
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    if not (program := shutil.which("chromium")):
        give_up("chromium is not on PATH")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        give_up("playwright is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@contextmanager
def console(browser, store):
    """A tab on the store's console, which must raise no error or dialog and ask no other host."""
    words = [*MRCRAWL, "serve", str(store), "--port", "0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            printed, faults = server.stdout.readline().strip(), []
            address = printed.partition("?")[0]
            assert address.startswith("http://127.0.0.1:")
            with browser.new_context(base_url=address) as context:
                tab = context.new_page()
                tab.set_default_timeout(PATIENCE)
                tab.on("pageerror", lambda error: faults.append(error))
                tab.on("console", lambda message: faults.append(message.text))
                tab.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
                tab.on("request", lambda r: r.url.startswith(address) or faults.append(r.url))
                tab.goto(printed)
                assert tab.url == address
                yield tab
            assert not faults
        finally:
            server.terminate()
    assert server.returncode == 0


def test_a_search_builds_the_index_and_leads_to_the_page(browser, site, store):
    site.serve("/", page("Welcome", "/tender", "/ferns"))
    site.serve("/tender", page("本项目为温室灌溉系统改造。", title="招标公告"))
    site.serve("/ferns", page("Ferns grow in shade.", title="Ferns"))
    crawl(store, site.url())
    with console(browser, store) as tab:
        tab.get_by_role("searchbox").fill("灌溉")
        tab.keyboard.press("Enter")
        assert tab.locator(".snippet mark").inner_text() == "灌溉"
        tab.get_by_role("link", name="招标公告").click()
        assert "温室灌溉系统" in tab.locator("pre.text").inner_text()


def test_a_title_that_is_a_script_tag_is_text_in_every_view(browser, site, store):
    body = page(f"Trap {SCRIPT}", title=SCRIPT)
    site.serve("/", body)
    crawl(store, site.url())
    with console(browser, store) as tab:
        for view in ("/", "/changes", "/search?q=trap"):
            tab.goto(view)
            link = tab.get_by_role("link", name=SCRIPT)
            assert link.inner_text() == SCRIPT
        link.click()
        assert tab.locator("h1", has_text="script").inner_text() == SCRIPT
        assert tab.title() == f"{SCRIPT} · mrcrawl"
        with tab.expect_download() as download:
            tab.get_by_role("link", name="Download the original").click()
        assert download.value.path().read_text() == body


def test_pause_resume_and_new_seeds(browser, site, store):
    endless = True

    def answer(request):
        return page(request.path, *([f"/{len(site.requests)}"] if endless else []))

    site.serve("*", answer)
    site.serve("/robots.txt", "")
    crawl(store, site.url(), rounds=1, depth=100_000, delay=0.05)
    with console(browser, store) as tab:
        tab.get_by_role("button", name="Resume").click()
        tab.locator("#pages", has_not_text="1").wait_for()
        tab.get_by_role("button", name="Pause").click()
        tab.locator("#status.paused").wait_for()
        asked = len(site.requests)
        assert tab.locator("#pages").inner_text() == str(Store(store).commit.pages)

        tab.get_by_label("Add seeds").fill(site.url("/seed"))
        tab.get_by_role("button", name="Add seeds").click()
        tab.get_by_text("New seeds: 1").wait_for()
        assert len(site.requests) == asked

        endless = False
        tab.get_by_role("button", name="Resume").click()
        tab.locator("#status.finished").wait_for()
    assert "/seed" in site.paths()
    assert len(set(site.paths())) == len(site.paths())


def test_ending_the_console_ends_the_crawl_that_it_started(browser, site, store):
    site.serve("*", lambda request: page(request.path, f"/{len(site.requests)}"))
    crawl(store, site.url(), rounds=1, depth=100_000, delay=0.05)
    with console(browser, store) as tab:
        tab.get_by_role("button", name="Resume").click()
        tab.locator("#pages", has_not_text="1").wait_for()
    assert not Store(store).storage.is_leased()
    assert Store(store).commit.pages == len(site.paths())


def test_no_view_is_wider_than_a_phone(browser, site, store):
    long = "/" + "long" * 100
    site.serve("/", page("Word " + "w" * 300, long, f"{long}/lost", title="T" * 300))
    site.serve(long, page("Word"))
    crawl(store, site.url())
    with console(browser, store) as tab:
        tab.set_viewport_size({"width": 360, "height": 700})
        tab.goto("/search?q=word")
        tab.locator(".hits").wait_for()
        views = "/ /search?q=word /search /hosts /urls /failures /changes".split()
        for view in [*views, f"/url?u={site.url(long)}", f"/url?u={site.url()}"]:
            tab.goto(view)
            tab.locator(".spinner").first.wait_for(state="detached")
            assert tab.evaluate("document.documentElement.scrollWidth") == 360, view
