"""Simulated markets, uploaded as a user would, with the truth kept beside them."""

from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from tests.support.servers import Api

# Defaults were tuned on seeds from 100 up.
SEEDS = 1, 2, 3


@dataclass(frozen=True)
class Market:
    name: str
    months: dict[str, Any]  # the simulator's, by YYYY-MM
    median_gradients: pd.DataFrame


def upload(api: Api, simulate: ModuleType, name: str, months: list[Any], seed: int) -> Market:
    panel, medians = simulate.to_frames(months, seed)
    api.upload(name, panel)
    medians = medians.set_index(medians.pop("date").astype(str).str[:7])
    return Market(name, dict(zip(medians.index, months, strict=True)), medians)


def kinked(simulate: ModuleType, months: int, assets: int, characteristics: int, seed: int) -> list[Any]:
    """A truth unlike the simulator's: every slope is small but real, and nothing nonlinear is a product or a square."""
    slopes = np.random.default_rng([seed, 2]).laplace(0, 0.0008, characteristics)

    def curve(z: np.ndarray) -> np.ndarray:
        return 0.006 * np.abs(z[:, 0]) + 0.008 * expit(3 * z[:, 1]) * np.tanh(z[:, 2]) + 0.005 * np.sin(2 * z[:, 3])

    def priced(month: Any) -> Any:
        z = month.scores
        gradient, mean = np.tile(slopes, (len(z), 1)), z @ slopes + curve(z) - curve(z).mean()
        for column, step in enumerate(1e-5 * np.eye(4)):
            gradient[:, column] += (curve(z[:, :4] + step) - curve(z[:, :4] - step)) / 2e-5
        return replace(month, mean=month.mean + mean, gradient=gradient, ret=np.maximum(month.ret + mean, -0.99))

    return [priced(month) for month in simulate.simulate(months, assets, characteristics, seed, signal=0)]
