"""The spec of a portfolio policy."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StrictBool, model_validator

from crosscut_engine.specs.common import MAX_MONTHS, Common, Strict, Transform

Benchmark = Literal["equal", "value"]


class MeanVariance(Strict):
    name: Literal["mean_variance"] = "mean_variance"
    gamma: float = Field(5.0, ge=0.01, le=1000, description="Absolute risk aversion.")


class Crra(Strict):
    name: Literal["crra"] = "crra"
    gamma: float = Field(5.0, ge=0.01, le=100, description="Relative risk aversion.")


class LossAversion(Strict):
    name: Literal["loss_aversion"] = "loss_aversion"
    loss: float = Field(2.5, ge=1, le=100, description="How much more a loss weighs than a gain.")
    curvature: float = Field(1.0, ge=0.1, le=1, description="The power of gains and losses.")
    reference: float = Field(1.0, ge=0.5, le=2, description="The wealth, from 1, below which a month is a loss.")


def _named(utility: object) -> object:
    """Takes a name alone, and settings alone for mean-variance."""
    if isinstance(utility, str):
        return {"name": utility}
    return {"name": "mean_variance", **utility} if isinstance(utility, dict) else utility


Utility = Annotated[MeanVariance | Crra | LossAversion, Field(discriminator="name"), BeforeValidator(_named)]


class PolicySpec(Common):
    """A parametric portfolio policy, linear or deep (Simon, Weibels and Zimmermann)."""

    kind: Literal["policy"]
    network: Literal["deep", "linear"] = "deep"
    transform: Transform = "rank"
    utility: Utility = MeanVariance()
    benchmark: Benchmark = "equal"
    max_weight: float | None = Field(0.03, gt=0, description="The cap on each absolute weight; null for no cap.")
    hard_cap: bool = Field(
        False,
        description="Whether the cap also cuts a benchmark weight that is above it. True if `max_weight` is given.",
    )
    long_only: bool = False
    max_short: float | None = Field(
        1.0, ge=0, description="The most that short positions may add up to; null for no limit."
    )
    costs: StrictBool | Annotated[float, Field(ge=0, le=0.5)] | None = Field(
        None,
        description="Train net of the panel's half-spreads (true), of a flat rate per unit traded, or of nothing "
        "(false). By default, the half-spreads if the panel has them from its first month, and otherwise 0.002.",
    )
    train_months: int | None = Field(None, ge=2, le=MAX_MONTHS, description="240, or fewer on a short panel.")
    valid_months: int | None = Field(None, ge=2, le=MAX_MONTHS, description="60, or fewer on a short panel.")
    penalty: float | None = Field(None, ge=0, description="The L1 penalty. By default, validation chooses it.")
    layers: int = Field(3, ge=2, le=5, description="Hidden layers: 32 units, then half as many in each.")
    groups: dict[Annotated[str, Field(min_length=1, max_length=100)], list[str]] = Field(
        {}, max_length=16, description="Characteristics that share first-layer units. Any others form one more group."
    )

    @model_validator(mode="after")
    def _fill_dependent_defaults(self) -> Self:
        """Set the defaults that follow from other fields, so that a spec means the same once it is written out."""
        given = self.model_fields_set
        if "hard_cap" not in given:
            object.__setattr__(self, "hard_cap", "max_weight" in given)
        if "max_short" not in given and self.long_only:
            object.__setattr__(self, "max_short", None)
        return self

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.long_only and self.max_short:
            raise ValueError("`long_only` leaves no short positions for `max_short` to limit. Choose one of the two")
        if isinstance(self.utility, LossAversion) and self.max_weight is None and self.short_budget is None:
            raise ValueError("loss aversion alone asks for unlimited leverage. Set `max_weight` or `max_short`")
        if self.network == "linear" and (self.groups or self.layers != 3):
            raise ValueError("a linear policy has no hidden layers for `layers` or `groups`. Remove them")
        return self

    @property
    def needs_market_caps(self) -> bool:
        return self.benchmark == "value"

    @property
    def short_budget(self) -> float | None:
        return 0.0 if self.long_only else self.max_short

    @property
    def flat_cost(self) -> float | None:
        return None if isinstance(self.costs, bool) else self.costs
