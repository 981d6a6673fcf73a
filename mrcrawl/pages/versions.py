"""Whether a page differs from its last version, whichever release of the parser read that."""

from mrcrawl.pages.hooked import finish
from mrcrawl.parse.document import Body
from mrcrawl.parse.options import parse_options
from mrcrawl.parse.process.supervisor import parse_all
from mrcrawl.records import HTMLPage
from mrcrawl.rules.hooks import Hooks
from mrcrawl.settings import Settings
from mrcrawl.store.storage import Storage
from mrcrawl.warc.reading import read_responses
from mrcrawl.watch.compare import has_changed


def is_changed(
    old: HTMLPage, new: HTMLPage, storage: Storage, settings: Settings, hooks: Hooks
) -> bool:
    """Compare two versions. If one that 0.1.0 has read seems to differ, it is read again."""
    changed = has_changed(old, new)
    if not changed or old.raw_title is not None:
        return changed
    try:
        (stored,) = read_responses(storage, [old], settings.max_bytes)
    except FileNotFoundError:  # The user has cleared out old WARC files.
        return True
    body = Body(old.url, stored.body, old.content_type, stored.truncated)
    (document,) = parse_all([body], parse_options(settings))
    document = finish(old.url, stored.body, document, hooks)
    again = old._replace(
        title=document.title,
        raw_title=document.raw_title,
        text=document.text,
        main_text=document.main_text,
        scanned=document.scanned,
        parse_error=document.parse_error,
    )
    return has_changed(again, new)
