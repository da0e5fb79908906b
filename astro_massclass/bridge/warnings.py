"""Take the warnings of one piece of work from astropy's log, so that they can be shown beside its result."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from astropy import log

_taken: ContextVar[list[str] | None] = ContextVar("warnings", default=None)


def _passes(record: logging.LogRecord) -> bool:
    if (taken := _taken.get()) is not None and record.levelno >= logging.WARNING:
        taken.append(record.getMessage())
    return taken is None


@contextmanager
def taken_warnings() -> Iterator[list[str]]:
    """Silence this thread's log, and give the list that gets its warnings. astropy's own way takes every thread's."""
    log.addFilter(_passes)  # a filter that is there already is not added again
    taken: list[str] = []
    token = _taken.set(taken)
    try:
        yield taken
    finally:
        _taken.reset(token)
