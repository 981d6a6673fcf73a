"""Turning a slice of a round's answers into pages and links."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import repeat
from typing import Any, Final

from mrcrawl.base.arrow import to_rows
from mrcrawl.mapreduce.task import Task
from mrcrawl.pages.copies import text_digest
from mrcrawl.pages.hooked import finish
from mrcrawl.pages.versions import is_changed
from mrcrawl.parse.document import Body, Document
from mrcrawl.parse.filenames import file_name
from mrcrawl.parse.html.refresh import refresh_link
from mrcrawl.parse.options import parse_options
from mrcrawl.parse.process.supervisor import parse_all
from mrcrawl.politeness.robots_txt import TOKEN
from mrcrawl.records import Change, HTMLPage, Outcome, PageLink
from mrcrawl.settings.rules import TAKEN
from mrcrawl.store import tables
from mrcrawl.store.messages import Answer, Parsed, TextChange
from mrcrawl.topics.topic import Topic
from mrcrawl.urls.links import LinkKind
from mrcrawl.warc.reading import Stored, read_responses
from mrcrawl.watch.lists import is_list
from mrcrawl.watch.soft_errors import soft_error

_ASSETS: Final = {"image": "an image", "css": "a style sheet", "javascript": "a script"}
_BUFFER_BYTES: Final = 16 * 2**20
_ROBOT_NAME: Final = re.compile(r"\s*(?!max-|unavailable_after)([\w-]+)\s*:(.*)")


class Reading:
    """Writes pages and links to the store, and collects what the URL table needs to know."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._rows: dict[tuple[tables.Table, int], list[Any]] = defaultdict(list)
        self._size = 0
        self._topic = Topic(task.commit.topic) if task.commit.topic else None
        self._revisited: dict[int, list[tuple[Answer, HTMLPage, Parsed]]] = defaultdict(list)
        self.parsed: list[Parsed] = []
        self.changes: list[TextChange] = []

    def read(self, answers: list[Answer]) -> None:
        bodies = [answer for answer in answers if answer.outcome == Outcome.OK]
        for answer, stored, size, document in self._documents(bodies):
            self._add_document(answer, stored, size, document)
        for answer in answers:
            if answer.outcome != Outcome.OK:
                kind = LinkKind.REDIRECT
                link = PageLink(answer.url, answer.location, kind=kind, private=answer.private)
                self._add(answer, [link], None, None)
                if answer.previous_id:
                    self._note(answer, "gone", None)
        self._flush()

    def _documents(self, answers: list[Answer]) -> Iterator[tuple[Answer, Stored, int, Document]]:
        settings, pending = self._task.settings, deque[tuple[Stored, int]]()
        hooks = self._task.hooks

        def to_body(answer: Answer, stored: Stored) -> Body:
            kept = stored if "after_parse" in hooks else stored._replace(body=b"")
            pending.append((kept, len(stored.body)))
            plan = self._task.rules.plan(answer.url, answer.depth, answer.parent)
            url, content_type = answer.url.partition("#")[0], stored.header("content-type")
            return Body(url, stored.body, content_type, stored.truncated, plan)

        responses = read_responses(self._task.storage, answers, settings.max_bytes)
        documents = parse_all(map(to_body, answers, responses), parse_options(settings))
        for document, answer in zip(documents, answers, strict=True):
            stored, size = pending.popleft()
            if stored.error:
                document = Document("binary", parse_error=stored.error)
            yield answer, stored, size, finish(answer.url, stored.body, document, hooks)

    def _add_document(self, answer: Answer, stored: Stored, size: int, document: Document) -> None:
        url, format = answer.url, document.format
        if (refresh := stored.header("refresh")) and (link := refresh_link(url, refresh)):
            document = replace(document, links=[*document.links, link])
        found, reason = document.links, self._why_no_page(document)
        judged = self._topic.judge(url, document, answer.anchor) if self._topic else None
        scores = judged.link_scores if judged else repeat(0.0)
        threshold = self._task.settings.topic_threshold
        off_topic = bool(judged and not reason and judged.relevance < threshold)
        follow = not (document.nofollow or _says_nofollow(stored))
        links = [
            PageLink(url, target, anchor, nofollow or not follow, kind, boilerplate, modified_at,
                     follow or kind == LinkKind.ASSET, answer.private, 1 / len(found), score,
                     off_topic)
            for (target, anchor, nofollow, kind, boilerplate, modified_at), score
            in zip(found, scores, strict=False)
        ]  # fmt: skip
        if reason:
            error, sitemap = document.parse_error, format == "sitemap"
            self.parsed.append(Parsed(url, answer.host, None, reason, error, None, sitemap, False))
            self._add(answer, links or [PageLink(url)], None, None)
            return
        digest = None if document.parse_error else text_digest(document.main_text)
        page = HTMLPage(
            url=url,
            title=document.title,
            text=document.text,
            main_text=document.main_text,
            format=format,
            content_type=stored.header("content-type"),
            charset=document.charset,
            language=document.language,
            published=document.published,
            filename=file_name(
                url, stored.headers.get("content-disposition"), answer.anchor, format
            )
            if "#" not in url
            else None,
            parent=answer.parent,
            depth=answer.depth,
            fetched_at=answer.fetched_at,
            size=size,
            digest=str(answer.digest),
            duplicate_of=None,
            scanned=document.scanned,
            truncated=stored.truncated,
            parse_error=document.parse_error,
            relevance=judged.relevance if judged else None,
            keywords=", ".join(judged.keywords) if judged else None,
            fields=self._fields(document),
            record_id=str(answer.record_id),
            warc_file=str(answer.warc_file),
            warc_offset=answer.warc_offset or 0,
            warc_length=answer.warc_length or 0,
        )
        listing = self._task.rules.is_list(url, answer.host)
        listing = is_list(url, document) if listing is None else listing
        parsed = Parsed(
            url, answer.host, format, None, document.parse_error, digest, listing, False
        )._replace(cause=soft_error(page))
        if answer.previous_id is None:
            self._note(answer, "new", page.record_id)
        if answer.previous_id in (None, page.record_id):
            self.parsed.append(parsed)
        else:
            self._revisited[self._task.snapshot.bucket_of(answer.host)].append(
                (answer, page, parsed)
            )
        self._task.receipt.events["pages"] += 1
        self._add(answer, links or [PageLink(url)], page, digest)

    def _fields(self, document: Document) -> str | None:
        if document.fields is None:
            return None
        if "after_parse" in self._task.hooks:
            self._task.receipt.hook_fields |= document.fields.keys() - TAKEN
        return json.dumps(document.fields, ensure_ascii=False)

    def _why_no_page(self, document: Document) -> str | None:
        if document.format == "sitemap":
            return "a sitemap, which is read for its links only"
        if document.format in _ASSETS and not self._task.settings.assets:
            return f"{_ASSETS[document.format]}, which is kept in the WARC only (see assets)"
        return None

    def _add(
        self, answer: Answer, links: list[PageLink], page: HTMLPage | None, digest: str | None
    ) -> None:
        bucket = self._task.snapshot.bucket_of(answer.host)
        self._rows[tables.LINKS, bucket] += links
        self._size += 300 * len(links)
        if page:
            self._rows[tables.PAGES, bucket].append(page)
            self._size += 2 * len(page.text) + 500
        if digest != answer.text_digest:
            for text, present in ((answer.text_digest, False), (digest, True)):
                if text:
                    self.changes.append(TextChange(text, answer.url, answer.depth, present))
        if self._size > _BUFFER_BYTES:
            self._flush()

    def _note(self, answer: Answer, change: str, record_id: str | None) -> None:
        number = self._task.current_pass.number
        row = Change(
            answer.url,
            answer.host,
            change,
            number,
            answer.fetched_at,
            record_id,
            answer.previous_id,
        )
        self._rows[tables.CHANGES, self._task.snapshot.bucket_of(answer.host)].append(row)

    def _compare(self, bucket: int, revisited: list[tuple[Answer, HTMLPage, Parsed]]) -> None:
        by_id = {answer.previous_id: (answer, page, parsed) for answer, page, parsed in revisited}
        for piece in self._task.snapshot.scan(tables.PAGES, bucket, keys=by_id):
            for old in to_rows(HTMLPage, piece):
                answer, page, parsed = by_id[old.record_id]
                task = self._task
                changed = is_changed(old, page, task.storage, task.settings, task.hooks)
                self.parsed.append(parsed._replace(changed=changed))
                if changed:
                    self._note(answer, "changed", page.record_id)

    def _flush(self) -> None:
        while self._revisited:
            self._compare(*self._revisited.popitem())
        while self._rows:
            (table, bucket), rows = self._rows.popitem()
            self._task.deltas.write(table, bucket, rows)
        self._size = 0


def _says_nofollow(stored: Stored) -> bool:
    """X-Robots-Tag may address all robots, or one by name."""
    for line in stored.headers.get("x-robots-tag", b"").decode("latin-1").lower().splitlines():
        ours = True
        for directive in line.split(","):
            if named := _ROBOT_NAME.match(directive):
                ours, directive = named[1] == TOKEN, named[2]
            if ours and {"nofollow", "none"} & set(directive.split()):
                return True
    return False
