"""A posted cross-section: JSON rows, or a file."""

import csv
from pathlib import Path
from typing import Any

from fastapi import UploadFile
from pydantic import Field

from crosscut.ingest.months import MonthData
from crosscut.ingest.panel import Delivery
from crosscut.ingest.schemas import FileFields, UploadFields
from crosscut.ingest.scoring import read_cross_section
from crosscut.limits import Limits
from crosscut.models.plan import Plan
from crosscut.problems import ProblemError
from crosscut.scratch import scratch_folder
from crosscut.web.bodies import JsonOrForm, small_upload
from crosscut.web.queries import MonthText
from crosscut_engine.months import format_month, parse_month
from crosscut_engine.specs import Strict


class Scoring(Strict):
    month: MonthText = Field(None, description="For rows that have no date. By default, the model's newest month.")
    ignore: str | None = Field(None, description="Comma-separated columns that the panel does not have.")


class ScoreRows(Scoring):
    rows: list[dict[str, str | int | float | bool | None]] = Field(
        min_length=1, description="With the panel's columns.", examples=[[{"asset": "10001", "momentum": 0.12}]]
    )

    model_config = Strict.model_config | {"allow_inf_nan": True}


class ScoreFile(Scoring, FileFields):
    file: UploadFile
    returns: UploadFile | None = Field(None, description="For a panel that takes market data from a second file.")


BODY = JsonOrForm(ScoreRows, ScoreFile, "rows")


def read_posted(body: ScoreRows | ScoreFile, plan: Plan, limits: Limits) -> MonthData:
    spec = plan.spec
    needed = ["market_cap"] * spec.needs_market_caps + ["nyse"] * (spec.needs_market_caps and spec.kind == "premia")
    undated = parse_month(body.month) if body.month else max(plan.panel.months)
    with scratch_folder() as folder:
        if isinstance(body, ScoreRows):
            file, returns = small_upload(Path(folder, "file"), limits), None
            _write_rows(body.rows, file.path, limits)
        else:
            file = small_upload(Path(folder, "file"), limits, body.file)
            returns = small_upload(Path(folder, "returns"), limits, body.returns) if body.returns else None
        fields = UploadFields(**body.model_dump(include={"ignore", *FileFields.model_fields}))
        delivery = Delivery(file, fields, returns)
        month = read_cross_section(delivery, plan.panel.shape, plan.characteristics, needed, undated)
    if body.month and month.month != undated:
        raise ProblemError(
            422, f"`month` is {body.month}, and the rows are {format_month(month.month)}'s. Leave it out."
        )
    return month


def _write_rows(rows: list[dict[str, Any]], path: Path, limits: Limits) -> None:
    """As CSV, so that rows and files are read by the same rules."""
    columns: dict[str, None] = {}
    for row in rows:
        columns |= dict.fromkeys(row)
        limits.check("max_columns", len(columns), "Remove some")
    # Rows may leave keys out, so a small body can stand for a large table.
    limits.check("max_score_bytes", len(rows) * len(columns), "Send one month")
    with path.open("w", encoding="utf-8", newline="") as text:
        writer = csv.writer(text)
        writer.writerow(columns)
        writer.writerows(map(row.get, columns) for row in rows)
