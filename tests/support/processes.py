"""What a crawl leaves behind."""

import subprocess

from mrcrawl.store.commit import read_commit
from mrcrawl.store.disk import DiskStorage
from mrcrawl.store.paths import SPARE_COMMIT


def members(session):
    """The live processes of a session, each with its command line."""
    listing = subprocess.run(
        ["ps", "-eww", "-o", "pid=,pgid=,stat=,args="], capture_output=True, text=True
    )
    lines = (line.split(None, 3) for line in listing.stdout.splitlines())
    return {
        int(p): args for p, group, state, args in lines if int(group) == session and state[0] != "Z"
    }


def strays(store):
    """Files that no commit names."""
    named = set()
    for path in (store / "commits").iterdir():
        named |= read_commit(DiskStorage(str(store)), f"commits/{path.name}").paths()
    files = {path.relative_to(store).as_posix() for path in store.rglob("*") if path.is_file()}
    kept = ("commits/", "logs/", "set-aside/")
    return {f for f in files - named if not f.startswith(kept) and f not in ("lease", SPARE_COMMIT)}
