"""Parsing in a child for each core, for a command that has the machine to itself."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Final

from mrcrawl.base.child import cores
from mrcrawl.parse.document import Body, Document, ParseOptions
from mrcrawl.parse.process.supervisor import BATCH_BYTES, batches, slots

_MOST_CHILDREN: Final = 8
_AHEAD_BYTES: Final = 64 * 2**20


def parse_on_all_cores(bodies: Iterable[Body], options: ParseOptions) -> Iterator[Document]:
    """One document for each body, in order. A child starts once there is work."""
    count = min(cores(), _MOST_CHILDREN)
    idle, pool = slots(count)[::-1], ThreadPoolExecutor(count)
    ahead: deque[tuple[list[Body], int, Future[list[Document]]]] = deque()

    def parse(batch: list[Body]) -> list[Document]:
        slot = idle.pop()
        try:
            return list(slot.drain(batch, options))
        finally:
            idle.append(slot)

    try:
        for batch in batches(bodies, BATCH_BYTES // 4):
            ahead.append((batch, sum(len(body.data) for body in batch), pool.submit(parse, batch)))
            while ahead and (ahead[0][2].done() or _is_enough([n for _, n, _ in ahead], count)):
                yield from ahead[0][2].result()
                ahead.popleft()
        while ahead:
            yield from ahead[0][2].result()
            ahead.popleft()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for batch, _, _ in ahead:
            batch.clear()
        for slot in set(slots(count)) - set(idle):
            slot.interrupt()
        pool.shutdown()


def _is_enough(sizes: list[int], children: int) -> bool:
    """A slow batch must not leave the other children idle, nor large ones fill the memory."""
    return len(sizes) > children and (len(sizes) > 8 * children or sum(sizes) > _AHEAD_BYTES)
