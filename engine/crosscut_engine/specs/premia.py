"""The spec of a premia model."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, model_validator

from crosscut_engine.premia.estimators import ESTIMATORS, Estimator
from crosscut_engine.specs.common import MAX_MONTHS, Common, Strict, Transform

if TYPE_CHECKING:
    EstimatorName = str
else:
    EstimatorName = Literal[tuple(ESTIMATORS)]
Refit = Literal["calendar_year", "fiscal_year", "month"]


class Search(Strict):
    draws: int = Field(80, ge=1, description="Random draws of architecture, learning rate and penalty.")
    method: Literal["halving", "exhaustive"] = "halving"


class Universe(Strict):
    characteristics: list[str] | None = Field(None, min_length=1, description="By default, all of the panel's.")
    exclude_microcaps: bool = Field(False, description="Leave out the smallest size class, and assets with no cap.")


class Penalty(Strict):
    multipliers: dict[str, Annotated[float, Field(ge=0, le=1e6)]] = Field(
        {}, description="By characteristic. Above 1 damps its sensitivities, and 0 leaves it unpenalised."
    )
    row_weights: Literal["equal", "inverse_market_cap"] = Field("equal", description="In a Jacobian's penalty.")


class PremiaSpec(Common):
    """Fama-MacBeth risk premia, linear or neural (Kapetanios and Kempf)."""

    kind: Literal["premia"]
    estimator: EstimatorName = "nn-j1-m"
    transform: Transform = Field("rank_normal", description="On a panel of betas, the default is `none`.")
    refit: Refit = "calendar_year"
    window_months: int | None = Field(None, ge=1, le=MAX_MONTHS, description="By default, the time between refits.")
    intercept: bool = Field(True, description="Give each month its own intercept.")
    history: bool | None = Field(None, description="Read each asset's scores over the last year too. `pooled` only.")
    search: Search = Search()
    universe: Universe = Universe()
    penalty: Penalty = Penalty()
    batch_norm: bool = False
    dropout: bool = False

    @model_validator(mode="after")
    def _check_estimator(self) -> Self:
        method, name = self.method, self.estimator
        if self.penalty.multipliers and not method.penalties:
            raise ValueError(f"{name} has no penalty for `multipliers` to scale. Use an estimator such as nn-j1-m")
        if self.penalty.row_weights != "equal" and not (method.neural and method.penalises_jacobian):
            raise ValueError(f"`row_weights` needs a network with a Jacobian penalty, such as nn-j1, and not {name}")
        if (self.batch_norm or self.dropout) and not method.neural:
            raise ValueError(
                f"{name} has no hidden layers for `batch_norm` or `dropout`. Remove them, or use a network"
            )
        return self

    @property
    def method(self) -> Estimator:
        return ESTIMATORS[self.estimator]

    @property
    def needs_market_caps(self) -> bool:
        """To score a month."""
        return self.universe.exclude_microcaps

    @property
    def refit_months(self) -> int:
        return 1 if self.refit == "month" else 12

    @property
    def fitted_months(self) -> int:
        return self.window_months or self.refit_months
