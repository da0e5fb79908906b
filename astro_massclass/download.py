"""Read an HTTP answer within a time limit, however slowly it drips."""

from __future__ import annotations

import time
from collections.abc import Iterator

import requests
import urllib3


def blocks(response: requests.Response, seconds: float) -> Iterator[bytes]:
    """Yield the body of a streamed response. Raise OSError if it breaks off or takes longer than `seconds`."""
    deadline = time.monotonic() + seconds
    with response:
        try:
            while block := response.raw.read1(2**20, decode_content=True):
                if time.monotonic() > deadline:
                    raise TimeoutError(f"the answer took more than {seconds:g} s")
                yield block
        except urllib3.exceptions.TimeoutError as error:
            raise TimeoutError("the answer stalled") from error
        except urllib3.exceptions.HTTPError as error:
            raise ConnectionError("the answer broke off") from error
