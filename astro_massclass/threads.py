"""Work on the blocks of a long table side by side."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Block = TypeVar("Block")
Result = TypeVar("Result")

# More threads than this mostly wait for the interpreter.
_MOST_THREADS = 4
# The limit on BLAS is for the whole process. Of several callers at once, the first sets it and the last lifts it.
_LOCK = threading.Lock()
_CALLERS: list[None] = []
_LIMIT = ExitStack()


@cache
def _libraries() -> ThreadpoolController:
    """Find NumPy's BLAS. The search takes longer than classifying a short table, so it is done once."""
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS to one thread. On small matrices its own threads get in the way, and change the last digits."""
    with _LOCK:
        if not _CALLERS:
            _LIMIT.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _CALLERS.append(None)
    try:
        yield
    finally:
        with _LOCK:
            _CALLERS.pop()
            if not _CALLERS:
                _LIMIT.close()


def in_threads(work: Callable[[Block], Result], blocks: Sequence[Block]) -> list[Result]:
    """Return what `work` gives for each block, in order. It runs with `one_blas_thread`."""
    with one_blas_thread():
        if len(blocks) < 2:
            return list(map(work, blocks))
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
            return list(pool.map(work, blocks))
