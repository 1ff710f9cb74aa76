from typing import Any

from pydantic import BaseModel, Field, TypeAdapter

from crosscut.names import NAME_PATTERN
from crosscut_engine.specs import Spec, Strict

SPECS: TypeAdapter[Spec] = TypeAdapter(Spec)


class ModelRequest(Strict):
    name: str = Field(pattern=NAME_PATTERN)
    panel: str = Field(pattern=NAME_PATTERN)
    spec: Spec


class WindowReply(BaseModel):
    first_month: str
    last_month: str
    known_at: str = Field(description="The month of its last return, and the first month that it serves.")
    skipped_months: int = Field(description="Months in it that are open or absent.")
    device: str
    fit: dict[str, Any] = Field(description="The sample's size, what passed the screen, and what validation chose.")


class ModelReply(BaseModel):
    name: str
    version: int
    panel: str
    panel_version: int
    look_ahead: bool = Field(description="True on full-sample betas.")
    spec: Spec = Field(description="With every default resolved.")
    windows: list[WindowReply]
