"""Opening all shards as one index, so that BM25 weighs a word alike on every host."""

import hashlib
import json
import os
import shutil
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any, Final

import tantivy

from mrcrawl.search import shards
from mrcrawl.search.schema import schema
from mrcrawl.store.commit import FileRef
from mrcrawl.store.disk import DiskStorage
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.storage import Storage
from mrcrawl.store.tables import INDEX

_UNUSED_SECONDS: Final = 3600


def open_searcher(store: Snapshot) -> tantivy.Searcher:
    """A searcher maps its files into memory, so it outlives both the folder and a sweep."""
    storage, commit = store.storage, store.commit
    if not commit.filled(INDEX):
        return tantivy.Index(schema()).searcher()
    segments: list[Any] = []
    with shards.scratch_folder() as folder:
        try:
            for bucket in commit.filled(INDEX):
                files = shards.by_name(commit.files(INDEX, bucket))
                del files[shards.MANIFEST]
                meta = json.loads(_on_disk(storage, files.pop(shards.META)).read_bytes())
                segments += meta["segments"]
                for name, file in files.items():
                    Path(folder, name).symlink_to(_on_disk(storage, file))
            Path(folder, shards.META).write_text(json.dumps(meta | {"segments": segments}))
            index = tantivy.Index.open(folder)
            index.config_reader("manual")
        except (FileNotFoundError, ValueError) as error:
            raise shards.damaged(storage, error) from None
        if not isinstance(storage, DiskStorage):
            _forget_unused(_cache(storage))
        return index.searcher()


def _on_disk(storage: Storage, file: FileRef) -> Path:
    if isinstance(storage, DiskStorage):
        with shards.opened(storage, file):
            return storage.root / file.path
    path = _cache(storage) / file.path.rpartition("/")[2]
    if not path.exists() or path.stat().st_size != file.size:
        draft = path.with_name(uuid.uuid4().hex)
        shards.download(storage, file, draft)
        draft.replace(path)
    path.touch()
    return path


def _cache(storage: Storage) -> Path:
    """Where this user keeps copies of a remote store's shards."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    folder = home / "mrcrawl" / "index" / hashlib.sha256(storage.uri.encode()).hexdigest()[:16]
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def drop_copies(storage: Storage) -> None:
    """Delete this machine's copies of a remote store's shards."""
    if not isinstance(storage, DiskStorage):
        shutil.rmtree(_cache(storage))


def _forget_unused(folder: Path) -> None:
    """Another process may be opening an older commit, so only long unused files go."""
    for path in folder.iterdir():
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                path.unlink()
