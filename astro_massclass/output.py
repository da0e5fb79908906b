"""Write files so that they appear whole or not at all."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from .errors import TableFileError
from .hints import PathLike


def check_output(path: PathLike, overwrite: bool) -> Path:
    """Refuse, before any work is done, a path that can't or mustn't be written."""
    path = Path(path).expanduser()
    if path.is_dir() or (path.exists() and not path.is_file()):
        raise TableFileError(f"'{path}' is not a plain file. Give a file name.")
    if not path.parent.is_dir():
        raise TableFileError(f"The folder '{path.parent}' doesn't exist.")
    if path.exists() and not overwrite:
        raise TableFileError(f"'{path}' exists. Replace it with --overwrite (overwrite=True), or choose another name.")
    return path


@contextmanager
def atomic(path: PathLike, overwrite: bool) -> Iterator[IO[bytes]]:
    """Open a temporary file that takes the place of `path` once it is complete."""
    target = check_output(path, overwrite).resolve()
    partial = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        with partial.open("x+b") as file:
            if target.exists():
                partial.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        check_output(path, overwrite)
        partial.replace(target)
    except OSError as error:
        raise TableFileError(f"Can't write '{path}': {error.strerror or error}.") from error
    finally:
        partial.unlink(missing_ok=True)
