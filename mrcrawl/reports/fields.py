"""Fields as typed columns. A page's values compete with those of its attachments."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, Final, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, hosts_of, matching, strings, with_columns
from mrcrawl.parse.fields.stored import is_barred, local_time, number_of
from mrcrawl.reports.reader import Store
from mrcrawl.settings.fields import FieldRule
from mrcrawl.store.tables import LINKS, PAGES, URLS
from mrcrawl.urls.normalize import host_of

_MOST_REDIRECTS: Final = 5
_ARROW_TYPES: Final[dict[str | None, pa.DataType]] = {
    "money": pa.float64(),
    "number": pa.float64(),
    "datetime": pa.timestamp("s"),
}


class File(NamedTuple):
    url: str
    """As the page links to it."""
    fields: str | None = None
    evidence: str | None = None


class Values(NamedTuple):
    fields: dict[str, Any]
    evidence: dict[str, dict[str, Any]]
    """By field: the `passage`, and the `url` and archive `member` if it is not the page's own."""


class Columns:
    """The fields of a store, with their types."""

    def __init__(self, store: Store) -> None:
        self.names = list(dict.fromkeys([*store.settings.field_names, *store.commit.hook_fields]))
        self.rules, self.notices = store.settings.typed_fields, store.settings.notices
        self.expiry = store.settings.expiry_field

    def merged(self, fields: str | None, evidence: str | None, files: Sequence[File]) -> Values:
        """Return the best value of each field. Of two that are as good, the first counts."""
        if fields is None:
            return Values({}, {})
        best = Values(json.loads(fields), json.loads(evidence or "{}"))
        currencies = {rule.currency for rule in self.rules.values()}
        for file in (file for file in files if file.fields):
            theirs, proofs = json.loads(str(file.fields)), json.loads(file.evidence or "{}")
            for name, value in theirs.items():
                rule, proof = self.rules.get(name), proofs.get(name)
                if name in currencies and not proof:
                    continue
                if name not in best.fields or (rule and _beats(value, proof, best, name, rule)):
                    best.fields[name] = value
                    if proof:
                        best.evidence[name] = proof | {"url": file.url}
                    if rule and rule.currency:
                        best.fields[rule.currency] = theirs.get(rule.currency)
        for name, rule in self.rules.items():
            if is_barred(rule.when.items(), best.fields):
                best.fields.update(dict.fromkeys(filter(None, [name, rule.currency])))
                best.evidence.pop(name, None)
        return Values({k: v for k, v in best.fields.items() if v is not None}, best.evidence)

    def arrays(self, rows: Sequence[dict[str, Any]]) -> dict[str, pa.Array]:
        return {name: self._array(name, [row.get(name) for row in rows]) for name in self.names}

    def _array(self, name: str, values: list[Any]) -> pa.Array:
        rule = self.rules.get(name)
        kind = _ARROW_TYPES.get(rule.type if rule else None, pa.string())
        convert: Callable[[Any], float | datetime | str | None] = str
        if rule and rule.type == "datetime":
            convert = lambda value: local_time(value, rule.expires)  # noqa: E731
        elif kind != pa.string():
            convert = number_of
        return pa.array([None if value is None else convert(value) for value in values], kind)


def _beats(
    value: Any, proof: dict[str, Any] | None, best: Values, name: str, rule: FieldRule
) -> bool:
    """A page gives way only where its own value is weak, or is the same day without the time."""
    if proof is None or (held := best.evidence.get(name)) is None:
        return False
    if rule.type == "datetime" and str(value).startswith(f"{best.fields[name]}T"):
        return True
    return _standing(proof, attached=True) < _standing(held, attached="url" in held)


def _standing(proof: dict[str, Any], attached: bool) -> tuple[bool, bool, bool, int]:
    return proof.get("weak", False), attached, proof.get("ocr", False), proof["place"]


def as_json(found: Sequence[dict[str, Any]]) -> pa.Array:
    texts = [json.dumps(row, ensure_ascii=False) if row else None for row in found]
    return pa.array(texts, pa.string())


