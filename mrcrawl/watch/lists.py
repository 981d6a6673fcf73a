"""Telling the pages on which new links appear."""

from mrcrawl.parse.document import Document


def is_list(url: str, document: Document) -> bool:
    anchors = sum(len(link.anchor) for link in document.links if not link.boilerplate)
    return 2 * anchors > len(document.main_text)
