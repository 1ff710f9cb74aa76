"""A body that is read at once, as JSON or as a form with files. FastAPI lets a route declare one, and not both."""

import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass
from mmap import ACCESS_READ, mmap
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from fastapi import Request, UploadFile
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ValidationError
from starlette.datastructures import FormData

from crosscut.ingest.forms.containers import Upload
from crosscut.limits import Limits
from crosscut.web.dependencies import FORM_LIMITS, MULTIPART, is_multipart
from crosscut.web.json_rows import Text, body_error, parse_rows


@dataclass(frozen=True)
class JsonOrForm:
    json: type[BaseModel]
    form: type[BaseModel]
    listed: str  # the field that a bare JSON list stands for

    async def __call__(self, request: Request) -> AsyncIterator[BaseModel]:
        if is_multipart(request.headers):
            async with request.form(**FORM_LIMITS) as form:
                yield self._from_form(form)
        else:
            async with _on_disk(request) as text:
                yield await run_in_threadpool(parse_rows, text, self.json, self.listed)

    def _from_form(self, form: FormData) -> BaseModel:
        try:
            return self.form.model_validate(dict(form))
        except ValidationError as error:
            raise body_error(error) from None

    @property
    def openapi(self) -> dict[str, Any]:
        """`openapi.complete` moves the definitions to where the references point."""
        bodies = {"application/json": self.json, MULTIPART: self.form}
        schemas = {
            kind: body.model_json_schema(ref_template="#/components/schemas/{model}") for kind, body in bodies.items()
        }
        return {
            "requestBody": {"required": True, "content": {kind: {"schema": schema} for kind, schema in schemas.items()}}
        }


@asynccontextmanager
async def _on_disk(request: Request) -> AsyncIterator[Text]:
    """The body's bytes, which take memory only as they are read."""
    with TemporaryFile() as file:
        async for piece in request.stream():
            await run_in_threadpool(file.write, piece)
        file.flush()
        # An empty file cannot be mapped.
        with mmap(file.fileno(), 0, access=ACCESS_READ) if file.tell() else nullcontext(b"") as text:
            yield text


def small_upload(path: Path, limits: Limits, posted: UploadFile | None = None) -> Upload:
    """It is read in the API's own process, so a small file must not unpack into a large one."""
    if posted:
        with path.open("wb") as copy:
            shutil.copyfileobj(posted.file, copy)
    most = limits.max_score_bytes
    narrower = {"max_unpacked_bytes": most, "max_workbook_bytes": most, "max_cells": most // 8}
    return Upload(path, limits.model_copy(update=narrower))