class Attachments:
    """The files that some of a bucket's pages link to, on whichever host; by default, all pages."""

    def __init__(self, store: Store, bucket: int, pages: Any = None) -> None:
        self._store, self._bucket, self._pages = store, bucket, pages

    def of(self, url: str) -> list[File]:
        """In the order of the page's links."""
        return self._files.get(url, [])

    @cached_property
    def _files(self) -> dict[str, list[File]]:
        links = pa.concat_tables(self._links())
        ends = self._ends(links["target"])
        stored = self._store.find(
            PAGES,
            ends.filter(ends["attached"]),
            ["record_id", "filename", "fields", "evidence"],
        )
        stored = stored.filter(pc.is_valid(stored["filename"]))
        found = matching(stored, "record_id", ends["record_id"])
        # A file that was not fetched is still one of the page's.
        missed = pc.and_(links["attachment"].fill_null(False), pc.is_null(ends["format"]))
        rows = pa.table(
            [links["source"], links["target"], found["fields"], found["evidence"]],
            ["source", *File._fields],
        ).filter(pc.or_(pc.is_valid(found["filename"]), missed))
        files: dict[str, list[File]] = defaultdict(list)
        for source, *file in zip(*rows.to_pydict().values(), strict=True):
            files[source].append(File(*file))
        return files

    def _links(self) -> Iterator[pa.Table]:
        store, linking = self._store, [strings([])]
        columns = ["source", "target", "attachment"]
        for piece in store.scan(LINKS, self._bucket, [*columns, "boilerplate"], self._pages):
            linking.append(pc.unique(piece["source"]))
            yield piece.filter(pc.invert(piece["boilerplate"])).select(columns)
        # A page that has gone has no links any more, but is still the parent of its files.
        known = store.read(URLS, self._bucket, ["parent", "url", "attachment"]).drop_null()
        wanted = pc.invert(among(known["parent"], pa.chunked_array(linking)))
        if self._pages is not None:
            wanted = pc.and_(wanted, among(known["parent"], self._pages))
        left = known.filter(pc.and_(wanted, pc.greater(known["attachment"], 0)))
        yield pa.table([left["parent"], left["url"], pa.repeat(True, len(left))], columns)

    def _ends(self, targets: Any) -> pa.Table:
        """For each target, the row of the URL at which its redirects end."""
        columns = ["url", "format", "record_id", "redirect_to"]
        known, asked = [self._store.read(URLS, self._bucket, columns, [])], pc.unique(targets)
        for _ in range(_MOST_REDIRECTS):
            if not len(asked):
                break
            wanted = pa.table({"url": asked, "host": hosts_of(asked)})
            known.append(self._store.find(URLS, wanted, columns))
            asked = pc.unique(known[-1]["redirect_to"].drop_null())
        rows = pa.concat_tables(known)
        for _ in known[2:]:
            targets = pc.coalesce(matching(rows, "url", targets)["redirect_to"], targets)
        ends = matching(rows, "url", targets)
        return with_columns(ends, attached=pc.not_equal(ends["format"], "html").fill_null(False))


def with_fields(store: Store, bucket: int, pages: Any = None) -> Callable[[pa.Table], pa.Table]:
    """A function that fills in `fields` and `evidence`, and adds a column for each field.

    It takes rows of one bucket, and only those of `pages` if that is given.
    """
    columns, attachments = Columns(store), Attachments(store, bucket, pages)

    def add(rows: pa.Table) -> pa.Table:
        if not columns.names:
            return rows
        own = zip(*rows.select(["url", "fields", "evidence"]).to_pydict().values(), strict=True)
        found = [
            columns.merged(fields, evidence, attachments.of(url) if fields else ())
            for url, fields, evidence in own
        ]
        fields = [values.fields for values in found]
        rows = with_columns(
            rows, fields=as_json(fields), evidence=as_json([values.evidence for values in found])
        )
        arrays = columns.arrays(fields)
        for name in arrays.keys() & rows.column_names:
            if arrays[name].type == pa.string():
                arrays[name] = pc.coalesce(arrays[name], rows[name].cast(pa.string()))
        return with_columns(rows, **arrays)

    return add


def values_of_page(store: Store, url: str) -> Values:
    """The fields of a URL's current page, as the exports have them."""
    if (page := store.page(url)) is None or page.fields is None:
        return Values({}, {})
    bucket = store.bucket_of(host_of(page.url))
    files = Attachments(store, bucket, strings([page.url])).of(page.url)
    return Columns(store).merged(page.fields, page.evidence, files)
