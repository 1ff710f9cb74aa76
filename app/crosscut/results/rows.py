"""The columns of each result, for the OpenAPI document. A column with a default is not in every reply."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from crosscut.web.replies import Month

Asset = Annotated[str, Field(examples=["10001"])]
Characteristic = Annotated[str, Field(examples=["momentum"])]
Number = float | None


def _number(example: float, description: str | None = None) -> Any:
    return Field(description=description, examples=[example])


class Row(BaseModel):
    model_config = ConfigDict(extra="forbid")


class OfCharacteristic(Row):
    characteristic: Characteristic
    group: str | None = Field(None, description="With `by`.")


class OfAsset(Row):
    month: Month
    asset: Asset


class PremiumRow(OfCharacteristic):
    month: Month
    raw: Number = _number(0.0051, "The month's median sensitivity. Null until it has a window.")
    premium: Number = _number(0.0042, "The calibrated estimate, or else the paper's trailing mean of `raw`.")
    lower: Number = _number(0.0012)
    upper: Number = _number(0.0072)
    important: bool | None = Field(description="Whether zero is outside the band.")
    known_at: Month
    debiased: Number = Field(None, description="With `band=newey_west`, whose centre it is.")


class SummaryRow(OfCharacteristic):
    mean: Number = _number(0.0042)
    se: Number = _number(0.0014)
    t: Number = _number(3)
    p: Number = _number(0.007, "Two-sided.")
    p_adjusted: Number = _number(0.056, "For testing all the model's characteristics, by Holm's method.")
    refits: int = _number(22, "The number of observations, which `meta.observations` names.")
    premium: Number = Field(None, description="The calibrated premium once the last of the months is known.")
    lower: Number = None
    upper: Number = None
    important: bool | None = None
    intercept: Number = _number(0.008, "The mean of the monthly intercepts. It is the same in all of a group's rows.")
    intercept_se: Number = _number(0.003)
    intercept_t: Number = _number(2.7)
    shanken_se: Number = Field(None, description="On a panel of betas.")
    shanken_t: Number = None


class ExplanationRow(OfCharacteristic):
    month: Month
    raw: Number = _number(0.0051, "For a calibrated premium, the month's own slope.")
    weight: Number = _number(1 / 60, "Of `raw` in `premium`.")
    known_at: Month
    premium: Number = _number(0.0042)


class MeanImportanceRow(OfCharacteristic):
    importance: Number = _number(0.0051)
    rank: int | None = _number(1)


class ImportanceRow(MeanImportanceRow):
    month: Month


class SpreadRow(OfCharacteristic):
    month: Month
    min: Number = _number(-0.008)
    q1: Number = _number(0.002)
    median: Number = _number(0.005)
    q3: Number = _number(0.008)
    max: Number = _number(0.019)
    iqr: Number = _number(0.006)
    outliers: int | None = _number(12)
    near_zero: Number = _number(0.02, "A share of the assets.")


class SensitivityRow(OfAsset):
    """With a further column for each characteristic."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Number]


class InputRow(OfAsset, OfCharacteristic):
    input: Number = _number(1.3, "The transformed characteristic.")
    sensitivity: Number = _number(0.0064)


class ForecastRow(OfAsset):
    forecast: Number = _number(0.011)


class WeightRow(OfAsset):
    holding_month: Month = Field(examples=["2026-12"])
    weight: float = _number(0.0023)


class ScoreRow(SensitivityRow):
    """A policy's weight, or else a forecast and a column of sensitivities for each characteristic."""

    holding_month: Month | None = None
    weight: Number = None
    forecast: Number = None


class TradeRow(OfAsset):
    current: float = _number(0.02)
    target: float = _number(0.015)
    trade: float = _number(-0.005)
    cost: Number = _number(0.000005)
    outside_universe: bool = Field(examples=[False])


class ChangeRow(Row):
    """A policy's rows name an asset, and a premia model's a characteristic."""

    month: Month
    asset: Asset | None = None
    characteristic: Characteristic | None = None
    before: Number = _number(0.002)
    after: Number = _number(0.003)
    change: Number = _number(0.001)


class ReturnRow(Row):
    month: Month
    holding_month: Month = Field(examples=["2026-12"])
    realised: bool = Field(description="False while the month is open.")
    gross: Number = _number(0.021)
    net: Number = _number(0.019, "Null if no cost is known.")
    turnover: Number = _number(1.1, "The sum of absolute trades.")
    benchmark: Number = _number(0.008, "The gross return of the spec's benchmark, which is one of the next two.")
    equal_weighted: Number = _number(0.008)
    value_weighted: Number = _number(0.007)
    missing_returns: int = _number(4, "Assets that earned zero because they have no return.")


class PerformanceRow(Row):
    model: str | None = Field(description="Null for a benchmark.")
    portfolio: Literal["policy", "equal", "value"]
    basis: Literal["gross", "net"]
    months: int = _number(88)
    utility: Number = _number(0.0098)
    certainty_equivalent: Number = _number(0.0098)
    mean: Number = _number(0.0179)
    volatility: Number = _number(0.057)
    skewness: Number
    excess_kurtosis: Number
    sharpe: Number = _number(1.09, "Annualised.")
    max_drawdown: Number
    ruined: bool = Field(examples=[False])
    utility_difference: Number = Field(description="This model's utility less the row's.")
    utility_difference_lower: Number
    utility_difference_upper: Number
    turnover: Number
    mean_abs_weight: Number
    max_weight: Number
    min_weight: Number
    shorts: Number
    share_short: Number
    share_zero: Number
    leverage: Number
    training_volatility: Number
    alpha: Number = Field(None, description="With `factors`.")
    alpha_se: Number = None
    alpha_months: int | None = None
