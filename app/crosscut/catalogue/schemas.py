from datetime import datetime

from pydantic import BaseModel, Field

from crosscut.jobs.schemas import JobState


class Listed(BaseModel):
    name: str
    url: str
    version: int | None = Field(description="The newest that is finished.")
    created_at: datetime


class ListedModel(Listed):
    kind: str
    panel: str
    pinned: int | None


class ListedVersion(BaseModel):
    version: int
    state: JobState
    job: str
    published_at: datetime | None
