"""Keeping a site that answers both with and without `www.` from being fetched twice."""

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, hosts_of, matching, strings, with_columns
from mrcrawl.records import State
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import URLS
from mrcrawl.urls.links import LinkKind
from mrcrawl.urls.normalize import host_of, twin_of, under_twin


def under_seeds_names(links: pa.Table, sources: pa.Table, reader: TableReader) -> pa.Table:
    """Lead a link to the twin of its seed's host to the same page under the seed's name instead.

    That is done only where the site itself links to the page under that name, since many a name
    answers nothing but its home page. A URL that is known already stays, to keep its history.
    """
    if not any(
        pc.any(pc.match_substring(c, "://www.")).as_py() for c in (links["target"], sources["seed"])
    ):
        return links
    seeds = pc.unique(sources["seed"]).drop_null().to_pylist()
    twins = pa.table({"seed": strings(seeds), "host": strings(twin_of(host_of(s)) for s in seeds)})
    twin = matching(twins, "seed", sources["seed"])["host"]
    twin = twin.take(pc.index_in(links["source"], sources["url"]))
    # Only links that differ from their seed in `www.` need their host cut out.
    likely = pc.equal(pc.match_substring(links["target"], "://www."), pc.starts_with(twin, "www."))
    likely = pc.and_(likely, pc.not_equal(links["kind"], LinkKind.REDIRECT.value)).fill_null(False)
    targets = links["target"].filter(likely)
    urls = pc.unique(targets.filter(pc.equal(hosts_of(targets), twin.filter(likely))))
    if not len(urls):
        return links
    others = strings(map(under_twin, urls.to_pylist()))
    both = pa.concat_arrays([urls, others])
    known = reader.find(URLS, pa.table({"url": both, "host": hosts_of(both)}), ["url", "state"])
    state = matching(known, "url", others)["state"]
    usable = pc.if_else(
        pc.is_valid(state),
        among(state, [State.WAITING, State.DONE]),
        among(others, links["target"]),
    )
    names = pa.table({"url": urls, "other": others})
    names = names.filter(pc.and_not(usable, among(urls, known["url"])))
    other = pc.if_else(likely, matching(names, "url", links["target"])["other"], None)
    return with_columns(links, target=pc.coalesce(other, links["target"]))
