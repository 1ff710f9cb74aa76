"""What the specs of both kinds of model share."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Transform = Literal["rank_normal", "standardise", "rank", "none"]

MAX_MONTHS = 2400


class Strict(BaseModel):
    """Refuses unknown fields, so that a typo never falls back to a default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Common(Strict):
    screen: bool = Field(True, description="Show the hidden layers only the characteristics that pass the screen.")
    seed: int = Field(0, ge=0, lt=2**63)

    @property
    def reads_history(self) -> bool:
        """Whether scoring a month needs the same assets' earlier months."""
        return False
