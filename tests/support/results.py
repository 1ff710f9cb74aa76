"""The results of the service tests' five models."""

import pandas as pd

PER_ASSET = [
    *(f"{model}/{route}" for model in ("ols", "network", "pooled") for route in ("sensitivities", "forecasts")),
    *(f"{model}/{route}" for model in ("linear", "deep") for route in ("sensitivities", "weights")),
]
PREMIA = ["ols/premia", "network/premia", "pooled/premia"]
EVERYTHING = [*PER_ASSET, *PREMIA, "linear/returns", "deep/returns", "deep/performance"]


def same(left, right):
    assert len(left)
    pd.testing.assert_frame_equal(left.reset_index(drop=True), right.reset_index(drop=True), check_exact=True)
