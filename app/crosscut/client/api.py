"""The part of the client that makes, describes and deletes panels, factors and models."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from crosscut.client.files import Source, form
from crosscut.client.jobs import Document
from crosscut.client.results import ResultsClient
from crosscut.client.tables import Frame, records
from crosscut.client.transport import Route, fields_of
from crosscut.client.warning import pass_on_header

Folder = Literal["panels", "factors", "models"]


class Client(ResultsClient):
    """A Crosscut service.

    A method that makes a job waits for it and returns it, unless `wait` is false. Give an `idempotency_key` to make
    running a whole script again safe. Other keywords are the route's fields.
    """

    def upload(self, panel: str, file: Source, /, *, returns: Source = None, **fields: Any) -> Document:
        """`file` and `returns` are paths, or pandas or Polars frames."""
        return self._send_files(["panels", panel], {"file": file, "returns": returns}, **fields)

    def append(self, panel: str, file: Source, /, *, returns: Source = None, **fields: Any) -> Document:
        return self._send_files(["panels", panel, "months"], {"file": file, "returns": returns}, **fields)

    def upload_factors(self, factors: str, file: Source, /, **fields: Any) -> Document:
        return self._send_files(["factors", factors], {"file": file}, **fields)

    def append_factors(self, factors: str, file: Source, /, **fields: Any) -> Document:
        return self._send_files(["factors", factors, "months"], {"file": file}, **fields)

    def fit(
        self,
        model: str,
        panel: str,
        /,
        spec: Mapping[str, Any] | None = None,
        *,
        wait: bool = True,
        idempotency_key: str | None = None,
        **fields: Any,
    ) -> Document:
        """Give the spec as a dictionary, or as keywords. Only its `kind` is required."""
        spec = {**(spec or {}), **fields}
        return self._run(["models"], wait, idempotency_key, json={"name": model, "panel": panel, "spec": spec})

    def refit(
        self, model: str, /, *, retrain: bool = False, wait: bool = True, idempotency_key: str | None = None
    ) -> Document:
        """With `retrain`, the windows that an earlier release's method fitted are fitted again too."""
        query = {"retrain": True} if retrain else {}
        return self._run(["models", model, "refits"], wait, idempotency_key, params=query)

    def estimate_betas(
        self, name: str, panel: str, /, *, wait: bool = True, idempotency_key: str | None = None, **fields: Any
    ) -> Document:
        """Make a panel called `name`, of `panel`'s betas on `factors`."""
        return self._run(["panels", panel, "betas"], wait, idempotency_key, json={"name": name, **fields})

    def refit_betas(self, panel: str, /, *, wait: bool = True, idempotency_key: str | None = None) -> Document:
        return self._run(["panels", panel, "refits"], wait, idempotency_key)

    def listing(self, folder: Folder, /) -> Frame:
        return records(list(self.transport.rows([folder])), self.frames)

    def versions(self, folder: Folder, name: str, /) -> Frame:
        return records(list(self.transport.rows([folder, name, "versions"])), self.frames)

    def describe(self, folder: Folder, name: str, /, *, version: int | None = None) -> Document:
        return self.transport.json("GET", [folder, name], params=fields_of({"version": version}))

    def delete(self, folder: Folder, name: str, /) -> None:
        self.transport.send("DELETE", [folder, name])

    def pin(self, model: str, version: int, /) -> None:
        self.transport.send("PUT", ["models", model, "pin"], safe=True, json={"version": version})

    def unpin(self, model: str, /) -> None:
        self.transport.send("DELETE", ["models", model, "pin"], safe=True)

    def export(self, model: str, file: str | Path, /, *, version: int | None = None) -> None:
        """Save a zip archive of `model.safetensors` and `model.json`."""
        reply = self.transport.send("GET", ["models", model, "export"], params=fields_of({"version": version}))
        pass_on_header(reply)
        Path(file).expanduser().write_bytes(reply.content)

    def _send_files(
        self,
        path: Route,
        files: Mapping[str, Source],
        /,
        wait: bool = True,
        idempotency_key: str | None = None,
        **fields: Any,
    ) -> Document:
        with form(files, fields, self.progress) as parts:
            job = self.submit(path, idempotency_key, **parts)
        return self.wait(job) if wait else job

    def _run(self, path: Route, wait: bool, idempotency_key: str | None, **parts: Any) -> Document:
        job = self.submit(path, idempotency_key, **parts)
        return self.wait(job) if wait else job
