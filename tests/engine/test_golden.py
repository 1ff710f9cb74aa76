"""Outputs are shared under `METHOD_VERSION`, so a method that changes must raise it.

When these fail because a method has changed, raise the version, and then record its numbers with
`python -m tests.engine.test_golden`. That never replaces the numbers of a version that has them.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from crosscut_engine import METHOD_VERSION
from crosscut_engine.model import Model
from crosscut_engine.simulation import CHARACTERISTICS
from tests.support.panels import simulated_frame

GOLDEN = Path(__file__).with_name("golden.json")
POLICY = {"kind": "policy", "train_months": 28, "valid_months": 8}
SPECS = {
    "pooled": {"kind": "premia", "window_months": 36},
    "ols": {"kind": "premia", "estimator": "ols"},
    "elastic-net": {"kind": "premia", "estimator": "elastic-net", "search": {"draws": 4}},
    "nn-j1-m": {"kind": "premia", "estimator": "nn-j1-m", "search": {"draws": 1}, "window_months": 36},
    "linear": POLICY | {"network": "linear"},
    "deep": POLICY,
}


def numbers(spec):
    """Some assets' forecasts or weights in the newest month, less the mean of all."""
    frame = simulated_frame(months=37, assets=200, seed=7)
    model = Model.fit(spec, frame[CHARACTERISTICS], frame.ret_next, frame.date, assets=frame.asset, device="cpu")
    now = frame[frame.date == "2012-12"]
    prediction = model.predict(now, "2012-12", assets=now.asset)
    values = prediction.weights if prediction.forecasts is None else prediction.forecasts
    return (values - values.mean())[::25]


@pytest.mark.parametrize("name", SPECS)
def test_a_method_gives_the_numbers_of_its_version(name):
    golden = json.loads(GOLDEN.read_text())
    assert golden["method_version"] == METHOD_VERSION, "record this version's numbers"
    expected = np.array(golden[name])
    assert expected.std() > 1e-4
    # Another processor rounds differently, and training carries that along.
    np.testing.assert_allclose(numbers(SPECS[name]), expected, atol=3e-3 * expected.std())


if __name__ == "__main__":
    if GOLDEN.exists() and json.loads(GOLDEN.read_text())["method_version"] >= METHOD_VERSION:
        raise SystemExit("This method version has its numbers. Raise METHOD_VERSION first.")
    found = {name: [float(f"{value:.6g}") for value in numbers(spec)] for name, spec in SPECS.items()}
    GOLDEN.write_text(json.dumps({"method_version": METHOD_VERSION} | found, indent=1) + "\n")
