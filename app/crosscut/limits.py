"""What one request or file may ask for. Each limit is a setting, and its default is above what users really bring."""

from pydantic import BaseModel, Field, PositiveInt

from crosscut.problems import ProblemError


class Limits(BaseModel):
    """Each description completes "past the limit of N"."""

    max_upload_bytes: PositiveInt = Field(8 * 2**30, description="bytes in an upload")
    max_unpacked_bytes: PositiveInt = Field(32 * 2**30, description="bytes in a file, once unpacked")
    max_workbook_bytes: PositiveInt = Field(2**30, description="bytes in an Excel workbook, once unpacked")
    max_factor_bytes: PositiveInt = Field(16 * 2**20, description="bytes in a file of factors")
    max_score_bytes: PositiveInt = Field(128 * 2**20, description="bytes in a cross-section to score")
    max_json_bytes: PositiveInt = Field(2**20, description="bytes in a JSON body")
    max_rows: PositiveInt = Field(50_000_000, description="rows in a file")
    max_columns: PositiveInt = Field(2000, description="columns in a file")
    max_cells: PositiveInt = Field(2_000_000_000, description="cells in a file")
    max_page_rows: PositiveInt = Field(100_000, description="rows in a page")
    max_draws: PositiveInt = Field(1000, description="draws in a search")
    max_resamples: PositiveInt = Field(1000, description="resamples in a bootstrap")
    max_network_weights: PositiveInt = Field(2_000_000, description="weights in a network")
    max_queued_jobs: PositiveInt = Field(200, description="unfinished jobs for one key")

    def check(self, limit: str, size: int, remedy: str, status: int = 413) -> None:
        if size > (most := getattr(self, limit)):
            what, setting = Limits.model_fields[limit].description, f"CROSSCUT_{limit.upper()}"
            raise ProblemError(status, f"This is past the limit of {most:,} {what}. {remedy}, or raise {setting}.")
