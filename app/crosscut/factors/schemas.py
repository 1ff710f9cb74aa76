from typing import Annotated, Literal

from fastapi import UploadFile
from pydantic import BaseModel, Field

from crosscut.ingest.names import is_one_of
from crosscut.ingest.schemas import Appending, FileFields
from crosscut.names import NAME_PATTERN
from crosscut_engine.specs import Strict

FactorNames = Annotated[list[Annotated[str, Field(pattern=NAME_PATTERN)]], Field(max_length=10)]
# They match in any case, and with any spaces, hyphens or underscores: `R_F` and `Risk Free Rate` are among them.
RISK_FREE_NAMES = ("rf", "rfr", "rfree", "rfrate", "riskfree", "riskfreerate", "riskfreereturn", "tbill", "t30ret")


def is_risk_free(column: str) -> bool:
    return is_one_of(column, RISK_FREE_NAMES)


class FactorFields(FileFields):
    date: str | None = Field(None, description="The months that the returns were earned in: a column, or `year,month`.")
    ignore: str | None = Field(None, description="Comma-separated columns that are not factors.")
    unit: Literal["decimal", "percent"] | None = Field(None, description="French's and the q-factors need none.")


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
