"""The part of the client that reads a model's results."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from crosscut.client.errors import CrosscutError
from crosscut.client.files import Source, form
from crosscut.client.jobs import JobsClient
from crosscut.client.tables import Frame, Table
from crosscut.client.transport import Route, fields_of
from crosscut.client.warning import pass_on

KEPT_FRAMES, KEPT_BYTES = 16, 4 * 2**20


class Kept(NamedTuple):
    tag: str
    frame: Frame
    warnings: list[str]


class ResultsClient(JobsClient):
    """Each method takes its route's query parameters, such as `month`, `from_`, `to` and `version`.

    A result's `meta.warnings` are raised as Python warnings.
    """

    # It is replaced and never changed, so threads can share a client.
    _kept: Mapping[str, Kept] = {}

    def table(self, model: str, route: str, /, **query: Any) -> Table:
        """Any result, such as `premia/summary`, with its `meta`."""
        return self.fetch("GET", ["models", model, *route.split("/")], query)

    def read(self, model: str, route: str, /, **query: Any) -> Frame:
        """The service is always asked, but a small frame that has not changed is not sent or built again."""
        place = repr((model, route, query, self.frames))
        kept = self._kept.get(place)
        path, headers = ["models", model, *route.split("/")], {"If-None-Match": kept.tag} if kept else {}
        reply = self.transport.send("GET", path, params=_whole(query), headers=headers)
        if reply.is_success or not kept:
            table = Table(reply.content)
            kept = Kept(reply.headers.get("etag", ""), table.frame(self.frames), table.warnings)
        pass_on(kept.warnings)
        if len(reply.content) > KEPT_BYTES or not kept.tag:
            return kept.frame
        self._kept = dict(list(self._kept.items())[1 - KEPT_FRAMES :]) | {place: kept}
        return kept.frame.clone() if self.frames == "polars" else kept.frame.copy()

    def premia(self, model: str, /, **query: Any) -> Frame:
        return self.read(model, "premia", **query)

    def summary(self, model: str, /, **query: Any) -> Frame:
        return self.read(model, "premia/summary", **query)

    def sensitivities(self, model: str, /, **query: Any) -> Frame:
        return self.read(model, "sensitivities", **query)

    def forecasts(self, model: str, /, **query: Any) -> Frame:
        return self.read(model, "forecasts", **query)

    def weights(self, model: str, /, **query: Any) -> Frame:
        return self.read(model, "weights", **query)

    def returns(self, model: str, /, **query: Any) -> Frame:
        return self.read(model, "returns", **query)

    def performance(self, model: str, /, **query: Any) -> Frame:
        return self.read(model, "performance", **query)

    def coverage(self, panel: str, /, **query: Any) -> Frame:
        return self.fetch("GET", ["panels", panel, "coverage"], query).frame(self.frames)

    def analyse(self, model: str, kind: str, /, *, version: int | None = None, **fields: Any) -> dict[str, Frame]:
        """Run an analysis, and give its tables by name."""
        body = {"kind": kind} | {name.removesuffix("_"): value for name, value in fields.items()}
        job = self.submit(["models", model, "analyses"], None, json=body, params=fields_of({"version": version}))
        route = f"analyses/{self.wait(job)['id']}"
        first = self.table(model, route)
        others = {name: self.read(model, route, table=name) for name in first.meta["tables"][1:]}
        return {first.meta["table"]: first.frame(self.frames), **others}

    def score(
        self, model: str, rows: Source, /, *, returns: Source = None, version: int | None = None, **fields: Any
    ) -> Frame:
        """Weights, or forecasts and sensitivities, for one whole month of raw rows. Nothing is stored."""
        with form({"file": rows, "returns": returns}, fields, self.progress) as parts:
            table = self.fetch("POST", ["models", model, "score"], {"version": version}, **parts)
        return table.frame(self.frames)

    def trades(self, model: str, holdings: Source, /, *, version: int | None = None, **fields: Any) -> Frame:
        """`holdings` is a path or a frame with the columns `asset` and `weight`, or a dictionary or pandas series."""
        path, query = ["models", model, "trades"], {"version": version}
        if hasattr(holdings, "items") and not hasattr(holdings, "columns"):
            listed = [{"asset": str(asset), "weight": float(held)} for asset, held in holdings.items()]
            return self.fetch("POST", path, query, json=fields | {"holdings": listed}).frame(self.frames)
        with form({"file": holdings}, fields, self.progress) as parts:
            return self.fetch("POST", path, query, **parts).frame(self.frames)

    def fetch(self, method: str, path: Route, query: Mapping[str, Any], **parts: Any) -> Table:
        table = Table(self.transport.send(method, path, safe=True, params=_whole(query), **parts).content)
        pass_on(table.warnings)
        return table


def _whole(query: Mapping[str, Any]) -> dict[str, Any]:
    for name in query.keys() & {"limit", "offset", "format"}:
        raise CrosscutError(f"A frame holds the whole table, so it takes no `{name}`. Choose months, or slice it.")
    return fields_of(query) | {"format": "parquet"}
