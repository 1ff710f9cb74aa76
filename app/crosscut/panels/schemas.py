from typing import Literal, Self

from fastapi import UploadFile
from pydantic import BaseModel, Field, model_validator

from crosscut.factors.schemas import FactorChoice, FactorSource
from crosscut.ingest.schemas import Appending, Report, UploadFields
from crosscut.names import NAME_PATTERN
from crosscut.web.replies import Month, examples
from crosscut_engine.specs import MAX_MONTHS


class UploadForm(UploadFields):
    file: UploadFile = Field(description="CSV, TSV, Parquet, Stata, SAS or Excel. It may be gzipped or zipped.")
    returns: UploadFile | None = Field(None, description="A second file, of returns, to join on asset and month.")
    dry_run: bool = Field(False, description="Store nothing. The job's result has the report.")

    @property
    def upload_fields(self) -> UploadFields:
        return UploadFields.model_validate(self.model_dump(include=set(UploadFields.model_fields), by_alias=True))


class AppendForm(UploadForm, Appending):
    """The panel's fields hold. Any given here say what this file calls a column, or what unit it has."""


class IngestWork(Appending):
    fields: UploadFields
    files: list[str]
    dry_run: bool
    append_to: str | None


class BetasRequest(FactorChoice):
    name: str = Field(pattern=NAME_PATTERN, description="Of the new panel.")
    method: Literal["linear", "neural"] = "linear"
    window_months: int | None = Field(
        60, ge=3, le=MAX_MONTHS, description="Null uses the full sample, and looks ahead."
    )
    min_months: int = Field(24, ge=3, description="An asset with fewer returns in its window has no betas.")
    seed: int = Field(0, ge=0, lt=2**63)

    model_config = examples({"name": "us-betas", "factors": ["french"]})

    @model_validator(mode="after")
    def _check_window(self) -> Self:
        if self.window_months and self.min_months > self.window_months:
            raise ValueError(f"`min_months` is {self.min_months}, which is more than `window_months`. Lower it")
        return self


class Betas(BaseModel):
    """Where a panel of betas came from."""

    panel: str
    panel_version: int
    factors: FactorSource
    method: Literal["linear", "neural"]
    window_months: int | None
    min_months: int
    seed: int
    look_ahead: bool = Field(description="True for full-sample betas, which nobody could have traded on.")


class PanelReply(BaseModel):
    name: str
    version: int
    rows: int
    assets: int
    first_month: str
    last_month: str
    open_months: list[str] = Field(description="Those whose returns are not in yet.")
    characteristics: list[str]
    labels: list[str]
    report: Report | None = Field(description="Of the upload or append that made this version.")
    betas: Betas | None = Field(description="For a panel of betas.")


class CoverageRow(BaseModel):
    month: Month
    characteristic: str = Field(examples=["momentum"])
    assets: int = Field(examples=[4500])
    present: int = Field(examples=[4310])
