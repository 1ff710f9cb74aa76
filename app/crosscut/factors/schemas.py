from typing import Annotated, Literal

from fastapi import UploadFile
from pydantic import BaseModel, Field

from crosscut.ingest.schemas import Appending
from crosscut.names import NAME_PATTERN
from crosscut_engine.specs import Strict

FactorNames = Annotated[list[Annotated[str, Field(pattern=NAME_PATTERN)]], Field(max_length=10)]


class FactorFields(Strict):
    date: str | None = Field(None, description="The column of the months that the returns were earned in.")
    unit: Literal["decimal", "percent"] | None = Field(None, description="French's files, as downloaded, need none.")


class FactorForm(FactorFields):
    file: UploadFile = Field(description="With a row a month, and a column for each factor.", exclude=True)


class FactorAppendForm(FactorForm, Appending):
    pass


class FactorWork(FactorFields, Appending):
    append_to: str | None


class FactorChoice(Strict):
    factors: FactorNames = Field(min_length=1, description="The names of uploaded factors.")
    columns: list[str] | None = Field(None, description="By default, all of theirs but RF.")


class FactorSource(BaseModel):
    """A choice of factors, pinned."""

    versions: dict[str, int]
    columns: list[str]


class FactorsReply(BaseModel):
    name: str
    version: int
    first_month: str
    last_month: str
    columns: list[str]
    unit: str = Field(description="That of the file. Factors are stored as decimals.")
