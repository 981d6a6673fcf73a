"""Each group of WARC files becomes one file, without the records that go."""

from collections import defaultdict

from mrcrawl.mapreduce.job import CrawlJob, Keyed
from mrcrawl.store.paths import WARC_FOLDER, data_path
from mrcrawl.upkeep.removal import Removal
from mrcrawl.upkeep.repacking import GROUPS, MOVES, REPLACED, USES, Move, choose, copy


class Job(CrawlJob):
    MAP_ONLY = True

    def mapper(self, _: None, group: int) -> Keyed:
        task, removal = self.task, self.task.options(Removal)
        files, uses = task.reader.files(GROUPS, group), task.reader.rows(USES, group)
        used = defaultdict(set)
        for use in uses:
            used[use.warc_file].add(use.warc_offset)
        alone = len(files) == 1 and not removal.mending
        # No row names robots.txt or what a browser has loaded, so `forget` looks into every file.
        if alone and not (removal.patterns or None in used[files[0].path]):
            return iter(())
        choices = [choose(task.storage, file, removal, used[file.path]) for file in files]
        if alone and choices[0].is_all:
            return iter(())
        path = data_path(WARC_FOLDER, task.plan.number, group % 10_000, task.plan.run, ".warc.gz")
        new, offsets = copy(task.storage, choices, path)
        task.receipt.warcs += [new] if new else []
        task.receipt.added += [(REPLACED.folder, group, file) for file in files]
        moves = defaultdict(list)
        for file, offset, bucket in (use for use in uses if use.warc_offset is not None):
            at = offsets.get((file, offset))
            moves[bucket].append(Move(f"{file} {offset}", None if at is None else path, at))
        for bucket, rows in moves.items():
            task.deltas.write(MOVES, bucket, rows)
        return iter(())


if __name__ == "__main__":
    Job.run()
