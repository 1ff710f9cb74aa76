from typing import Literal

from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

MAX_UNPACKED_BYTES = 32 * 2**30


class StoreSettings(BaseSettings):
    """Read from `CROSSCUT_*` variables, then from a `.env` file in the working directory."""

    model_config = SettingsConfigDict(
        env_prefix="CROSSCUT_", env_file=".env", env_ignore_empty=True, extra="ignore", hide_input_in_errors=True
    )

    database_url: SecretStr


class Settings(StoreSettings):
    broker_url: SecretStr
    api_key: SecretStr | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"
    # Results are exact for a given thread count, so it never follows the number of workers or cores.
    threads: int = Field(1, ge=1)
    lease_seconds: float = Field(120, gt=0)
    max_upload_bytes: int = Field(8 * 2**30, gt=0)
    max_unpacked_bytes: int = Field(MAX_UNPACKED_BYTES, gt=0)
