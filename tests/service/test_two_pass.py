import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from linearmodels import LinearFactorModel


def betas(api, panel, **request):
    api.finish(api.post(f"/v1/panels/{panel}/betas", json=request))
    return api.get(f"/v1/panels/{request['name']}").json()


@pytest.mark.usually_on("embedded")
def test_sheppards_published_premia_and_shankens_errors(api, published_data):
    data = pd.read_csv(published_data / "sheppard.csv", index_col="date")
    factors, excess = data[["HML", "SMB", "VWMe"]], data.filter(regex=r"S\dV\d").sub(data.RF, axis=0)
    long = excess.rename_axis(columns="asset").stack().rename("ret")
    api.upload("portfolios", long.to_csv().encode(), timing="lagged", unit="percent")
    api.upload_factors("sheppard", factors.to_csv().encode(), unit="percent")
    assert "no characteristics" in api.submit("refused", "portfolios", kind="premia").json()["detail"]
    assert betas(api, "portfolios", name="full", factors=["sheppard"], window_months=None)["betas"]["look_ahead"]
    api.fit("sheppard", "full", kind="premia", estimator="ols", refit="month", intercept=False)

    reply = api.get("/v1/models/sheppard/premia/summary?lags=0").json()
    summary = pd.DataFrame(reply["data"]).set_index("characteristic")
    assert (1200 * summary["mean"]).round(4).to_dict() == {"VWMe": 6.6642, "SMB": 2.8731, "HML": 2.8080}
    assert (reply["meta"]["spec"]["transform"], reply["meta"]["look_ahead"]) == ("none", True)

    # Shanken's formula as Cochrane writes it, from the first pass's residuals.
    first = sm.OLS(excess / 100, sm.add_constant(factors / 100)).fit()
    solver, covariance, premia = np.linalg.pinv(first.params.to_numpy()[1:].T), (factors / 100).cov(), summary["mean"]
    inflation = 1 + premia @ np.linalg.solve(covariance, premia)
    variance = (inflation * solver @ np.cov(first.resid.T) @ solver.T + covariance) / len(data)
    np.testing.assert_allclose(summary.shanken_se, np.sqrt(np.diag(variance)), rtol=1e-6)
    np.testing.assert_allclose(
        summary.shanken_se, LinearFactorModel(excess / 100, factors / 100).fit().risk_premia_se, rtol=0.1
    )
    assert api.table("sheppard/premia/summary", lags=0, characteristic="SMB").shanken_se[0] == summary.shanken_se.SMB


@pytest.mark.parametrize("method", ["linear", "neural"])
def test_rolling_betas_use_returns_up_to_their_own_month(api, frame, factors, method):
    panel = betas(api, "stocks", name=f"{method}-betas", factors=["made-up"], window_months=30, method=method)
    assert (panel["characteristics"], panel["first_month"], panel["last_month"]) == (
        ["market", "other"],
        "2011-12",
        "2016-03",
    )
    assert (panel["betas"]["look_ahead"], panel["labels"]) == (False, ["industry"])
    api.fit(f"on-{method}-betas", f"{method}-betas", kind="premia", estimator="ridge")
    served = (
        api.table(f"on-{method}-betas/sensitivities/inputs", month="2015-06")
        .pivot(index="asset", columns="characteristic")
        .input
    )

    history = frame[frame.date.between("2012-12", "2015-05")].pivot(index="date", columns="asset").ret_next
    enough = history.columns[history.count() >= 24].intersection(frame.asset[frame.date == "2015-06"])
    x = sm.add_constant(factors.loc["2013-01":"2015-06", ["market", "other"]].to_numpy())
    expected = np.array([sm.OLS(history[asset].to_numpy(), x, missing="drop").fit().params[1:] for asset in enough])
    assert served.index.tolist() == enough.tolist()
    if method == "linear":
        np.testing.assert_allclose(served, expected, atol=1e-6)
    else:
        assert 0.8 < np.corrcoef(served.to_numpy().ravel(), expected.ravel())[0, 1] < 0.9999


def test_a_month_that_the_factors_lack_is_named(api, factors):
    api.upload_factors("holed", factors.drop("2013-04").to_csv().encode())
    response = api.post("/v1/panels/stocks/betas", json={"name": "refused", "factors": ["holed"]})
    assert "no returns for 2013-04" in response.json()["detail"]
    response = api.post("/v1/panels/stocks/betas", json={"name": "refused", "factors": ["holed", "made-up"]})
    assert "Two of the uploads" in response.json()["detail"]


def test_bad_factors_free_their_name(api):
    api.finish(api.post("/v1/factors/bad", files={"file": b"date,a\n2020-01,oops\n"}), "failed")
    assert api.upload_factors("bad", b"date,a\n2020-01,0.01\n")["last_month"] == "2020-01"
