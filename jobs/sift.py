"""Each bucket counts what a removal would take, and names the WARC records that it still needs."""

from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, by_bucket, conform, with_columns
from mrcrawl.mapreduce.job import CrawlJob, Keyed
from mrcrawl.records import Replay
from mrcrawl.store.tables import PARQUET, URLS
from mrcrawl.upkeep.removal import EXAMPLES, Removal, sieve_for
from mrcrawl.upkeep.repacking import GROUPS, USES, Use, losing_files


class Job(CrawlJob):
    MAP_ONLY = True

    def mapper(self, _: None, bucket: int) -> Keyed:
        task, removal = self.task, self.task.options(Removal)
        sieve, places = sieve_for(removal, task.reader, bucket), []
        for table in PARQUET:
            names = [name for name in table.record._fields if name not in ("text", "main_text")]
            if not (table.aged_by or "warc_file" in names):
                continue
            for rows in task.reader.scan(table, bucket, names):
                kept = sieve(table, rows)
                task.receipt.events[table.folder] += len(rows) - len(kept)
                if table is URLS:
                    self._note_pages(
                        bucket, rows.filter(pc.invert(among(rows["url"], kept["url"])))
                    )
                if "warc_file" in names:
                    places.append(kept.select(["warc_file", "warc_offset"]).drop_null())
                    places.append(losing_files(rows, kept))
        if places:
            self._note_uses(bucket, pa.concat_tables(places))
        task.deltas.end_bucket()
        return iter(())

    def _note_pages(self, bucket: int, urls: pa.Table) -> None:
        pages = urls.filter(pc.is_valid(urls["format"]))
        self.task.receipt.events["current pages"] += len(pages)
        self.task.deltas.write(EXAMPLES, bucket, conform(Replay, pages.slice(0, 5)))

    def _note_uses(self, bucket: int, places: pa.Table) -> None:
        uses = places.group_by(places.column_names, use_threads=False).aggregate([])
        uses = uses.filter(among(uses["warc_file"], self._groups))
        uses = conform(Use, with_columns(uses, bucket=pa.repeat(bucket, len(uses))))
        for group, rows in by_bucket(uses, uses["warc_file"], self._groups.__getitem__):
            self.task.deltas.write(USES, group, rows)

    @cached_property
    def _groups(self) -> dict[str, int]:
        numbers = range(self.task.options(Removal).groups)
        return {file.path: n for n in numbers for file in self.task.reader.files(GROUPS, n)}


if __name__ == "__main__":
    Job.run()
