from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from crosscut.problems import Problem
from crosscut_engine.specs import Strict

JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]
ACTIVE: tuple[JobState, ...] = ("queued", "running")


class Progress(BaseModel):
    done: int
    total: int


class JobReply(BaseModel):
    id: str
    kind: str
    subject: str = Field(description="The path of the panel, factors or model that it works on.")
    state: JobState
    progress: Progress = Field(description="Counted in units of work.")
    result: dict[str, Any] | None = Field(description="What was made, with its `url`.")
    error: Problem | None
    notice: str | None = Field(description="Says so if no worker is alive to take it.")
    submitted_by: str
    created_at: datetime
    ended_at: datetime | None


class WaitQuery(Strict):
    wait: float = Field(0, ge=0, le=3600, description="Answer when the job ends, or after this many seconds.")
