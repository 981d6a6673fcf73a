"""Slices of WARC become pages and links. This is the first half of the update job's mapper."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import pyarrow as pa

from mrcrawl.base.arrow import among, to_table
from mrcrawl.frontier.respelling import Respelling
from mrcrawl.mapreduce.task import Task
from mrcrawl.pages.answers import pending_answers, stored_answers
from mrcrawl.pages.copies import TextChange
from mrcrawl.pages.reading import Reading
from mrcrawl.pages.slices import Slice
from mrcrawl.records import Change, Parsed
from mrcrawl.store.tables import CHANGES, LEARNT, LINKS, PAGES
from mrcrawl.topics.topic import Topic


class ParsedPages(NamedTuple):
    links: pa.Table
    sources: pa.Table
    """The pages' rows of the URL table, as they were."""
    changes: pa.Table
    parsed: pa.Table
    text_changes: pa.Table


def reading_for(task: Task) -> Reading:
    topic = Topic(task.plan.topic) if task.plan.topic else None
    respell = Respelling(task.reader, task.rules, task.scope).of_links
    return Reading(
        task.reader, task.settings, task.rules, task.hooks, topic, task.current_pass.number, respell
    )


def parse(task: Task, slices: list[Slice], reparse: Collection[str]) -> Iterator[ParsedPages]:
    """Write pages, links and changes, and yield what the URL table needs to know of them."""
    if not slices:
        return
    parts = [
        stored_answers(task.reader, part, reparse)
        if reparse
        else pending_answers(task.reader, part)
        for part in slices
    ]
    answers, urls = map(pa.concat_tables, zip(*parts, strict=True))
    reading = reading_for(task)
    for batch in reading.read(answers):
        links, changes = reading.respell(batch.links.table()), to_table(Change, batch.changes)
        task.deltas.spread(PAGES, batch.pages)
        task.deltas.spread(LINKS, links)
        task.deltas.spread(CHANGES, changes)
        task.deltas.spread(LEARNT, batch.learnt)
        task.receipt.events["pages"] += len(batch.pages)
        batch.pages.clear()  # Their text must not wait in memory for the next bodies.
        task.receipt.hook_fields |= batch.hook_fields
        yield ParsedPages(
            links=links,
            sources=urls.filter(among(urls["url"], links["source"].unique())),
            changes=changes,
            parsed=to_table(Parsed, batch.parsed),
            text_changes=to_table(TextChange, batch.text_changes),
        )
