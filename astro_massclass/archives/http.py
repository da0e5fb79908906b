"""Time-outs and retries, and the difference between a failed service and a bad query."""

from __future__ import annotations

import html
import re
import time
from collections.abc import Callable
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

import requests
from astropy import log

from ..config import conf
from ..download import blocks
from ..errors import ArchiveError, QueryError
from ..version import __version__

T = TypeVar("T")

#: A service that asks for a longer pause than this many seconds counts as down.
LONGEST_WAIT = 600
_OUTAGE = re.compile(
    r"time.?out|timed out|connect|not (currently )?(reach|avail)|unavailable|overload|too many|try again", re.IGNORECASE
)


class Unavailable(Exception):
    """The service failed in a way that may pass. `wait` is how many seconds it asked us to wait."""

    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait = wait


def refusal(text: str) -> Exception:
    """Make the error for a service's own error message, which may tell of an outage or of a bad query."""
    text = " ".join(text.split())[:400].rstrip(".")
    return Unavailable(text) if _OUTAGE.search(text) else QueryError(text)


class Session(requests.Session):
    """A session in which every request has a time-out, and every failure is `Unavailable` or a `QueryError`."""

    def __init__(self) -> None:
        super().__init__()
        self.headers["User-Agent"] = f"astro_massclass/{__version__} {self.headers['User-Agent']!s}"

    def request(self, *arguments: Any, **options: Any) -> requests.Response:
        """Send a request."""
        try:
            response = super().request(*arguments, **options | {"timeout": conf.timeout})
        except requests.Timeout as error:
            raise Unavailable(f"no answer in {conf.timeout:g} s") from error
        except requests.RequestException as error:
            raise Unavailable("the connection failed") from error
        if response.ok:
            return response
        page = body(response).decode(errors="replace") if options.get("stream") else response.text
        status = re.search(r"QUERY_STATUS[^>]*>(.*?)</INFO", page, re.DOTALL)
        said = " ".join(html.unescape(re.sub(r"<[^>]*>", " ", status[1] if status else page[:5000])).split())[:300]
        cause = f"HTTP {response.status_code} {said}".strip(" .")
        if response.status_code in (408, 429) or response.status_code >= 500:
            raise Unavailable(cause, _seconds(response.headers.get("Retry-After", "0")))
        raise refusal(cause)


def body(response: requests.Response) -> bytes:
    """Return all of a streamed answer."""
    try:
        return b"".join(blocks(response, 5 * conf.timeout))
    except OSError as error:
        raise Unavailable(str(error)) from error


def _seconds(retry_after: str) -> float:
    try:
        return (
            float(retry_after)
            if retry_after.isdigit()
            else parsedate_to_datetime(retry_after).timestamp() - time.time()
        )
    except ValueError:
        return 0


def with_retries(service: str, ask: Callable[[], T]) -> T:
    """Call `ask` until it works, with longer and longer pauses. Errors name the `service`."""
    attempt = 0
    while True:
        try:
            return ask()
        except QueryError as error:
            raise QueryError(
                f"{service} refused a query: {error}. 'massclass check-archives' tests the settings."
            ) from error
        except Unavailable as error:
            if attempt >= conf.retries or error.wait > LONGEST_WAIT:
                asked = f" It asks for a pause of {error.wait:.0f} s." if error.wait > 0 else ""
                raise ArchiveError(
                    f"{service} failed: {error}.{asked} Try again later: what was finished is cached."
                ) from error
            pause = max(error.wait, conf.backoff * 2**attempt)
            log.warning(f"{service}: {error}. Trying again in {pause:.0f} s.")
            time.sleep(pause)
            attempt += 1
