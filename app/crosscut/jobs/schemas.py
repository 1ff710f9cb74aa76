from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field, with_config
from typing_extensions import TypedDict

from crosscut.problems import Problem
from crosscut_engine.specs import Strict

JobKind = Literal["upload", "betas", "fit", "analysis"]
JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]
ACTIVE: tuple[JobState, ...] = ("queued", "running")


class Progress(BaseModel):
    done: int
    total: int


@with_config(extra="allow")
class Made(TypedDict, total=False):
    """What a job made. Each kind of job has some of these."""

    url: str
    panel: str
    factors: str
    model: str
    version: int
    panel_version: int
    trained_windows: int
    reused_windows: int
    warnings: list[str]
    open_months: list[str]
    closed_months: list[str]
    restated_months: list[str]
    dry_run: bool
    report: dict[str, Any]


class JobReply(BaseModel):
    id: str = Field(examples=["18f7c2a41b9d3e005d1c9a7e44b02f6a"])
    kind: JobKind = Field(examples=["fit"])
    subject: str = Field(
        description="The path of the panel, factors or model that it works on.", examples=["/v1/models/policy"]
    )
    state: JobState = Field(examples=["succeeded"])
    progress: Progress = Field(description="Counted in units of work.", examples=[{"done": 17, "total": 17}])
    result: Made | None = Field(examples=[{"model": "policy", "version": 1, "url": "/v1/models/policy"}])
    error: Problem | None = Field(examples=[None])
    notice: str | None = Field(description="Says so if no worker is alive to take it.", examples=[None])
    submitted_by: str = Field(examples=["admin"])
    created_at: datetime
    ended_at: datetime | None


class WaitQuery(Strict):
    wait: float = Field(0, ge=0, le=3600, description="Answer when the job ends, or after this many seconds.")
