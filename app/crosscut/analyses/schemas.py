"""Each kind of analysis. A request names characteristics and labels in any case, and is stored with them resolved."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import BaseModel, Field, TypeAdapter

from crosscut.factors.schemas import FactorNames, FactorSource
from crosscut.jobs.broker import Queue
from crosscut.jobs.schemas import JobState
from crosscut.names import NAME_PATTERN
from crosscut.web.queries import MonthText, month_span
from crosscut_engine.premia.statistics import Smoothing
from crosscut_engine.specs import PolicySpec, PremiaSpec, Strict


class Analysis(Strict):
    models_it_suits: ClassVar[tuple[type[PremiaSpec | PolicySpec], ...]] = (PremiaSpec,)
    tables: ClassVar[tuple[str, ...]]  # the first is the default
    queue: ClassVar[Queue] = "short"  # `long` for those that run networks
    out_of_sample: ClassVar[bool] = True  # whether it reads only the months that a model serves

    @property
    def span(self) -> tuple[int, int]:
        return month_span(None, None)

    def within(self, first: str, last: str) -> Self:
        return self


class OverMonths(Analysis):
    from_: MonthText = Field(None, alias="from")
    to: MonthText = None

    @property
    def span(self) -> tuple[int, int]:
        return month_span(self.from_, self.to)

    def within(self, first: str, last: str) -> Self:
        return self.model_copy(update={"from_": first, "to": last})


class Bootstrap(Analysis):
    """Refit each window on resampled asset histories, for `band=bootstrap`."""

    tables = ("errors",)
    queue = "long"
    out_of_sample = False
    kind: Literal["bootstrap"]
    resamples: int = Field(100, ge=2)
    by: str | None = Field(None, description="Stratify by `size`, or by a label.")


class Evaluation(OverMonths):
    """How well forecasts rank and size returns, overall, by year and by group, on the rows that all models serve."""

    tables = ("overall", "years", "groups", "group_years")
    kind: Literal["evaluation"]
    compare: list[Annotated[str, Field(pattern=NAME_PATTERN)]] = Field([], max_length=50)
    by: str | None = None
    aggregate: Literal["median", "mean"] = "median"
    smoothing: Smoothing = "rolling"


class Sorts(OverMonths):
    """Portfolios sorted on a characteristic, and then on the out-of-sample sensitivity to it."""

    tables = ("portfolios", "returns")
    kind: Literal["sorts"]
    characteristic: str
    bins: int = Field(5, ge=2, le=10)
    exclude_microcaps: bool = False
    factors: FactorNames = Field([], description="Uploaded factors, for each portfolio's alpha and loadings.")


class Correlations(OverMonths):
    """Mean monthly Spearman correlations among characteristics."""

    tables = ("correlations",)
    out_of_sample = False
    kind: Literal["correlations"]
    characteristics: list[str] = Field([], max_length=50, description="By default, the five most important.")


class Lowess(Analysis):
    """How each sensitivity varies with each other one, across one month's assets, by group."""

    tables = ("curves",)
    kind: Literal["lowess"]
    characteristics: list[str] = Field([], max_length=10, description="By default, the five most important.")
    month: MonthText = Field(None, description="By default, the newest.")
    by: str | None = Field("size", description="Null for all assets together.")
    points: int = Field(25, ge=2, le=200)

    @property
    def span(self) -> tuple[int, int]:
        return month_span(self.month, self.month)

    def within(self, first: str, last: str) -> Self:
        return self.model_copy(update={"month": last})


class Universe(OverMonths):
    """The number, market share and returns of each group's assets, and how fast each characteristic changes."""

    models_it_suits = (PremiaSpec, PolicySpec)
    tables = ("groups", "changes")
    out_of_sample = False
    kind: Literal["universe"]
    by: str | None = "size"


class OfPolicy(OverMonths):
    models_it_suits = (PolicySpec,)


class Surrogate(OfPolicy):
    """Linear and two-way regressions of the served tilts on the characteristics, by year."""

    tables = ("years", "characteristics", "interactions")
    kind: Literal["surrogate"]


class UtilityLoss(OfPolicy):
    """The gross utility lost by setting each characteristic to zero."""

    tables = ("characteristics",)
    queue = "long"
    kind: Literal["importance"]


class Dependence(OfPolicy):
    """The mean weight, and the portfolio's mean and volatility, as a characteristic is set to one value for all."""

    tables = ("curves",)
    queue = "long"
    kind: Literal["partial_dependence"]
    characteristics: list[str] = Field(min_length=1, max_length=20)
    values: list[float] = Field([-2, -1.5, -1, -0.5, 0, 0.5, 1, 1.5, 2], min_length=1, max_length=25)
    given: str | None = Field(None, description="A second characteristic, set to each of `given_values` in turn.")
    given_values: list[float] = Field([-2, -1, 0, 1, 2], min_length=1, max_length=9)


AnalysisRequest = Annotated[
    Bootstrap | Evaluation | Sorts | Correlations | Lowess | Universe | Surrogate | UtilityLoss | Dependence,
    Field(discriminator="kind"),
]
REQUESTS: TypeAdapter[AnalysisRequest] = TypeAdapter(AnalysisRequest)


class Piece(BaseModel):
    """What one unit of an analysis works on."""

    number: int = 0
    model: str
    version: int
    compared: list[tuple[str, int]] = []  # other models and their versions, for an evaluation
    windows: list[int] = []
    factors: FactorSource | None = None


class AnalysisReply(BaseModel):
    id: str
    version: int
    state: JobState
    request: AnalysisRequest
    tables: list[str]
    url: str
