"""How the OpenAPI document describes a table. `tables` writes the bodies, without these classes, for speed."""

from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field, RootModel

from crosscut_engine.months import PATTERN
from crosscut_engine.specs import Spec

PARQUET = "application/vnd.apache.parquet"

Month = Annotated[str, Field(pattern=PATTERN, examples=["2026-11"])]
Row = TypeVar("Row", bound=BaseModel)


class AnyColumns(RootModel[dict[str, str | float | bool | None]]):
    pass


class Meta(BaseModel):
    """The versions and units behind the rows. It also has each setting that the route used."""

    model_config = ConfigDict(extra="allow")

    version: int = Field(examples=[3])
    panel: str = Field(examples=["us"])
    panel_version: int = Field(examples=[3])
    rows: int = Field(description="In the whole table.", examples=[1])
    model: str | None = None
    spec: Spec | None = None
    units: str | None = None
    look_ahead: bool = Field(False, description="True on full-sample betas.")
    behind: dict[str, int] = Field({}, description="The newest version of any data that has changed since the fit.")
    warnings: list[str] = Field([], description="Read these before using the rows.")


class Table(BaseModel, Generic[Row]):
    data: list[Row]
    meta: Meta
    next: str | None = Field(description="The URL of the next page, on the same version.", examples=[None])


def table_of(row: type[BaseModel]) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`."""
    described = "A page of JSON, or the whole table as CSV or Parquet."
    model = Table[row]  # type: ignore[valid-type]
    return {200: {"model": model, "description": described, "content": {"text/csv": {}, PARQUET: {}}}}


def examples(*documents: dict[str, Any]) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": list(documents)})
