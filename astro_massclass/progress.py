"""Progress bars."""

from __future__ import annotations

from typing import Any


def progress_bar(what: str, total: int, show: bool = True) -> Any:
    """Return a bar on standard error, which appears only if the work takes over a second."""
    from tqdm import tqdm

    return tqdm(desc=what, total=total, disable=not show, delay=1, mininterval=0.5, unit="", unit_scale=total >= 10_000)
