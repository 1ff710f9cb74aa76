"""A fitted window comes back from safetensors as it went in."""

import numpy as np
import pytest
import safetensors.numpy

from crosscut_engine.fitted import Fitted
from crosscut_engine.model import Model
from crosscut_engine.simulation import CHARACTERISTICS
from tests.support.panels import simulated_frame

GROUPS = {"first": CHARACTERISTICS[:3], "second": CHARACTERISTICS[3:5]}


@pytest.mark.parametrize(
    "spec",
    [
        {"kind": "policy", "screen": False, "penalty": 1e-4, "costs": False, "groups": GROUPS},
        {"kind": "premia", "search": {"draws": 1}},
    ],
)
def test_every_array_survives_being_stored(spec):
    frame = simulated_frame(months=13, assets=40)
    model = Model.fit(spec, frame[CHARACTERISTICS], frame.ret_next, frame.date, assets=frame.asset, device="cpu")
    for fitted in model.windows.values():
        arrays, description = fitted.to_arrays()
        stored = Fitted.from_arrays(safetensors.numpy.load(safetensors.numpy.save(arrays)), description)
        for before, after in zip(fitted.networks, stored.networks, strict=True):
            for name in ("parameters", "seen", "mask", "pairs"):
                np.testing.assert_array_equal(getattr(after, name), getattr(before, name))
