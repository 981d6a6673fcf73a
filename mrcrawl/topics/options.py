"""The settings for focused crawling."""

from pydantic import Field

from mrcrawl.values import Section


class TopicSettings(Section):
    topic: str | None = None
    """Words that say what to look for. It implies the order `topic`."""
    topic_threshold: float = Field(default=0.6, ge=0, le=1)
    """A page with less relevance than this is off topic."""
    tunnel: int = Field(default=3, ge=0)
    """Most off-topic pages in a row that the crawl passes through."""
