"""The settings that bear on how bodies are read."""

from typing import Final

from mrcrawl.parse.document import ParseOptions
from mrcrawl.settings import Settings

PARSE_FLAGS: Final = frozenset({"assets", "parse_timeout", "parse_memory", "pdf_reader"})


def parse_options(settings: Settings) -> ParseOptions:
    return ParseOptions(
        settings.parse_timeout, int(settings.parse_memory), settings.pdf_reader, settings.assets
    )


def reads_differently(new: Settings, old: Settings) -> bool:
    """Whether stored bodies must be read again, for what was not looked for in them."""
    threshold = new.has_topic and new.topic_threshold != old.topic_threshold
    return (new.assets and not old.assets) or threshold or new.sites != old.sites
