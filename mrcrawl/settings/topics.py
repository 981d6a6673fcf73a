"""The settings for focused crawling."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from mrcrawl.settings.topic_syntax import read_topic
from mrcrawl.settings.values import File, Section, listed


def _as_text(topic: Any) -> Any:
    """A settings file may give a list of words, or a table of words and weights."""
    if isinstance(topic, dict):
        topic = [f"{word}^{weight}" for word, weight in topic.items()]
    if isinstance(topic, list | tuple):
        return ", ".join(map(str, topic))
    return topic


def _readable(topic: str | None) -> str | None:
    if topic is None or not topic.strip():
        return None
    read_topic(topic)
    return topic


def _examples(paths: Any) -> Any:
    return [] if paths in (None, ["none"]) else listed(paths)


class TopicSettings(Section):
    topic: Annotated[str | None, BeforeValidator(_as_text), AfterValidator(_readable)] = None
    """What to look for, as in 'replication "hot standby"^2 -logical'. It implies that order."""
    topic_example: Annotated[tuple[File, ...], BeforeValidator(_examples)] = ()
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
        return read_topic(self.topic) if self.topic else None, sorted(self.topic_example)
