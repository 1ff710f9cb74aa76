"""The default estimator, those of Kapetanios and Kempf's table 3, and those of their eq. 32."""

from dataclasses import dataclass
from itertools import product


@dataclass(frozen=True)
class Estimator:
    neural: bool
    penalties: tuple[str, ...] = ()  # fields of `Member`
    column_means: bool = True  # whether the Jacobian's penalty is on its column means or on each element
    value_weighted: bool = False
    pooled: bool = False  # whether a window learns from all earlier months, with no search

    @property
    def searched(self) -> bool:
        return not self.pooled and (self.neural or bool(self.penalties))

    @property
    def penalises_jacobian(self) -> bool:
        return any(name.startswith("jacobian") for name in self.penalties)


def _norms(letter: str, name: str) -> dict[str, tuple[str, ...]]:
    l1, l2 = f"{name}_l1", f"{name}_l2"
    return {"": (), f"-{letter}1": (l1,), f"-{letter}2": (l2,), f"-{letter}1{letter}2": (l1, l2)}


# A linear model's Jacobian is its slopes, so lasso and ridge are Jacobian penalties on a network with no hidden layer.
ESTIMATORS = {
    "pooled": Estimator(True, ("jacobian_l2",), column_means=False, pooled=True),
    "ols": Estimator(False),
    "wls": Estimator(False, value_weighted=True),
    "lasso": Estimator(False, ("jacobian_l1",)),
    "ridge": Estimator(False, ("jacobian_l2",)),
    "elastic-net": Estimator(False, ("jacobian_l1", "jacobian_l2")),
} | {
    f"nn{w}{j}{mean}": Estimator(True, on_weights + on_jacobian, column_means=bool(mean))
    for (w, on_weights), (j, on_jacobian) in product(_norms("w", "weight").items(), _norms("j", "jacobian").items())
    for mean in (("", "-m") if j else ("",))
}
