"""The settings that bear on how bodies are read."""

from typing import Final

from mrcrawl.parse.document import ParseOptions
from mrcrawl.settings import Settings

PARSE_FLAGS: Final = frozenset({"assets", "parse_timeout", "parse_memory", "pdf_reader"})


def parse_options(settings: Settings) -> ParseOptions:
    return ParseOptions(
        settings.parse_timeout, int(settings.parse_memory), settings.pdf_reader, settings.assets
    )
