"""Model specs. They are also the API's request bodies."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Transform = Literal["rank_normal", "standardise", "rank", "none"]
Refit = Literal["calendar_year", "fiscal_year", "month"]
Benchmark = Literal["equal", "value"]

MAX_MONTHS = 2400


class Strict(BaseModel):
    """Refuses unknown fields, so that a typo never falls back to a default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Search(Strict):
    draws: int = Field(80, ge=1, le=1000, description="Random draws of architecture, learning rate and penalty.")
    method: Literal["halving", "exhaustive"] = "halving"


class Common(Strict):
    screen: bool = Field(True, description="Show the hidden layers only the characteristics that pass the screen.")
    seed: int = Field(0, ge=0, lt=2**63)


class PremiaSpec(Common):
    """Fama-MacBeth risk premia, linear or neural (Kapetanios and Kempf)."""

    kind: Literal["premia"]
    estimator: Literal["ols", "nn-j1-m"] = "nn-j1-m"
    transform: Transform = "rank_normal"
    refit: Refit = "calendar_year"
    window_months: int | None = Field(None, ge=1, le=MAX_MONTHS, description="By default, the time between refits.")
    intercept: bool = Field(True, description="Give each month its own intercept.")
    search: Search = Search()

    @property
    def refit_months(self) -> int:
        return 1 if self.refit == "month" else 12

    @property
    def fitted_months(self) -> int:
        return self.window_months or self.refit_months


class MeanVariance(Strict):
    name: Literal["mean_variance"] = "mean_variance"
    gamma: float = Field(5.0, ge=0.01, le=1000, description="Risk aversion.")


class PolicySpec(Common):
    """A parametric portfolio policy, linear or deep (Simon, Weibels and Zimmermann)."""

    kind: Literal["policy"]
    network: Literal["deep", "linear"] = "deep"
    transform: Transform = "rank"
    utility: MeanVariance = MeanVariance()
    benchmark: Benchmark = "equal"
    max_weight: float | None = Field(0.03, gt=0, description="The cap on each absolute weight; null for no cap.")
    long_only: Literal[False] = Field(False, description="Long-only policies are not supported.")
    max_short: None = Field(None, description="A budget for short positions is not supported.")
    costs: Literal[False] = Field(False, description="Training with trading costs is not supported.")
    train_months: int | None = Field(None, ge=2, le=MAX_MONTHS, description="240, or fewer on a short panel.")
    valid_months: int | None = Field(None, ge=2, le=MAX_MONTHS, description="60, or fewer on a short panel.")


Spec = Annotated[PremiaSpec | PolicySpec, Field(discriminator="kind")]
