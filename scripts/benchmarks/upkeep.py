"""Import, check, repair, forget and prune, on made-up WARC files."""

import random
from pathlib import Path

from isal import isal_zlib

from benchmarks.measure import Figure, fresh, mrcrawl, scaled

HOSTS = 20
WORDS = [f"{random.Random(n).getrandbits(24):x}" for n in range(5000)]


def record(kind: str, url: str, block: str) -> bytes:
    head = f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Date: 2025-01-01T00:00:00Z\r\n"
    head += f"WARC-Target-URI: {url}\r\nContent-Length: {len(block)}\r\n\r\n"
    return isal_zlib.compress(f"{head}{block}\r\n\r\n".encode(), 1, 31)


def write_warcs(folder: Path, pages: int) -> None:
    """Each host is a tree in which a page has 500 words and 30 links."""
    chance, size = random.Random(1), pages // HOSTS
    for host in range(HOSTS):
        with (folder / f"{host}.warc.gz").open("wb") as file:
            for n in range(size):
                url = f"http://site{host}.test/{n}"
                referer = f"Referer: http://site{host}.test/{(n - 1) // 30}\r\n" if n else ""
                links = (f'<a href="/{(30 * n + k) % size}">Notice {k}</a>' for k in range(1, 31))
                body = f"<title>{n}</title><p>{' '.join(chance.choices(WORDS, k=500))}</p>"
                head = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n"
                file.write(record("request", url, f"GET /{n} HTTP/1.1\r\n{referer}\r\n"))
                file.write(record("response", url, head + body + "".join(links)))


def upkeep(options, folder):
    """`import`, `check`, `forget` and `prune` on 10,000 pages."""
    pages, warcs, store = scaled(10_000, options), fresh(folder / "warcs"), fresh(folder / "upkeep")
    warcs.mkdir()
    write_warcs(warcs, pages)
    yield Figure(f"`import` {pages:,} pages", str(mrcrawl("import", warcs, "-o", store)))
    yield Figure("`check`", str(mrcrawl("check", store)))
    for path in (store / "urls").iterdir():
        path.unlink()
    yield Figure("`check --repair` of a lost URL table", str(mrcrawl("check", store, "--repair")))
    forgetting = mrcrawl("forget", store, "--host=site0.test", "--yes")
    yield Figure(f"`forget` one host of {HOSTS}", str(forgetting))
    yield Figure("`prune`", str(mrcrawl("prune", store, "--keep=90d", "--yes")))
