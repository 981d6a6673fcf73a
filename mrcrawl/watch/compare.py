"""Whether a page has really changed."""

from mrcrawl.records import HTMLPage


def has_changed(old: HTMLPage, new: HTMLPage) -> bool:
    return (old.title, old.main_text) != (new.title, new.main_text)
