"""Requests, sent again whenever that is safe."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception

from crosscut.client.address import Address
from crosscut.client.errors import CrosscutError, RequestError, UnreachableError
from crosscut.client.warning import pass_on, pass_on_header

# What the service, or a proxy in front of it, answers while it restarts.
PASSING = (502, 503, 504)
# A service that has never answered is more likely stopped than restarting.
FIRST_PATIENCE, FIRST_PAUSE, LONGEST_PAUSE = 3, 0.1, 5
TIMEOUT = httpx.Timeout(600, connect=10)
OPENING = b'{"data":['

# The parts of a path under /v1.
Route = list[str]


def _joined(parts: Route) -> str:
    """A name stays one part of the path, whatever it holds."""
    for part in parts:
        if not part.strip(".") or "/" in part:
            raise CrosscutError(f"{part!r} is not a name. Use letters, digits, dots, dashes and underscores.")
    return "/".join(quote(part, safe="") for part in parts)


def fields_of(given: Mapping[str, Any]) -> dict[str, Any]:
    """`from_` and `return_` stand for Python's keywords, and None for a field that is not given."""
    return {name.removesuffix("_"): value for name, value in given.items() if value is not None}


class Transport:
    def __init__(self, address: Address, patience: float) -> None:
        self.patience, self._answered = patience, False
        # On loopback, compression costs more than it saves, and a proxy has no business with the key.
        headers = {"Authorization": f"Bearer {address.key}", "Accept-Encoding": "identity" if address.local else "gzip"}
        self.http = httpx.Client(base_url=address.url, headers=headers, timeout=TIMEOUT, trust_env=not address.local)

    def send(
        self, method: str, path: Route, *, safe: bool = False, stream: bool = False, **parts: Any
    ) -> httpx.Response:
        """A GET, or a request that is `safe` to repeat, is retried after any interruption. Others only if unsent."""

        def worth_retrying(error: BaseException) -> bool:
            unsent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            passing = isinstance(error, httpx.HTTPStatusError) and error.response.status_code in PASSING
            return unsent or ((safe or method == "GET") and (passing or isinstance(error, httpx.TransportError)))

        def attempt() -> httpx.Response:
            try:
                response = self.http.send(self.http.build_request(method, _joined(path), **parts), stream=stream)
            except (httpx.ReadError, httpx.WriteError, httpx.RemoteProtocolError):
                # It took the connection, so it is there, and may be restarting.
                self._answered = True
                raise
            self._answered = True
            if response.status_code == httpx.codes.NOT_MODIFIED:
                return response
            if not response.is_success:
                response.read()
            return response.raise_for_status()

        try:
            retry = retry_if_exception(worth_retrying)
            return Retrying(retry=retry, wait=_pause, stop=self._out_of_patience, reraise=True)(attempt)
        except httpx.HTTPStatusError as error:
            raise RequestError(_problem(error.response)) from None
        except httpx.RequestError as error:
            raise self._unreachable(error) from None

    def json(self, method: str, path: Route, **parts: Any) -> Any:
        return self.send(method, path, **parts).json()

    def pieces(self, method: str, path: Route, **parts: Any) -> Iterator[bytes]:
        """A body as it arrives. Once part of it is out, the request cannot be retried."""
        response = self.send(method, path, stream=True, **parts)
        try:
            pass_on_header(response)
            yield from response.iter_bytes()
        except httpx.RequestError as error:
            raise self._unreachable(error) from None
        finally:
            response.close()

    def rows(self, path: Route, **query: Any) -> Iterator[dict[str, Any]]:
        """Every page of a list. Only the query of `next` is used: behind a proxy, its host may not be the right one."""
        parameters: Any = fields_of(query)
        while parameters is not None:
            page = self.json("GET", path, params=parameters)
            yield from page["data"]
            parameters = page["next"] and httpx.URL(page["next"]).params

    def joined_pages(self, method: str, path: Route, params: Any, **parts: Any) -> Iterator[bytes]:
        """A table's pages as one JSON document. Parsing the rows would take several times as long as fetching them."""
        separator = OPENING
        while params is not None:
            body = self.send(method, path, params=params, **parts).content
            # A quote within text is escaped, and no object inside `meta` is called that, so only this ends the rows.
            end = body.rindex(b'],"meta":{')
            rest = json.loads(b"{" + body[end + 2 :])
            yield from (separator, body[len(OPENING) : end])
            separator, params = b",", rest["next"] and httpx.URL(rest["next"]).params
        pass_on(rest["meta"].get("warnings", ()))
        yield f'],"meta":{json.dumps(rest["meta"])}}}\n'.encode()

    def _out_of_patience(self, state: RetryCallState) -> bool:
        """A long first attempt, such as an upload, does not use the patience up."""
        patience = self.patience if self._answered else min(self.patience, FIRST_PATIENCE)
        return state.idle_for >= patience or (state.attempt_number > 2 and (state.seconds_since_start or 0) >= patience)

    def _unreachable(self, error: httpx.RequestError) -> UnreachableError:
        return UnreachableError(
            f"No whole answer came from {self.http.base_url} ({str(error) or type(error).__name__}). "
            "Start the service with `crosscut serve`, or set CROSSCUT_URL."
        )


def _pause(state: RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    asked = error.response.headers.get("retry-after", "") if isinstance(error, httpx.HTTPStatusError) else ""
    return min(int(asked) if asked.isdecimal() else FIRST_PAUSE * 2**state.attempt_number, LONGEST_PAUSE)


def _problem(response: httpx.Response) -> dict[str, Any]:
    with suppress(ValueError):
        if response.headers.get("content-type") == "application/problem+json":
            return response.json()
    detail = f"{response.url.host} answered {response.status_code} {response.reason_phrase}, and not as Crosscut does."
    return {"status": response.status_code, "detail": f"{detail} Check the URL, and any proxy."}
