"""Downloading from a server that may be busy, over a connection that may drop.

urllib3's `Retry` ends where a response's body begins, so the loop that resumes is ours.
"""

import hashlib
import math
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from time import sleep
from typing import TypeVar

import requests
import urllib3

import woodlib
from woodlib.errors import WoodlibError
from woodlib.progress import progress

T = TypeVar("T")

# In seconds.
_TIMEOUT = 60
_PAUSES = (1, 2, 4, 8, 16)  # between attempts that get no further
_RATE_WINDOW = 60  # Zenodo counts requests by the minute
_LONGEST_WAIT = 600

_BUSY = (408, 429, 500, 502, 503, 504)
_AGAIN = "Run the command again to go on from there"


class DownloadError(WoodlibError):
    """The server or the connection failed."""


def read(url: str) -> bytes:
    def attempt() -> bytes:
        response = _get(url)
        content = response.content
        response.raise_for_status()
        return content

    return _persist(attempt, url)


def download(url: str, path: Path, md5: str) -> None:
    """Bring `url` to `path`, which appears only once it is verified."""
    part = path.with_name(f".{md5}.part")  # so that only the same content is ever resumed
    for _ in range(2):  # the damage may be in what an earlier run left
        _persist(lambda: _extend(part, url, path.name), path.name, lambda: _size(part))
        if is_intact(part, md5):
            part.rename(path)
            return
        part.unlink()
    raise DownloadError(
        f"{path.name} arrived damaged twice (its checksum is wrong), and was discarded. {_AGAIN}."
    )


def is_intact(path: Path, md5: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
    return digest.hexdigest() == md5


def _size(part: Path) -> int:
    return part.stat().st_size if part.exists() else 0


def _get(url: str, start: int = 0) -> requests.Response:
    # Uncompressed, so that a range counts the file's own bytes.
    headers = {"User-Agent": f"woodlib/{woodlib.__version__}", "Accept-Encoding": "identity"}
    if start:
        headers["Range"] = f"bytes={start}-"
    return requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT)


def _extend(part: Path, url: str, name: str) -> None:
    start = _size(part)
    response = _get(url, start)
    if start and response.status_code == 403:  # it may be only the range that is refused
        response.close()
        response = _get(url)
    with response:
        if start and response.status_code == 416:  # nothing is left: the checksum will tell
            return
        response.raise_for_status()
        resumed = response.status_code == 206
        label = f"{name}, from byte {start:,}" if resumed else name
        with (
            part.open("ab" if resumed else "wb") as file,
            progress(response.raw.length_remaining or 0, label) as bar,
        ):
            bar.unit, bar.unit_scale = "B", True
            while chunk := response.raw.read1(2**20):  # `read` would lose a block that is cut
                bar.update(file.write(chunk))


def _persist(attempt: Callable[[], T], name: str, reached: Callable[[], int] = lambda: 0) -> T:
    """Repeat `attempt` after each passing fault, for as long as it gets further."""
    pauses, furthest = iter(_PAUSES), reached()
    while True:
        try:
            return attempt()
        except (requests.RequestException, urllib3.exceptions.HTTPError) as fault:
            cause, remedy, wait = _diagnose(fault)
        if reached() > furthest:
            pauses, furthest = iter(_PAUSES), reached()
        pause = next(pauses, None)
        if pause is None or wait > _LONGEST_WAIT:
            raise DownloadError(f"{name} could not be downloaded: {cause}. {remedy}.")
        wait = math.ceil(max(wait, pause))
        print(f"{name}: {cause}. Trying again in {wait} s.", file=sys.stderr)
        sleep(wait)


def _diagnose(fault: Exception) -> tuple[str, str, float]:
    """The cause, the remedy, and the seconds to wait at least: infinite if waiting is no use."""
    response = getattr(fault, "response", None)
    if "CERTIFICATE_VERIFY_FAILED" in str(fault):  # other TLS errors may be a dropped connection
        remedy = "Check the clock. Behind a proxy, set REQUESTS_CA_BUNDLE to its certificate"
        return "the server's certificate is not trusted", remedy, math.inf
    if isinstance(fault, ValueError | requests.TooManyRedirects):
        return f"the address leads nowhere ({fault})", "Check the URL", math.inf
    if response is None:
        return "the connection failed", f"Check the network. {_AGAIN}", 0
    code, status = response.status_code, f"{response.status_code} {response.reason}"
    if code in (404, 410):
        return f"the server does not have it ({status})", "Check the URL", math.inf
    if code not in _BUSY:
        return f"the server refused ({status})", "Try later, or from another network", math.inf
    wait: float = _RATE_WINDOW if code == 429 else 0
    with suppress(KeyError, urllib3.exceptions.InvalidHeader):
        wait = urllib3.Retry().parse_retry_after(response.headers["Retry-After"])
    cause = "limits requests" if code == 429 else "is busy or down"
    when = f"in {math.ceil(wait / 60)} minutes or later" if wait > _LONGEST_WAIT else "later"
    return f"the server {cause} ({status})", f"{_AGAIN}, {when}", wait
