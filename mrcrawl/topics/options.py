"""The settings for focused crawling."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from mrcrawl.values import File, Section, _listed


class TopicSettings(Section):
    topic: str | None = None
    """Words that say what to look for, as in "standby^2 replication". It implies that order."""
    topic_example: Annotated[tuple[File, ...], BeforeValidator(_listed)] = ()
    """A document on the topic, in any format that is parsed, or a folder of them."""
    topic_threshold: float = Field(default=0.6, ge=0, le=1)
    """A page with less relevance than this is off topic."""
    tunnel: int = Field(default=3, ge=0)
    """Most off-topic pages in a row that the crawl passes through."""

    @property
    def has_topic(self) -> bool:
        return bool(self.topic or self.topic_example)

    @property
    def topic_key(self) -> tuple[object, ...]:
        """It differs between two settings if their topics do."""
        return self.topic or None, sorted(self.topic_example)
