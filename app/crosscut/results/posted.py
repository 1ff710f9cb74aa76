"""A posted cross-section: JSON rows, or a file."""

import csv
import shutil
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from fastapi import Request, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from pydantic import Field, ValidationError

from crosscut.ingest.forms.containers import Upload
from crosscut.ingest.months import MonthData
from crosscut.ingest.panel import Delivery
from crosscut.ingest.schemas import UploadFields
from crosscut.ingest.scoring import read_cross_section
from crosscut.limits import Limits
from crosscut.models.plan import Plan
from crosscut.problems import ProblemError
from crosscut.scratch import scratch_folder
from crosscut.web.dependencies import MULTIPART
from crosscut.web.queries import MonthText
from crosscut_engine.months import format_month, parse_month
from crosscut_engine.specs import Strict


class Scoring(Strict):
    month: MonthText = Field(None, description="For rows that have no date. By default, the model's newest month.")
    ignore: str | None = Field(None, description="Comma-separated columns that the panel does not have.")


class ScoreRows(Scoring):
    rows: list[dict[str, str | int | float | bool | None]] = Field(
        min_length=1, description="With the panel's columns."
    )

    model_config = Strict.model_config | {"allow_inf_nan": True}


class ScoreFile(Scoring):
    file: UploadFile
    returns: UploadFile | None = Field(None, description="For a panel that takes market data from a second file.")


async def posted_body(request: Request) -> AsyncIterator[ScoreRows | ScoreFile]:
    """FastAPI lets a route declare JSON or a form, and not both."""
    async with request.form() as form:
        try:
            if form:
                body: ScoreRows | ScoreFile = ScoreFile.model_validate(dict(form))
            else:
                text = await request.body()
                listed = text.lstrip().startswith(b"[")
                body = await run_in_threadpool(ScoreRows.model_validate_json, b'{"rows":%b}' % text if listed else text)
        except ValidationError as error:
            raise RequestValidationError(
                [cause | {"loc": ("body", *cause["loc"])} for cause in error.errors()]
            ) from None
        yield body


_CONTENT: dict[str, type[Scoring]] = {"application/json": ScoreRows, MULTIPART: ScoreFile}
SCHEMA = {"required": True, "content": {kind: {"schema": body.model_json_schema()} for kind, body in _CONTENT.items()}}


def read_posted(body: ScoreRows | ScoreFile, plan: Plan, limits: Limits) -> MonthData:
    # This runs in the API's own process, so a small file must not unpack into a large one.
    most = limits.max_score_bytes
    limits = limits.model_copy(update={"max_unpacked_bytes": most, "max_workbook_bytes": most, "max_cells": most // 8})
    spec = plan.spec
    needed = ["market_cap"] * spec.needs_market_caps + ["nyse"] * (spec.needs_market_caps and spec.kind == "premia")
    undated = parse_month(body.month) if body.month else max(plan.panel.months)
    with scratch_folder() as folder:
        file, returns = (Upload(Path(folder, name), limits) for name in ("file", "returns"))
        if isinstance(body, ScoreRows):
            _write_rows(body.rows, file.path, limits)
        else:
            for posted, upload in ((body.file, file), (body.returns, returns)):
                if posted:
                    with upload.path.open("wb") as copy:
                        shutil.copyfileobj(posted.file, copy)
        delivery = Delivery(file, UploadFields(ignore=body.ignore), returns if returns.path.exists() else None)
        month = read_cross_section(delivery, plan.panel.shape, plan.characteristics, needed, undated)
    if body.month and month.month != undated:
        raise ProblemError(
            422, f"`month` is {body.month}, and the rows are {format_month(month.month)}'s. Leave it out."
        )
    return month


def _write_rows(rows: list[dict[str, Any]], path: Path, limits: Limits) -> None:
    """As CSV, so that rows and files are read by the same rules."""
    columns = list({column: None for row in rows for column in row})
    limits.check("max_columns", len(columns), "Remove some")
    # Rows may leave keys out, so a small body can stand for a large table.
    limits.check("max_score_bytes", len(rows) * len(columns), "Send one month")
    with path.open("w", encoding="utf-8", newline="") as text:
        writer = csv.writer(text)
        writer.writerow(columns)
        writer.writerows(map(row.get, columns) for row in rows)
