"""Turning answers into pages and links."""

import json
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Final

import pyarrow as pa

from mrcrawl.base.arrow import to_rows
from mrcrawl.pages.answers import Answer
from mrcrawl.pages.copies import TextChange, text_changes
from mrcrawl.pages.fingerprints import Fingerprint, checksum, fingerprint
from mrcrawl.pages.gaps import gap_of
from mrcrawl.pages.headers import with_headers
from mrcrawl.pages.hooked import finish
from mrcrawl.pages.link_rows import LinkRows
from mrcrawl.pages.versions import Version, Versions
from mrcrawl.parse.dates import parse_moment
from mrcrawl.parse.document import Body, Document
from mrcrawl.parse.fields.stored import LAST_ZONE, end_of
from mrcrawl.parse.filenames import file_name
from mrcrawl.parse.options import parse_options
from mrcrawl.parse.process.supervisor import parse_all
from mrcrawl.records import FAILURES, Cause, Change, HTMLPage, Learnt, Outcome, Parsed
from mrcrawl.rules.hooks import Hooks
from mrcrawl.rules.sites import SiteRules
from mrcrawl.settings import Settings
from mrcrawl.settings.fields import TAKEN
from mrcrawl.store.snapshot import TableReader
from mrcrawl.topics.topic import Topic
from mrcrawl.urls import posted
from mrcrawl.urls.links import Link, LinkKind, foreign_files
from mrcrawl.warc.reading import Stored, read_responses
from mrcrawl.watch.lists import is_list
from mrcrawl.watch.soft_errors import soft_error
from mrcrawl.watch.view import MOST_BYTES

_ASSETS: Final = {"image": "an image", "css": "a style sheet", "javascript": "a script"}
_BUFFER_BYTES: Final = 16 * 2**20


@dataclass(slots=True)
class Batch:
    """The rows that some answers give."""

    pages: list[HTMLPage] = field(default_factory=list)
    links: LinkRows = field(default_factory=LinkRows)
    changes: list[Change] = field(default_factory=list)
    parsed: list[Parsed] = field(default_factory=list)
    text_changes: list[TextChange] = field(default_factory=list)
    learnt: list[Learnt] = field(default_factory=list)
    hook_fields: set[str] = field(default_factory=set)
    size: int = 0


