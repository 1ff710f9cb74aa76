import codecs
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, field_validator

from crosscut.ingest.where import parse_where
from crosscut.names import NAME_PATTERN
from crosscut_engine.names import quote
from crosscut_engine.specs import Strict

Timing = Literal["next", "same", "lagged"]
Unit = Literal["decimal", "percent", "none"]
# Python's codecs that are not character sets.
NOT_ENCODINGS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined")


def _check_encoding(name: str) -> str:
    try:
        if codecs.lookup(name).name not in NOT_ENCODINGS and "a".encode(name):
            return name
    except (LookupError, ValueError):
        pass
    raise ValueError(f"{quote(name)} is not an encoding. Give one such as cp1252, gbk or utf-16")


class FileFields(Strict):
    """How any file is opened."""

    encoding: Annotated[str, AfterValidator(_check_encoding)] | None = Field(
        None, description="Of a text or SAS file, such as cp1252 or gbk. By default, UTF-8.", examples=["cp1252"]
    )
    sheet: str | None = Field(None, description="Of a workbook that has several sheets of data.")


class UploadFields(FileFields):
    """Columns are named in any case."""

    date: str | None = Field(None, description="One column, or two as in `year,month`.")
    asset: str | None = None
    return_: str | None = Field(None, alias="return")
    market_cap: str | None = None
    half_spread: str | None = None
    nyse: str | None = None
    labels: str | None = Field(None, description="Comma-separated.")
    characteristics: str | None = Field(None, description="Comma-separated. By default, every other numeric column.")
    ignore: str | None = Field(None, description="Comma-separated.")
    where: str | None = Field(None, max_length=1000, description="The rows to keep, such as `shrcd in (10, 11)`.")
    timing: Timing | None = Field(None, description="Required unless the return column's name states it.")
    unit: Unit | None = Field(None, description="Of the returns. `none` declares a target that is not a return.")
    risk_free: str | None = Field(None, pattern=NAME_PATTERN, description="Uploaded factors, whose RF is subtracted.")

    @field_validator("where")
    @classmethod
    def _check_where(cls, where: str | None) -> str | None:
        parse_where(where)
        return where


class Appending(Strict):
    restate: bool = Field(False, description="Replace what is stored for the file's months.")
    allow_gap: bool = Field(False, description="Accept a file that skips a month.")


class Shape(BaseModel):
    """How a panel's files are read. Its first upload settles this, and appends and `score` follow it."""

    fields: UploadFields  # with the timing and the return column resolved
    singles: dict[str, str]  # from a role to the column that had it
    characteristics: list[str]
    labels: list[str]
    ignored: list[str] = []
    two_files: bool = False
    # Whether a stamp late on a month's last day, in UTC, is the next month's first midnight.
    local_midnights: bool = False


class MonthCoverage(BaseModel):
    month: str
    rows: int
    returns: int
    market_caps: int
    values: float | None = Field(description="The share of its characteristics' cells that have a value.")


class CharacteristicCoverage(BaseModel):
    characteristic: str
    values: float = Field(description="The share of rows that have a value.")
    first_month: str | None
    last_month: str | None


class FileReport(BaseModel):
    layout: str | None = Field(description="The source that the header was recognised as.")
    columns: dict[str, str] = Field(description="Each column's role.")
    rows_read: int
    duplicate_rows: int = Field(description="Rows that repeated another exactly, and were dropped.")
    coded_returns: int = Field(description="Returns that were a code for a missing one, such as CRSP's.")


class Report(FileReport):
    """How an upload was read. The counts are of its own rows, not of those that were stored before."""

    returns_file: FileReport | None
    timing: Timing
    unit: Unit
    where: str | None
    risk_free: dict[str, int] | None = Field(description="The name and version of the factors whose RF was subtracted.")
    excluded_rows: int = Field(description="Rows that failed `where`. Their returns still close the month before.")
    delisting_rows: int = Field(description="Rows that gave the month before its return, and are not held.")
    open_months: list[str] = Field(description="Months whose returns are not in yet.")
    missing_returns: int = Field(description="Rows in the other months that have no next return.")
    missing_market_caps: int = Field(description="Rows whose market cap is missing or not positive.")
    missing_values: dict[str, int] = Field(description="By characteristic.")
    closed_months: list[str] = Field(description="Stored months that were open, and now have returns.")
    restated_months: list[str] = Field(description="Stored months whose rows or returns were replaced.")
    warnings: list[str]
    coverage_by_month: list[MonthCoverage]
    coverage_by_characteristic: list[CharacteristicCoverage]
