from typing import Literal

from pydantic import BaseModel, Field

from crosscut_engine.specs import Strict

Timing = Literal["next", "same", "lagged"]
Unit = Literal["decimal", "percent", "none"]


class UploadFields(Strict):
    """Each field but the last two names columns, in any case."""

    date: str | None = None
    asset: str | None = None
    return_: str | None = Field(None, alias="return")
    market_cap: str | None = None
    half_spread: str | None = None
    nyse: str | None = None
    labels: str | None = Field(None, description="Comma-separated.")
    characteristics: str | None = Field(None, description="Comma-separated. By default, every other numeric column.")
    ignore: str | None = Field(None, description="Comma-separated.")
    timing: Timing | None = Field(None, description="Required unless the return column's name states it.")
    unit: Unit | None = Field(None, description="Of the returns. `none` declares a target that is not a return.")


class Report(BaseModel):
    """How a file was read."""

    columns: dict[str, str] = Field(description="Each column's role.")
    timing: Timing
    unit: Unit
    duplicate_rows: int = Field(description="Rows that repeated another exactly, and were dropped.")
    open_months: list[str] = Field(description="Months with no returns at all.")
    missing_returns: int = Field(description="Rows in the other months that have no next return.")
    missing_market_caps: int = Field(description="Rows whose market cap is missing or not positive.")
    missing_values: dict[str, int] = Field(description="By characteristic.")