@dataclass(slots=True)
class Reading:
    """Parses answers, and compares each page with its version before."""

    reader: TableReader
    settings: Settings
    rules: SiteRules
    hooks: Hooks
    topic: Topic | None
    pass_number: int
    respell: Callable[[pa.Table], pa.Table]
    """Gives links the targets that the URL table knows them by."""
    _batch: Batch = field(default_factory=Batch)
    _versions: list[Version] = field(default_factory=list)
    """Those that are still to be compared."""

    def read(self, rows: pa.Table) -> Iterator[Batch]:
        order = [("warc_file", "ascending"), ("warc_offset", "ascending")]
        answers = to_rows(Answer, rows.sort_by(order))
        bodies = [answer for answer in answers if answer.outcome == Outcome.OK]
        for answer, stored, size, document in self._documents(bodies):
            self._add_document(answer, stored, size, document)
            del stored, document
            if self._batch.size + 300 * len(self._batch.links) > _BUFFER_BYTES:
                yield self._take()
        for answer in answers:
            if answer.outcome != Outcome.OK:
                links = [Link(answer.location, kind=LinkKind.REDIRECT)] if answer.location else []
                self._batch.links.add_page(answer.url, links, private=answer.private)
                self._add(answer, None, Fingerprint())
                if answer.previous_id:
                    self._note(answer, "gone", None)
        if self._batch.links:
            yield self._take()

    def _documents(self, answers: list[Answer]) -> Iterator[tuple[Answer, Stored, int, Document]]:
        settings, pending = self.settings, deque[tuple[Stored, int]]()
        hooks = self.hooks

        def to_body(answer: Answer, stored: Stored) -> Body:
            is_compared = answer.previous_id and len(stored.body) <= MOST_BYTES
            kept = stored if is_compared or "after_parse" in hooks else stored._replace(body=b"")
            pending.append((kept, len(stored.body)))
            plan = self.rules.plan(answer.url, answer.depth, answer.parent, bool(answer.attachment))
            url, content_type = answer.url.partition("#")[0], stored.header("content-type")
            attached = answer.attachment > 0 or answer.depth == 0
            return Body(url, stored.body, content_type, stored.truncated, plan, attached)

        responses = read_responses(self.reader.storage, answers, settings.max_bytes)
        documents = parse_all(map(to_body, answers, responses), parse_options(settings))
        for answer in answers:
            document, (stored, size) = next(documents), pending.popleft()
            if stored.error:
                document = Document("binary", parse_error=stored.error)
            yield answer, stored, size, finish(answer.url, stored.body, document, hooks)
            del stored, document  # A long text must not wait in memory for the next body.

    def _add_document(self, answer: Answer, stored: Stored, size: int, document: Document) -> None:
        url, format = answer.url, document.format
        document = with_headers(url, document, stored)
        found, reason = document.links, self._why_no_page(answer, document)
        if document.form is not None:
            found = [
                link._replace(target=posted.following(url, link.target))
                if posted.MARK in link.target
                else link
                for link in found
            ]
        judged = self.topic.judge(url, document, answer.anchor) if self.topic else None
        scores = judged.link_scores if judged else None
        threshold = self.settings.topic_threshold
        off_topic = bool(judged and not reason and judged.relevance < threshold)
        follow = not document.nofollow or self.settings.for_host(answer.host).ignore_nofollow
        self._batch.links.add_page(url, found, scores, follow, answer.private, off_topic)
        if document.spellings:
            self._batch.links.respell(document.spellings)
        if reason:
            error, sitemap = document.parse_error, format == "sitemap"
            self._batch.parsed.append(
                Parsed(url, answer.host, reason=reason, parse_error=error, listing=sitemap)
            )
            self._add(answer, None, Fingerprint())
            return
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
            ocr=document.ocr,
            truncated=stored.truncated,
            parse_error=document.parse_error,
            relevance=judged.relevance if judged else None,
            keywords=", ".join(judged.keywords) if judged else None,
            fields=self._fields(document),
            record_id=str(answer.record_id),
            warc_file=str(answer.warc_file),
            warc_offset=answer.warc_offset or 0,
            warc_length=answer.warc_length or 0,
            raw_title=document.raw_title,
            author=document.author,
            description=document.description,
            canonical=document.canonical,
            noindex=document.noindex,
            opt_out=document.opt_out,
            evidence=json.dumps(document.evidence, ensure_ascii=False)
            if document.evidence
            else None,
        )
        listing = self.rules.is_list(url, answer.host)
        listing = is_list(url, document) if listing is None else listing
        gap = gap_of(document, answer, listing, self.reader)
        prints = fingerprint("" if document.parse_error else document.main_text)
        # A list with one more entry is no copy.
        prints = Fingerprint(prints.digest) if document.listing else prints
        foreign = foreign_files(found, answer.host) if follow else []
        expiry = (document.fields or {}).get(self.settings.expiry_field or "")
        is_own = self.rules[answer.host].parameters.are_one(url, document.canonical or url)
        parsed = Parsed(
            url=url,
            host=answer.host,
            format=format,
            parse_error=document.parse_error,
            text_digest=prints.digest,
            family=prints.family,
            listing=listing,
            foreign_files=len(foreign),
            foreign_file=foreign[0] if foreign else None,
            unordered=document.unordered,
            gap=None if gap and self.rules[answer.host].explains(url, gap) else gap,
            cause=soft_error(page, self.rules[answer.host]),
            noindex=document.noindex,
            canonical=None if is_own else document.canonical,
            checksum=checksum(document.text),
            published_at=parse_moment(page.published) if page.published else None,
            current_until=end_of(expiry, LAST_ZONE) if expiry else None,
        )
        if (formats := self.settings.formats) and format not in formats and not answer.is_page:
            reason = f"{format}, which is read for its links only (see formats)"
            self._batch.parsed.append(parsed._replace(format=None, reason=reason, parse_error=None))
            return
        is_new = answer.previous_id is None
        if answer.previous_id == page.record_id:
            self._batch.parsed.append(parsed)
        elif is_new and not (answer.paged and self.pass_number > 1):
            self._note(answer, "new", page.record_id)
            self._batch.parsed.append(parsed)
        else:
            self._versions.append(Version(answer, page, parsed, stored.body))
            self._batch.size += len(stored.body)
        self._add(answer, page, prints, parsed.canonical)

    def _fields(self, document: Document) -> str | None:
        if document.fields is None:
            return None
        if "after_parse" in self.hooks:
            self._batch.hook_fields |= document.fields.keys() - TAKEN
        return json.dumps(document.fields, ensure_ascii=False)

    def _why_no_page(self, answer: Answer, document: Document) -> str | None:
        if answer.cause == Cause.LOGIN_FORM:
            return "a login form, which is read for its links only"
        if document.format == "sitemap":
            return "a sitemap, which is read for its links only"
        if document.format in _ASSETS and not (
            self.settings.assets or document.scanned or document.parse_error
        ):
            return f"{_ASSETS[document.format]}, which is kept in the WARC only (see assets)"
        return None

    def _add(
        self,
        answer: Answer,
        page: HTMLPage | None,
        prints: Fingerprint,
        canonical: str | None = None,
    ) -> None:
        batch = self._batch
        if page:
            batch.pages.append(page)
            batch.size += 2 * len(page.text) + 500
        batch.text_changes += text_changes(answer, page, prints, canonical)

    def _note(self, answer: Answer, change: str, record_id: str | None) -> None:
        row = Change(
            url=answer.url,
            host=answer.host,
            change=change,
            pass_number=self.pass_number,
            fetched_at=answer.fetched_at,
            record_id=record_id,
            previous_id=answer.previous_id,
        )
        self._batch.changes.append(row)

    def _take(self) -> Batch:
        batch, self._batch = self._batch, Batch()
        if self._versions:
            versions = Versions(
                self.reader, self.rules, self.settings, self.hooks, self.pass_number
            )
            links = batch.links.table()
            for parsed, change in versions.judge(self._versions, links, self.respell, batch.learnt):
                batch.parsed.append(parsed)
                batch.changes += filter(None, [change])
                if parsed.cause in FAILURES:
                    batch.links.withdrawn.add(parsed.url)
            self._versions = []
        if faults := batch.links.withdrawn:
            batch.pages = [page for page in batch.pages if page.url not in faults]
            batch.text_changes = [text for text in batch.text_changes if text.url not in faults]
        return batch
