from typing import Any

from pydantic import BaseModel, Field, SkipValidation

from crosscut.catalogue.schemas import ListedVersion
from crosscut.names import NAME_PATTERN
from crosscut.web.replies import examples
from crosscut_engine.specs import PolicySpec, PremiaSpec, Spec, Strict


class ModelRequest(Strict):
    name: str = Field(pattern=NAME_PATTERN)
    panel: str = Field(pattern=NAME_PATTERN)
    spec: Spec

    model_config = examples(
        {"name": "premia", "panel": "us", "spec": {"kind": "premia"}},
        {"name": "policy", "panel": "us", "spec": {"kind": "policy", "max_short": 1, "costs": 0.001}},
    )


class RefitQuery(Strict):
    retrain: bool = Field(False, description="Also redo the windows that an earlier release's method fitted.")


class WindowReply(BaseModel):
    first_month: str
    last_month: str
    known_at: str = Field(description="The month of its last return, and the first month that it serves.")
    skipped_months: int = Field(description="Months in it that are open or absent.")
    method_version: int = Field(2, description="Of the method that fitted it. Release 0.1.0 has 2.")
    device: str
    libraries: dict[str, str]
    fit: dict[str, Any] = Field(description="The sample's size, what passed the screen, and what validation chose.")


class Record(BaseModel):
    panel_version: int
    spec: SkipValidation[PremiaSpec | PolicySpec] = Field(description="With every default resolved.")
    trained_windows: int
    reused_windows: int = Field(description="Those that were stored already when the version was submitted.")
    device: str | None = Field(description="That trained its windows. Several are separated by commas.")
    libraries: dict[str, str] = Field(description="The versions that trained and scored it, likewise.")


class ListedModelVersion(Record, ListedVersion):
    served: bool
    pinned: bool


class Pin(Strict):
    version: int = Field(ge=1, lt=2**31, examples=[3])


class ModelReply(Record):
    name: str
    version: int
    panel: str
    pinned: int | None = Field(description="The version that is served whatever is fitted later.")
    look_ahead: bool = Field(description="True on full-sample betas.")
    characteristics: list[str]
    groupings: list[str] = Field(description="What `by` can name.")
    windows: list[WindowReply]
    warnings: list[str] = []
