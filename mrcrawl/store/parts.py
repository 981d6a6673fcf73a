"""A download hands in its work in parts, so that a failure costs only the part under way.

The parts of a fetch list are numbered, and each number can be published once. So two attempts
at one list can never both add the same downloads.
"""

import re
from collections.abc import Iterator
from typing import Final

from pydantic import BaseModel, ValidationError

from mrcrawl.base.errors import DamagedError
from mrcrawl.store import paths
from mrcrawl.store.commit import Commit, Receipt
from mrcrawl.store.storage import WORK_FOLDER, Storage
from mrcrawl.store.tables import ANSWERS, FETCHES, ROBOTS, SITEMAPS

_NAME: Final = re.compile(r"/parts/(\d{4})-(\d{6})$")


class Part(BaseModel):
    receipt: Receipt
    planned_from: int
    """The commit that the list was made from."""
    seconds: float
    """How much of the round's time the list has used."""
    busy: list[str] | None = None
    """Once the list starts no more requests, the servers that it is still waiting for."""
    active: int = 0
    """Servers that have URLs left."""
    finishing: int = 0
    """Those of them that are about to run out."""
    starved: set[str] = set()
    """Hosts that have run out of URLs since the last part, and may find more in its answers."""
    expected_seconds: float = 0.0
    """How much longer the list would take."""
    urgent: bool = False
    """Servers stand idle for want of this part's links."""
    own_failure: str | None = None
    unreached: set[str] = set()
    """Domains that used to answer, and were left for a later round as the network was in doubt."""


def part_path(folder: str, fetch_list: int, number: int) -> str:
    return f"{folder}/parts/{fetch_list:04d}-{number:06d}"


def end_path(folder: str, fetch_list: int) -> str:
    """The file by which the next round's list asks to take over."""
    return f"{folder}/ends/{fetch_list:04d}"


def read_part(storage: Storage, folder: str, fetch_list: int, number: int) -> Part:
    return read_part_at(storage, part_path(folder, fetch_list, number))


def read_part_at(storage: Storage, path: str) -> Part:
    try:
        return Part.model_validate_json(storage.read(path))
    except ValidationError:
        raise DamagedError(storage.uri, path, "damaged") from None


def list_parts(storage: Storage) -> list[str]:
    """The parts that any run has left."""
    found = (entry.path for entry in storage.list(WORK_FOLDER))
    return sorted(path for path in found if paths.RUN.match(path) and _NAME.search(path))


def take_parts(storage: Storage, draft: Commit, folder: str) -> Iterator[tuple[int, Part]]:
    """Add a round's new parts to the coming commit, with their answers pending."""
    taken = draft.parts_taken.setdefault(folder, {})
    names = (_NAME.search(entry.path) for entry in storage.list(f"{folder}/parts"))
    for fetch_list, number in sorted((int(name[1]), int(name[2])) for name in names if name):
        if number != taken.get(fetch_list, 0):
            continue
        part = read_part(storage, folder, fetch_list, number)
        if part.planned_from >= draft.number:  # That commit is missing.
            continue
        taken[fetch_list], receipt = number + 1, part.receipt
        for bucket, file in receipt.files(FETCHES):
            draft.add(ANSWERS, bucket, [file])
        for bucket, file in receipt.files(ROBOTS):
            draft.add(SITEMAPS, bucket, [file])
        lasting = [entry for entry in receipt.added if entry[0] != FETCHES.folder]
        draft.apply(receipt.model_copy(update={"added": lasting}))
        yield fetch_list, part
