from sites import crawl

from mrcrawl.pages.versions import is_changed
from mrcrawl.rules import hooks


def test_page_that_an_earlier_release_read_otherwise_is_not_changed(site, store):
    site.serve("/", "<title>Fernhollow</title><h1>Sand</h1><p>We need 10<sup>3</sup> tonnes.")
    opened = crawl(store, site.url("/"))
    page = opened.page(site.url("/"))
    text = "We need 103 tonnes, as it was read then."
    old = page._replace(title="Fernhollow", raw_title=None, text=text, main_text=text, digest="old")
    amended = page._replace(text="We need no sand.", main_text="We need no sand.")
    context = opened.storage, opened.settings, hooks.load(hooks.pack(()), 60)

    assert not is_changed(old, page, *context)
    assert is_changed(old, amended, *context)
