"""A body that is read at once, as JSON or as a form with files. FastAPI lets a route declare one, and not both."""

import shutil
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastapi import Request, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError

from crosscut.ingest.forms.containers import Upload
from crosscut.limits import Limits
from crosscut.web.dependencies import MULTIPART


@dataclass(frozen=True)
class JsonOrForm:
    json: type[BaseModel]
    form: type[BaseModel]
    listed: str  # the field that a bare JSON list stands for

    async def __call__(self, request: Request) -> AsyncIterator[BaseModel]:
        async with request.form() as form:
            try:
                if form:
                    body = self.form.model_validate(dict(form))
                else:
                    text = await request.body()
                    text = b'{"%b":%b}' % (self.listed.encode(), text) if text.lstrip().startswith(b"[") else text
                    body = await run_in_threadpool(self.json.model_validate_json, text)
            except ValidationError as error:
                causes = [cause | {"loc": ("body", *cause["loc"])} for cause in error.errors()]
                raise RequestValidationError(causes) from None
            yield body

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


def small_upload(path: Path, limits: Limits, posted: UploadFile | None = None) -> Upload:
    """It is read in the API's own process, so a small file must not unpack into a large one."""
    if posted:
        with path.open("wb") as copy:
            shutil.copyfileobj(posted.file, copy)
    most = limits.max_score_bytes
    narrower = {"max_unpacked_bytes": most, "max_workbook_bytes": most, "max_cells": most // 8}
    return Upload(path, limits.model_copy(update=narrower))
