"""The due URLs become fetch lists: a mapper offers a bucket's best, and a reducer fills a list."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import pyarrow as pa

from mrcrawl.base.arrow import among, holds, to_table
from mrcrawl.frontier.partition import Candidate, Limits, Planner, first_of_all
from mrcrawl.mapreduce.inputs import LIST_TABLES
from mrcrawl.mapreduce.job import CrawlJob, Keyed
from mrcrawl.records import Host


class Job(CrawlJob):
    @cached_property
    def planner(self) -> Planner:
        task = self.task
        return Planner(
            task.reader, task.settings, task.options(Limits), task.plan.run, task.current_pass
        )

    def mapper(self, _: None, bucket: int) -> Keyed:
        candidates, lists, self.task.receipt.due[bucket] = self.planner.choose(bucket)
        for number, hosts in lists.items():
            yield number, to_table(Host, hosts)
            yield number, candidates.filter(among(candidates["host"], (h.host for h in hosts)))

    def reducer(self, number: int, tables: Iterable[pa.Table]) -> None:
        hosts = [to_table(Host, [])]

        def offers() -> Iterator[pa.Table]:
            for table in tables:
                if holds(table, Candidate):
                    yield table
                else:
                    hosts.append(table)

        candidates = first_of_all(offers(), self.task.settings, self.planner.limits)
        chosen = self.planner.fetch_list(candidates, pa.concat_tables(hosts))
        self.task.receipt.events["revisits only"] += chosen.revisits_only
        for table, rows in zip(LIST_TABLES, chosen[:3], strict=True):
            self.task.deltas.write(table, number, rows)


if __name__ == "__main__":
    Job.run()
