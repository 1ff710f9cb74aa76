import numpy as np
import pandas as pd
import pytest

from tests.support import servers
from tests.support.panels import simulated_frame


@pytest.fixture(scope="session", params=["embedded", "deployed"])
def column(request):
    if request.param == "deployed" and not (servers.POSTGRES_URL and servers.REDIS_URL):
        pytest.skip("no Postgres and Redis: CROSSCUT_TEST_POSTGRES_URL and CROSSCUT_TEST_REDIS_URL are not both set")
    return request.param


@pytest.fixture(scope="session")
def frame():
    return simulated_frame(months=76)


@pytest.fixture(scope="session")
def specs():
    return {
        "ols": {"kind": "premia", "estimator": "ols"},
        "network": {"kind": "premia", "search": {"draws": 2}},
        "pooled": {"kind": "premia"},
        "linear": {
            "kind": "policy",
            "network": "linear",
            "benchmark": "value",
            "penalty": 1e-4,
            "train_months": 36,
            "valid_months": 12,
        },
        "deep": {"kind": "policy", "penalty": 1e-4, "train_months": 36, "valid_months": 12},
    }


@pytest.fixture(scope="session")
def api(column, frame, specs, tmp_path_factory):
    """A service that holds `frame` as the panel `stocks`, and a finished model for each of `specs`."""
    with servers.start(column, tmp_path_factory.mktemp(column), max_upload_bytes=20_000_000) as api:
        api.upload("stocks", frame)
        api.fit_all("stocks", specs)
        yield api


@pytest.fixture(scope="session")
def second(column, tmp_path_factory):
    with servers.start(column, tmp_path_factory.mktemp(column), workers=1) as api:
        yield api


@pytest.fixture
def empty(second):
    """Another service, with one training process and nothing in its store."""
    second.wipe()
    return second


@pytest.fixture(scope="session")
def factors(api, frame):
    """Uploaded as `made-up`, by the month in which they were earned."""
    market = frame.groupby("date").ret_next.mean().dropna()
    months = (pd.PeriodIndex(market.index, freq="M") + 1).astype(str).rename("date")
    factors = pd.DataFrame(
        {"market": market.to_numpy(), "other": np.random.default_rng(0).normal(0, 0.03, len(market)), "RF": 0.001},
        months,
    )
    api.upload_factors("made-up", factors.to_csv().encode())
    return factors
