"""A label whose values change each month has groups in proportion to the months, and must not cost their square."""

import tracemalloc

from crosscut_engine.simulation import CHARACTERISTICS
from tests.support.inline import OLS
from tests.support.panels import simulated_frame


def read_by_cohort(api, months):
    """The rows of a first read of a model with that many fitted months, and the most bytes that it held at once."""
    name, frame = f"months-{months}", simulated_frame(months=months + 1, assets=40)
    api.upload(name, frame.assign(cohort=frame.date + frame.industry))
    api.fit(name, name, **OLS)
    # The first request of a process also builds what all later ones share.
    api.table(f"{name}/premia", by="industry", limit=1)
    tracemalloc.start()
    try:
        reply = api.get(f"/v1/models/{name}/premia?by=cohort&format=csv")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert reply.status_code == 200
    return len(reply.text.splitlines()) - 1, peak


def test_ten_times_the_months_cost_ten_times_the_rows_and_no_more_than_that_in_memory(api):
    (few_rows, few_bytes), (many_rows, many_bytes) = read_by_cohort(api, 24), read_by_cohort(api, 240)
    # Each month has three cohorts, and the open month carries those of the month before it.
    assert (few_rows, many_rows) == (25 * 3 * len(CHARACTERISTICS), 241 * 3 * len(CHARACTERISTICS))
    assert many_bytes < 10 * few_bytes
