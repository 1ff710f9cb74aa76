from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field, with_config
from typing_extensions import TypedDict

from crosscut.problems import Problem
from crosscut.web.replies import examples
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
    id: str
    kind: JobKind
    subject: str = Field(description="The path of the panel, factors or model that it works on.")
    state: JobState
    progress: Progress = Field(description="Counted in units of work.")
    result: Made | None
    error: Problem | None
    notice: str | None = Field(description="Says so if no worker is alive to take it.")
    submitted_by: str
    created_at: datetime
    ended_at: datetime | None

    model_config = examples(
        {
            "id": "18f7c2a41b9d3e005d1c9a7e44b02f6a",
            "kind": "fit",
            "subject": "/v1/models/policy",
            "state": "succeeded",
            "progress": {"done": 17, "total": 17},
            "result": {"model": "policy", "version": 1, "url": "/v1/models/policy"},
            "error": None,
            "notice": None,
            "submitted_by": "admin",
            "created_at": "2026-12-01T06:00:00Z",
            "ended_at": "2026-12-01T06:01:56Z",
        }
    )


class WaitQuery(Strict):
    wait: float = Field(0, ge=0, le=3600, description="Answer when the job ends, or after this many seconds.")
