from fastapi import UploadFile
from pydantic import BaseModel, Field

from crosscut.ingest.schemas import Report, UploadFields


class UploadForm(UploadFields):
    file: UploadFile = Field(description="CSV or Parquet.", exclude=True)


class PanelReply(BaseModel):
    name: str
    version: int
    rows: int
    assets: int
    first_month: str
    last_month: str
    characteristics: list[str]
    labels: list[str]
    report: Report
