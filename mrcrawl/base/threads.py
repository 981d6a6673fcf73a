"""Work on all cores, for calls that spend their time in C or in the system."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Final, TypeVar

from mrcrawl.base.child import cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS: Final = 4


def in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, a few items ahead. The items are drawn on the calling thread."""
    # A thread pool cannot be imported once a script's main thread has ended.
    from concurrent.futures import Future, ThreadPoolExecutor

    count, ahead = min(cores(), _MOST_THREADS), deque[Future[Result]]()
    with ThreadPoolExecutor(count) as pool:
        for item in items:
            ahead.append(pool.submit(function, item))
            while ahead and (len(ahead) > 2 * count or ahead[0].done()):
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
