#!/usr/bin/env python3
"""Time import, check, repair, forget and prune on made-up WARC files. No network is used.

    scripts/bench-upkeep.py [PAGES...]

Each result is one JSON line, with the CPU seconds and the largest process's memory at each size.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from isal import isal_zlib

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


def measured(*words: str | Path) -> tuple[float, int]:
    command = [sys.executable, "-m", "mrcrawl", *map(str, words), "--runner=inline"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} has failed.")
    return round(usage.ru_utime + usage.ru_stime, 1), usage.ru_maxrss // 1024


def run(pages: int) -> dict[str, tuple[float, int]]:
    with tempfile.TemporaryDirectory() as name:
        write_warcs(folder := Path(name), pages)
        store = folder / "store"
        results = {"import": measured("import", folder, "-o", store)}
        results["check"] = measured("check", store)
        for path in (store / "urls").iterdir():
            path.unlink()
        results["repair of urls/"] = measured("check", store, "--repair")
        results["forget"] = measured("forget", store, "--host=site0.test", "--yes")
        results["prune"] = measured("prune", store, "--keep=90d", "--yes")
    return results


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or (1000, 10_000)):
        for command, (seconds, memory) in run(size).items():
            row = {"command": command, "pages": size, "cpu_seconds": seconds, "MiB": memory}
            print(json.dumps(row), flush=True)
