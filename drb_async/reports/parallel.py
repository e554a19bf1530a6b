"""Reading many reports on several cores, for the command line alone.

Where processes are not forked they import the main script again, which a user's script may not allow.
"""

import gc
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

Item = TypeVar("Item")
T = TypeVar("T")

ALONE_SECONDS = 0.05  # a small input is done by then, and the patterns are compiled
_MOST_WORKERS, _AHEAD = 8, 4


def in_parallel(step: Callable[[Item], T], items: Iterable[Item]) -> Iterator[T]:
    """As `map`, for a step that can be pickled. It reads only a few items ahead."""
    items, spent = iter(items), 0.0
    workers = min(_MOST_WORKERS, os.cpu_count() or 1)
    for item in items:
        if spent >= ALONE_SECONDS and workers > 1:
            yield from _on_workers(step, chain([item], items), workers)
            return
        began = time.thread_time()
        result = step(item)
        spent += time.thread_time() - began
        yield result


def _on_workers(step: Callable[[Item], T], items: Iterator[Item], workers: int) -> Iterator[T]:
    from concurrent.futures import ProcessPoolExecutor

    pool = ProcessPoolExecutor(workers, initializer=_follow_the_parent)
    try:
        submitted = (pool.submit(step, item) for item in items)
        waiting = deque(islice(submitted, _AHEAD * workers))
        while waiting:
            waiting.extend(islice(submitted, 1))
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_the_parent() -> None:
    """It alone answers Ctrl-C, and no worker outlives it."""
    from multiprocessing import parent_process

    def end() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    gc.freeze()  # a collection would copy the memory that it shares with its parent
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=end, daemon=True).start()
