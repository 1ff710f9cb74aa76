from typing import Annotated, Literal
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, Field, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from crosscut.limits import Limits


def _check_url(url: SecretStr) -> SecretStr:
    """In a URL that is misread, part of the password passes for the host, and is then quoted in errors."""
    scheme, _, rest = url.get_secret_value().partition("://")
    credentials = rest.rpartition("@")[0]
    if not rest or ("sqlite" not in scheme and set(credentials) & set("@/?#[]")):
        raise ValueError("write scheme://USER:PASSWORD@HOST/NAME, and percent-encode any @ / ? # [ ] in the password")
    return url


Url = Annotated[SecretStr, AfterValidator(_check_url)]


class StoreSettings(BaseSettings):
    """Read from `CROSSCUT_*` variables, then from a `.env` file in the working directory."""

    model_config = SettingsConfigDict(
        env_prefix="CROSSCUT_", env_file=".env", env_ignore_empty=True, extra="ignore", hide_input_in_errors=True
    )

    database_url: Url


class Settings(StoreSettings, Limits):
    broker_url: Url
    api_key: SecretStr | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"
    # Results are exact for a given thread count, so it never follows the number of workers or cores.
    threads: PositiveInt = 1
    lease_seconds: float = Field(120, gt=0)
    worker_memory_bytes: PositiveInt | None = None
    cors_origins: str = ""
    log_level: Literal["debug", "info", "warning"] = "info"

    @property
    def secrets(self) -> list[str]:
        passwords = [urlsplit(url.get_secret_value()).password or "" for url in (self.database_url, self.broker_url)]
        return [*passwords, *map(unquote, passwords), self.api_key.get_secret_value() if self.api_key else ""]
