"""The spec of a premia model."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, ModelWrapValidatorHandler, model_validator

from crosscut_engine.premia.estimators import ESTIMATORS, Estimator
from crosscut_engine.specs.common import MAX_MONTHS, Common, Strict, Transform

if TYPE_CHECKING:
    EstimatorName = str
else:
    EstimatorName = Literal[tuple(ESTIMATORS)]
Refit = Literal["calendar_year", "fiscal_year", "month"]

PAPER_ESTIMATOR = "nn-j1-m"
FEWEST_POOLED_MONTHS = 12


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
    estimator: EstimatorName = Field("pooled", description="With a setting that only the paper's have, `nn-j1-m`.")
    transform: Transform = Field("rank_normal", description="On a panel of betas, the default is `none`.")
    refit: Refit = "calendar_year"
    window_months: int | None = Field(
        None, ge=1, le=MAX_MONTHS, description="By default, all for `pooled`, else one refit's."
    )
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
        if self.history and not method.pooled:
            raise ValueError(f"{name} reads no `history`. Remove it, or use the estimator pooled")
        if self.penalty.multipliers and not method.penalties:
            raise ValueError(f"{name} has no penalty for `multipliers` to scale. Use an estimator such as nn-j1-m")
        if self.penalty.row_weights != "equal" and not (method.neural and method.penalises_jacobian):
            raise ValueError(f"`row_weights` needs a network with a Jacobian penalty, such as nn-j1, and not {name}")
        if (self.batch_norm or self.dropout) and not method.neural:
            raise ValueError(
                f"{name} has no hidden layers for `batch_norm` or `dropout`. Remove them, or use a network"
            )
        return self

    @model_validator(mode="wrap")
    @classmethod
    def _choose_estimator(cls, fields: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """A spec that names no estimator, and has a setting of the paper's protocol, asks for the paper's."""
        spec = validate(fields)
        if not (isinstance(fields, dict) and spec.method.pooled):
            return spec
        settings = spec._paper_settings()
        if "estimator" not in fields and (settings or "search" in fields):
            return validate(fields | {"estimator": PAPER_ESTIMATOR})
        if settings:
            raise ValueError(
                f"pooled cannot take {settings[0]}. Remove it, or use an estimator such as {PAPER_ESTIMATOR}"
            )
        return spec

    def _paper_settings(self) -> list[str]:
        short = (self.window_months or MAX_MONTHS) < FEWEST_POOLED_MONTHS
        settings = {
            "`search`": self.search != Search(),
            "`batch_norm`": self.batch_norm,
            "`dropout`": self.dropout,
            "screen=false": not self.screen,
            "intercept=false": not self.intercept,
            f"`window_months` under {FEWEST_POOLED_MONTHS}": short,
        }
        return [name for name, given in settings.items() if given]

    @property
    def method(self) -> Estimator:
        return ESTIMATORS[self.estimator]

    @property
    def needs_market_caps(self) -> bool:
        """To score a month."""
        return self.universe.exclude_microcaps

    @property
    def reads_history(self) -> bool:
        return bool(self.history)

    @property
    def refit_months(self) -> int:
        return 1 if self.refit == "month" else 12

    @property
    def fitted_months(self) -> int:
        return self.window_months or self.refit_months
