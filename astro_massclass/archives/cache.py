"""Answers that were checked, kept on disk so that an interrupted run resumes and a repeat needs no network."""

from __future__ import annotations

import gzip
import hashlib
import re
import zlib
from datetime import UTC, datetime
from pathlib import Path

from astropy.config import get_cache_dir

from ..config import conf
from ..errors import MassclassError
from ..output import atomic


def cache_folder() -> Path:
    """Return the folder of the cache."""
    return Path(conf.cache_dir or get_cache_dir("astro_massclass")).expanduser()


def clear_cache() -> int:
    """Forget every answer of the archives. Other files in the cache's folder are left alone.

    Returns
    -------
    int
        The number of answers that were removed.

    Examples
    --------
    >>> clear_cache()  # doctest: +SKIP
    """
    paths = [path for path in cache_folder().glob("*.gz") if re.fullmatch(r"[0-9a-f]{32}", path.stem)]
    for path in paths:
        path.unlink(missing_ok=True)
    return len(paths)


class CacheEntry:
    """The place of one answer. With `refresh`, what is there is ignored and replaced."""

    def __init__(self, url: str, query: str, refresh: bool) -> None:
        # Release 0.1.0 kept answers unchecked, so its names are not used again.
        key = hashlib.sha256(f"checked {url} {query}".encode()).hexdigest()[:32]
        self._path = cache_folder() / f"{key}.gz"
        self._refresh = refresh

    def read(self) -> bytes | None:
        """Return the answer, or None if it is absent or damaged."""
        try:
            return None if self._refresh else gzip.decompress(self._path.read_bytes()) or None
        except (OSError, EOFError, zlib.error):
            return None

    def write(self, answer: bytes) -> None:
        """Keep an answer."""
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise MassclassError(
                f"Can't make the cache '{self._path.parent}': {error.strerror}. Change the setting cache_dir."
            ) from error
        with atomic(self._path, overwrite=True) as file:
            file.write(gzip.compress(answer, 1))

    def remove(self) -> None:
        """Forget the answer."""
        self._path.unlink(missing_ok=True)

    @property
    def date(self) -> str:
        """When the answer was fetched."""
        when = datetime.fromtimestamp(self._path.stat().st_mtime, UTC) if self._path.exists() else datetime.now(UTC)
        return when.strftime("%Y-%m-%dT%H:%M:%SZ")
