"""Each fetch list becomes WARC files and answers, which its mapper hands in part by part."""

import threading
from functools import partial
from typing import Any

from mrcrawl.base.arrow import to_table
from mrcrawl.download.claim import Claim
from mrcrawl.download.context import Download
from mrcrawl.download.downloader import Downloader, DownloadOptions
from mrcrawl.download.fetch_list import (
    FetchList,
    Work,
    after_parts,
    load_work,
    parts_from,
    take_over,
)
from mrcrawl.download.handing_in import WarcFiles
from mrcrawl.download.posting import form_for
from mrcrawl.download.siblings import Siblings
from mrcrawl.mapreduce.inputs import LIST_TABLES
from mrcrawl.mapreduce.job import CrawlJob, Keyed
from mrcrawl.net.access import Access, read_secrets
from mrcrawl.records import PageLink
from mrcrawl.store.parts import Part
from mrcrawl.store.paths import round_folder

from .filter import are_new


class Job(CrawlJob):
    MAP_ONLY = True

    def mapper(self, _: None, value: Any) -> Keyed:
        task, given, options = self.task, FetchList(**value), self.task.options(DownloadOptions)
        folder, abort = round_folder(task.plan.run, options.round), threading.Event()
        with Claim(task.storage, folder, given.number, options.lease_seconds, abort) as claim:
            earlier = parts_from(task.storage, folder, given.number) if claim.attempt else []
            if not earlier or earlier[-1].busy != []:
                self._download(given, options, claim, earlier, abort)
        return iter(())

    def _download(
        self,
        given: FetchList,
        options: DownloadOptions,
        claim: Claim,
        earlier: list[Part],
        abort: threading.Event,
    ) -> None:
        task, settings, run = self.task, self.task.settings, self.task.plan.run
        access = Access(settings, read_secrets(task.storage))
        agent, work = access.user_agent, self._work(given, options, earlier)
        warcs = WarcFiles(task.storage, run, options.round, given.number, agent, settings.contact)
        try:
            download = Download(
                settings=settings,
                access=access,
                warc=warcs.writer,
                cookies=work.cookies_by_domain(),
                pass_number=task.current_pass.number,
                rules=task.rules,
                hooks=task.hooks,
                form_for=partial(form_for, task.reader, settings.max_bytes),
                has_news=self._has_news,
                needs_no_browser=Siblings(task.reader).need_no_browser,
                abort=abort,
                doubts_network=options.doubts_network,
            )
            Downloader(
                download=download,
                work=work,
                number=given.number,
                options=options,
                claim=claim,
                earlier=earlier,
                warcs=warcs,
                reader=task.reader,
                run=run,
                counters=task.receipt.events,
            ).run()
        except BaseException as error:
            warcs.abandon(error)
            raise

    def _has_news(self, urls: list[str]) -> bool:
        links = to_table(PageLink, [PageLink("", url) for url in urls])
        is_new = are_new(self.task, links, links["target"])
        return self.task.current_pass.refresh or any(is_new.to_pylist())

    def _work(self, given: FetchList, options: DownloadOptions, earlier: list[Part]) -> Work:
        reader, settings = self.task.reader, self.task.settings
        work = load_work(reader, given, LIST_TABLES)
        if not earlier or earlier[-1].busy is None:
            before = take_over(reader.storage, given, max(4 * options.gap_seconds, 10.0))
            if before is None:
                return Work([], [], [], [])
            work = after_parts(
                work, reader, settings, before, before[-1].busy or () if before else ()
            )
        return after_parts(work, reader, settings, earlier, ())


if __name__ == "__main__":
    Job.run()
