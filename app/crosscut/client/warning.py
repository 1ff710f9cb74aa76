"""The service's warnings, as Python's."""

import inspect
import json
import warnings
from collections.abc import Iterable

import httpx


def pass_on(messages: Iterable[str]) -> None:
    """Each is blamed on the line that called the client, because Python shows a warning once for each line."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    for message in messages:
        warnings.warn(message, stacklevel=level)


def pass_on_header(response: httpx.Response) -> None:
    """For a body that is not parsed, or that has no `meta`."""
    pass_on(json.loads(response.headers.get("crosscut-warnings", "[]")))
