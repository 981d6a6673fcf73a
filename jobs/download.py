"""Each fetch list becomes WARC files and answers, which its mapper hands in part by part."""

import threading
from typing import Any

from mrcrawl.download.claim import Claim
from mrcrawl.download.context import Download
from mrcrawl.download.downloader import Downloader, DownloadOptions
from mrcrawl.download.fetch_list import FetchList, earlier_parts, load_work
from mrcrawl.download.handing_in import WarcFiles
from mrcrawl.mapreduce.inputs import LIST_TABLES
from mrcrawl.mapreduce.job import CrawlJob, Keyed
from mrcrawl.net.access import Access, read_secrets
from mrcrawl.store.parts import Part
from mrcrawl.store.paths import round_folder


class Job(CrawlJob):
    MAP_ONLY = True

    def mapper(self, _: None, value: Any) -> Keyed:
        task, given, options = self.task, FetchList(**value), self.task.options(DownloadOptions)
        folder, abort = round_folder(task.plan.run, options.round), threading.Event()
        with Claim(task.storage, folder, given.number, options.lease_seconds, abort) as claim:
            earlier = earlier_parts(task.storage, folder, given.number) if claim.attempt else []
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
        work = load_work(task.reader, given, LIST_TABLES, earlier)
        access = Access(settings, read_secrets(task.storage))
        agent = access.user_agent
        warcs = WarcFiles(task.storage, run, options.round, given.number, agent, settings.contact)
        try:
            download = Download(
                settings=settings,
                access=access,
                warc=warcs.writer,
                cookies=work.cookies,
                pass_number=task.current_pass.number,
                rules=task.rules,
                hooks=task.hooks,
                abort=abort,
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


if __name__ == "__main__":
    Job.run()
