"""Calls to a server: which failures are worth another attempt, and what is said of the last."""

from __future__ import annotations

import concurrent.futures
import errno
import itertools
import random
import socket
import ssl
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from nock._remote.urls import Secrets

_T = TypeVar("_T")
_U = TypeVar("_U")

MOST_IN_FLIGHT = 64
MOST_ATTEMPTS = 6
FIRST_PAUSE = 0.1  # seconds; each is twice the last, less a random part
_PATIENCE = 20  # seconds, after which no third attempt starts: a client may have made its own

_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
_ERRNO_OF_STATUS = {401: errno.EACCES, 403: errno.EACCES, 404: errno.ENOENT, 410: errno.ENOENT}
# Those of Python, botocore, aiohttp and Azure's client, by name because any of them may be missing.
_TRANSIENT_CLASSES = frozenset(
    {
        *("ConnectionError", "TimeoutError", "IncompleteRead", "BadStatusLine", "SSLEOFError"),
        *("HTTPClientError", "IncompleteReadError", "ClientConnectionError", "ClientPayloadError"),
        *("ServiceRequestError", "ServiceResponseError"),
    }
)
_ERRNO_OF_CLASS = {
    "FileNotFoundError": errno.ENOENT,
    "PermissionError": errno.EACCES,
    "NoCredentialsError": errno.EACCES,
    "IsADirectoryError": errno.EISDIR,
    "TimeoutError": errno.ETIMEDOUT,
}
_jitter = random.SystemRandom()  # which leaves the program's own generator alone


class Changed(OSError):
    """The object is no longer the one that was opened."""


def attempt(
    action: str, secrets: Secrets, call: Callable[[], _T], is_wanted: Callable[[], bool] = lambda: True
) -> _T:
    """Whatever the client raises becomes an OSError that begins "cannot <action>", without credentials."""
    start = time.monotonic()
    for number in itertools.count(1):
        try:
            return call()
        except (ImportError, MemoryError):
            raise
        except Exception as error:
            is_late = number >= MOST_ATTEMPTS or (number > 1 and time.monotonic() - start > _PATIENCE)
            if is_late or not is_transient(error) or not is_wanted():
                failure = _failure(action, secrets, error, number)
                break
        time.sleep(FIRST_PAUSE * 2 ** (number - 1) * _jitter.uniform(0.5, 1))
    raise failure  # out here, it does not drag the client's own exception along


def is_transient(error: BaseException) -> bool:
    causes = list(_causes(error))
    for cause in causes:
        if isinstance(cause, socket.gaierror):
            return cause.errno == socket.EAI_AGAIN
        if isinstance(cause, ssl.SSLCertVerificationError):
            return False
    for cause in causes:
        if (status := status_of(cause)) is not None:
            return status in _TRANSIENT_STATUSES
        if not _TRANSIENT_CLASSES.isdisjoint(_class_names(cause)):
            return True
    return False


def status_of(error: BaseException) -> int | None:
    """The HTTP status with which a server refused."""
    response = getattr(error, "response", None)
    found = [getattr(error, name, None) for name in ("status", "status_code", "code")]
    if isinstance(response, dict):
        found.append(response.get("ResponseMetadata", {}).get("HTTPStatusCode"))
    return next((status for status in found if isinstance(status, int) and 300 <= status < 600), None)


def concurrently(function: Callable[[_T], _U], items: Sequence[_T], most: int = MOST_IN_FLIGHT) -> list[_U]:
    """For calls that wait on a server. After a failure no more start, and those under way are waited for."""
    if len(items) < 2:
        return list(map(function, items))
    pool = concurrent.futures.ThreadPoolExecutor(most, "nock-remote")
    try:
        return list(pool.map(function, items))
    except Exception:
        pool.shutdown(cancel_futures=True)
        raise
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _causes(error: object) -> Iterator[BaseException]:
    for _ in range(8):
        if not isinstance(error, BaseException):
            return
        yield error
        inner = getattr(error, "kwargs", None)  # botocore's
        error = (
            error.__cause__
            or getattr(error, "reason", None)
            or (inner.get("error") if isinstance(inner, dict) else None)
        )


def _class_names(error: BaseException) -> list[str]:
    return [cls.__name__ for cls in type(error).__mro__]


def _failure(action: str, secrets: Secrets, error: Exception, attempts: int) -> OSError:
    codes = [_ERRNO_OF_STATUS.get(status_of(error) or 0), *map(_ERRNO_OF_CLASS.get, _class_names(error))]
    code = next(filter(None, codes), errno.ECONNABORTED if is_transient(error) else errno.EIO)
    if isinstance(error, Changed):
        return OSError(errno.ESTALE, f"cannot {action}: it was changed after it was opened; read it again")
    what = secrets.hidden(f"{type(error).__name__}: {error}")
    after = f" in {attempts} attempts" if attempts > 1 else ""
    return OSError(code, f"cannot {action}{after} ({what})")
