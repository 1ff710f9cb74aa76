import os
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """In CI, only the CUDA tests may be skipped."""
    report = yield
    if report.skipped and os.environ.get("CI") and not item.get_closest_marker("cuda"):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr[2]}"
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Each column's tests share a service, so they stay in one process."""
    for item in items[:]:
        if column := getattr(item, "callspec", None) and item.callspec.params.get("column"):
            item.add_marker(pytest.mark.xdist_group(column))
            usual = item.get_closest_marker("usually_on")
            if usual and column != usual.args[0] and not os.environ.get("CROSSCUT_TEST_EVERYTHING"):
                items.remove(item)


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    """As in a worker. More threads give other last bits, and mostly wait for each other when the cores are busy."""
    torch.set_num_threads(1)
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def published_data():
    if not SHARED_DATA.is_dir():
        pytest.skip(f"the public data sets are not at {SHARED_DATA}")
    return SHARED_DATA
