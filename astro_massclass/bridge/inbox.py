"""Read the tables behind a URL that another client sent."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import requests
from astropy.table import Table

from ..download import blocks
from ..errors import TableFileError
from ..io.limits import MAX_WHOLE_BYTES
from ..io.read import open_tables, whole

MAX_BYTES = MAX_WHOLE_BYTES
#: Seconds that a server may stay silent. It is mostly another program on the desk, which answers at once.
SILENCE = 20
#: Seconds that a whole download may take, so that one which drips comes to an end.
LONGEST_DOWNLOAD = 600
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


@contextmanager
def local_copy(url: str, folder: Path) -> Iterator[Path]:
    """Give the file behind a ``file:`` URL, or download an ``http(s):`` one into `folder` for a while."""
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme == "file" and parts.hostname in (None, *_THIS_MACHINE):
        path = Path(url2pathname(parts.path))
        if not path.is_file():
            raise TableFileError(f"There is no file at {url}. Send the table again.")
        _check_size(path.stat().st_size)
        yield path
    elif parts.scheme in ("http", "https"):
        with tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as scratch:
            _download(url, path := Path(scratch) / "table", use_proxy=parts.hostname not in _THIS_MACHINE)
            yield path
    else:
        raise TableFileError(
            f"Only local file: and http(s): URLs are read, not '{url[:200]}'. Save the table and send that."
        )


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise TableFileError(
            f"It is over the limit of {MAX_BYTES >> 30} GiB. Send a subset, or use 'massclass classify'."
        )


def _download(url: str, path: Path, use_proxy: bool) -> None:
    try:
        with requests.Session() as session, path.open("wb") as file:
            session.trust_env = use_proxy
            response = session.get(url, stream=True, timeout=SILENCE)
            response.raise_for_status()
            declared = response.headers.get("Content-Length", "")
            _check_size(int(declared) if declared.isdigit() else 0)
            for block in blocks(response, LONGEST_DOWNLOAD):
                file.write(block)
                _check_size(file.tell())
    except OSError as error:
        cause = (
            "no answer"
            if isinstance(error, requests.ConnectionError | requests.Timeout)
            else str(error).partition(" for url")[0]
        )
        raise TableFileError(
            f"Can't fetch {url} ({cause}). Keep its program open, and send the table again."
        ) from error


def read_tables(path: Path) -> list[Table]:
    """Read every table of a file."""
    try:
        with open_tables(path) as sources:
            return [whole(source) for source in sources]
    except TableFileError as error:
        cause = str(error).replace(f"'{path}'", "the file")
        raise TableFileError(f"{cause} Send the table again, as VOTable or FITS.") from error
