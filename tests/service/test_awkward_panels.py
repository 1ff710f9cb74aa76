"""Panels that are valid but degenerate. Every route and analysis answers, or refuses with a reason."""

import json

import numpy as np
import pytest

from tests.support.panels import simulated_frame

PREMIA_READS = [
    *(f"premia?band={band}" for band in ("calibrated", "rolling", "newey_west", "resample", "percentile")),
    *("premia?by=industry&band=newey_west", "premia?by=size&as_of=2009-12", "premia/summary?by=industry"),
    *("premia/summary?to=2009-01", "premia/explain?characteristic=value&month=2010-11&by=industry"),
    *("importance?by=size", "importance/summary", "spread?by=industry", "forecasts", "sensitivities/extremes"),
]
POLICY_READS = ["weights", "sensitivities", "sensitivities/inputs", "returns", "performance", "performance?to=2009-01"]
PREMIA_ANALYSES = [
    {"kind": "bootstrap", "resamples": 3, "by": "industry"},
    {"kind": "evaluation", "by": "industry"},
    {"kind": "evaluation"},
    {"kind": "sorts", "characteristic": "value"},
    *({"kind": kind} for kind in ("correlations", "lowess", "universe")),
]
POLICY_ANALYSES = [
    {"kind": "surrogate"},
    {"kind": "importance"},
    {"kind": "partial_dependence", "characteristics": ["value"]},
]


def ragged(frame):
    """An absent month, an open one, a month of one asset, a year of a dead characteristic, and labels that lapse."""
    frame = frame[(frame.date != "2011-03") & ((frame.date != "2011-07") | ~frame.date.duplicated())]
    return frame.assign(
        ret_next=frame.ret_next.mask(frame.date == "2010-04"),
        value=frame.value.mask(frame.date < "2010-12", 0),
        industry=frame.industry.mask(frame.date.between("2010-09", "2011-01")),
        mktcap=frame.mktcap.mask(frame.date == "2011-02"),
        half_spread=frame.half_spread.mask(frame.date < "2012-02"),
    )


def flat(frame):
    """Its one characteristic varies only in the newest month, which no window reads. With none, it would be refused."""
    value = frame.value.where(frame.date == frame.date.max(), 1.0)
    return frame[["date", "asset", "ret_next", "mktcap", "industry"]].assign(value=value)


PANELS = {
    "ragged": ragged,
    "flat": flat,
    "still": lambda frame: frame.assign(ret_next=0.0),
    "narrow": lambda frame: frame.groupby("date").head(3),
    "unserved": lambda frame: frame[frame.date <= "2010-11"],
}


def answered(response):
    assert response.status_code < 500, (response.url, response.text)
    # Python's parser would otherwise take NaN and Infinity, which are not JSON.
    return json.loads(response.text, parse_constant=pytest.fail)


@pytest.mark.parametrize("column", ["embedded"], indirect=True)
@pytest.mark.parametrize("name", PANELS)
@pytest.mark.usually_on("embedded")
def test_every_route_answers(api, column, name):
    api.upload(name, PANELS[name](simulated_frame(months=31, assets=20)))
    policy = {"kind": "policy", "max_weight": None, "train_months": 9, "valid_months": 3}
    for label, spec, reads, analyses in [
        ("ols", {"kind": "premia", "estimator": "ols"}, PREMIA_READS, PREMIA_ANALYSES),
        ("network", {"kind": "premia", "search": {"draws": 1}}, PREMIA_READS, PREMIA_ANALYSES),
        ("pooled", {"kind": "premia"}, PREMIA_READS, PREMIA_ANALYSES),
        ("policy", policy | {"max_short": 0.2}, POLICY_READS, POLICY_ANALYSES),
    ]:
        api.fit(model := f"{name}-{label}", name, **spec)
        assert answered(api.get(f"/v1/models/{model}"))["windows"]
        for path in reads:
            answered(api.get(f"/v1/models/{model}/{path}"))
        for request in analyses:
            if "id" in (job := answered(api.post(f"/v1/models/{model}/analyses", json=request))):
                job = api.get(f"/v1/jobs/{job['id']}?wait=300").json()
                assert job["state"] == "succeeded" or job["error"]["status"] == 422, (request, job)
                for table in answered(api.get(job["result"]["url"]))["meta"]["tables"] if job["result"] else ():
                    answered(api.get(job["result"]["url"], params={"table": table}))
    answered(api.post(f"/v1/models/{name}-policy/trades", json={"holdings": [{"asset": "gone", "weight": 1}]}))
    np.testing.assert_allclose(api.history(f"{name}-policy/weights").groupby("month").weight.sum(), 1)
