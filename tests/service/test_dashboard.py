"""The dashboard, in headless Chromium, against the real service."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from playwright.sync_api import expect

from tests.support.browser import CHROMIUM, Dashboard, chromium
from tests.support.servers import until

pytestmark = [pytest.mark.usually_on("deployed"), pytest.mark.skipif(not CHROMIUM, reason="there is no Chromium")]
expect.set_options(timeout=60_000)
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Each test ends by checking that there was no console error and no outside request."""
    opened = []

    def visit(api):
        opened.append(Dashboard(browser, api.base_url).sign_in(api.key))
        return opened[-1]

    yield visit
    for dashboard in opened:
        dashboard.page.close()
        assert dashboard.faults == []


def close(drawn, expected):
    """To a thousandth of the values' range, which is far less than a pixel."""
    expected = np.asarray(expected, float)
    assert len(expected)
    assert_allclose(drawn, expected, rtol=0, atol=1e-3 * np.ptp(np.append(expected, 0)))


def months(points):
    return pd.to_datetime(np.array(points)[:, 0], unit="ms").round("D").strftime("%Y-%m").tolist()


@pytest.mark.parametrize(
    ("model", "query"),
    [("pooled", {}), ("network", {}), ("network", {"band": "newey_west", "by": "industry", "characteristic": "value"})],
)
def test_premia_and_bands_are_drawn_where_the_api_has_them(api, visit, model, query):
    dashboard = visit(api).open(f"models/{model}/premia?" + "&".join(map("=".join, query.items())))
    table = api.table(f"{model}/premia", **query)
    for name, rows in table.groupby("group" if query else "characteristic"):
        (*_, line), (area,) = (dashboard.marks(f"[data-name={name}]", kind) for kind in ("line", "area"))
        assert months(line) == rows.month[rows.premium.notna()].tolist()
        close(np.array(line)[:, 1], 1e4 * rows.premium.dropna())
        close(np.array(area)[:, 1], 1e4 * np.append(rows.upper.dropna(), rows.lower.dropna()[::-1]))
    note = dashboard.page.locator("[data-figure=premia] .note").inner_text()
    assert ("Basis points a month" in note, f"Model {model}, version 1" in note) == (True, True)
    assert_allclose(dashboard.csv("premia")[["premium", "lower"]], table[["premium", "lower"]], rtol=1e-12)


def test_a_policys_charts_match_the_api(api, visit):
    dashboard = visit(api).open("models/linear/returns")
    returns = api.table("linear/returns")
    realised, performance = returns[returns.realised], api.table("linear/performance")
    assert realised.benchmark.equals(realised.value_weighted)
    growth, falls = (dashboard.marks(f"[data-figure={figure}]", "line") for figure in ("growth", "drawdown"))
    columns, rows = ["gross", "net", "equal_weighted", "value_weighted"], [0, 1, 2, 4]
    for line, fall, column, row in zip(growth, falls, columns, rows, strict=True):
        assert months(line)[1:] == realised.holding_month.tolist()
        close(np.array(line)[:, 1], [1, *(1 + realised[column]).cumprod()])
        close([np.array(fall)[:, 1].min()], [-100 * performance.max_drawdown[row]])
    close(dashboard.marks("[data-figure=turnover]", "rect", "y"), returns.turnover)

    dashboard.page.get_by_role("link", name="weights").click()
    expect(dashboard.page.get_by_text("Weights at the end of 2016-03")).to_be_visible()
    weights = api.table("linear/weights")
    ordered = 100 * weights.weight.sort_values(ascending=False)
    close(dashboard.marks("[data-figure=weights]", "bar", "x"), [*ordered[:15], *ordered[-15:]])
    pd.testing.assert_frame_equal(dashboard.csv("weights"), weights)
    dashboard.page.get_by_label("Month").select_option("2015-01")
    expect(dashboard.page.get_by_text("Weights at the end of 2015-01")).to_be_visible()
    assert dashboard.page.url.endswith("#/models/linear/weights?month=2015-01")


def stored(api, model, kind):
    """The table of the newest analysis of that kind."""
    *_, found = (
        each for each in api.get(f"/v1/models/{model}/analyses").json()["data"] if each["request"]["kind"] == kind
    )
    return api.table(found["url"].removeprefix("/v1/models/"))


def test_sensitivities_and_analyses_match_the_api(api, visit):
    api.fit("bent", "stocks", kind="premia", screen=False, window_months=72, search={"draws": 1})
    dashboard = visit(api).open("models/bent/sensitivities?characteristic=value&against=momentum")
    own, other = (api.table("bent/sensitivities/inputs", characteristic=name) for name in ("value", "momentum"))
    for figure, inputs in (("scatter", own.input), ("interaction", other.input)):
        x, y = np.array(dashboard.marks(f"[data-figure={figure}]", "dot")).T
        close(x, inputs)
        close(y, 1e4 * own.sensitivity)
    curves = np.vstack(dashboard.marks("[data-figure=lowess]", "line"))
    close(curves[:, 1], 1e4 * stored(api, "bent", "lowess").query("y == 'value'").y_sensitivity)

    cells = dashboard.open("models/bent/sorts?characteristic=value").page.locator("g[aria-label=text] tspan")
    double = stored(api, "bent", "sorts").query("sort == 'double' and weighting == 'equal'")
    drawn = [float(text[:-1].replace("\N{MINUS SIGN}", "-")) for text in cells.all_text_contents()[::2]]
    assert_allclose(drawn, 100 * double.annual_return, atol=0.00501)

    bars = dashboard.open("models/deep/importance").marks("[data-figure=importance]", "bar", "x")
    close(bars, 1e4 * stored(api, "deep", "importance").utility_loss.sort_values(ascending=False))
    lines = dashboard.open("models/deep/dependence?characteristic=value&given=momentum").marks("section", "line")
    close(np.vstack(lines)[:, 1], 1e4 * stored(api, "deep", "partial_dependence").mean_weight)


def test_heatmaps_are_coloured_by_the_apis_values(api, visit):
    colours = """(cells, values) => cells.map((cell, at) =>
        cell.getAttribute("fill") === cell.closest("figure").scale("color").apply(values[at]))"""
    dashboard, coverage = visit(api), pd.DataFrame(api.get("/v1/panels/stocks/coverage").json()["data"])
    importance = api.table("ols/importance")
    for view, table, values, shift in (
        ("panels/stocks", coverage, 100 * coverage.present / coverage.assets, 0),
        ("models/ols/importance", importance, 1e4 * importance.importance, 1),
    ):
        means = values.groupby([table.characteristic, (pd.PeriodIndex(table.month, freq="M") + shift).year]).mean()
        cells = dashboard.open(view).page.locator("g[aria-label=cell] rect")
        assert cells.evaluate_all(colours, means.tolist()) == [True] * len(means)


def test_models_side_by_side(api, visit):
    dashboard = visit(api)
    for name in ("ols", "network", "linear", "deep"):
        dashboard.page.get_by_role("checkbox", name=name, exact=True).check()
    dashboard.page.get_by_role("button", name="Compare").click()
    expect(dashboard.page.get_by_role("heading", name="Side by side")).to_be_visible()
    for line, model in zip(dashboard.marks("[data-name=value]", "line"), ("network", "ols"), strict=True):
        close(np.array(line)[:, 1], 1e4 * api.table(f"{model}/premia", characteristic="value").premium)
    for line, model in zip(dashboard.marks("[data-figure=growth]", "line"), ("deep", "linear"), strict=False):
        close([line[-1][1]], [(1 + api.table(f"{model}/returns").gross.dropna()).prod()])


def test_markup_in_a_name_shows_as_text(api, visit, frame):
    rows = frame[frame.date < "2012-01"].rename(columns={"value": MARKUP, "size": "=1+1", "industry": f"{MARKUP}s"})
    api.upload("marked", rows.assign(asset=MARKUP + rows.asset, **{f"{MARKUP}s": MARKUP + rows[f"{MARKUP}s"]}))
    api.fit_all("marked", {"marked": {"kind": "premia", "estimator": "ols"}, "marked-policy": {"kind": "policy"}})
    api.finish(api.send_panel("unread", f"date,asset,ret_next\n2020-01,1,{MARKUP}\n"), "failed")
    dashboard = visit(api)
    views = "premia", f"premia?by={MARKUP}s", "importance", f"sensitivities?characteristic={MARKUP}"
    for view in ("panels/marked", "jobs", "models/marked-policy/weights", *(f"models/marked/{each}" for each in views)):
        assert MARKUP[:20] in dashboard.open(view).page.locator("main").text_content(), view
        assert dashboard.page.locator("main img").count() == 0
    assert "'=1+1" in set(dashboard.open("models/marked").csv("premia").characteristic)


def test_jobs_move_and_can_be_cancelled_and_retried(api, visit):
    page = visit(api).open("jobs").page
    job = api.submit("slow", "stocks", kind="premia", search={"draws": 300}).json()["id"]
    row = page.get_by_role("row").filter(has_text="slow")
    expect(row).to_contain_text("running")
    for button, states in (("Cancel", ["cancelled"]), ("Retry", ["queued", "running"]), ("Cancel", ["cancelled"])):
        row.get_by_role("button", name=button).click()
        until(lambda wanted=states: api.get(f"/v1/jobs/{job}").json()["state"] in wanted)
    expect(row).to_contain_text("cancelled")


def test_an_empty_service_and_a_panel_with_no_characteristics(empty, visit, frame):
    dashboard = visit(empty)
    for view in ("models", "panels"):
        assert f"There are no {view}." in dashboard.open(view).page.inner_text("main")
    empty.upload("bare", frame[["date", "asset", "ret_next"]])
    assert "has no characteristics" in dashboard.open("panels/bare").page.inner_text("main")
    close(np.array(dashboard.marks("[data-figure=months]", "line")[0])[:, 1], frame.groupby("date").ret_next.count())


def test_a_wrong_key_shows_nothing_and_the_reference_needs_none(api, browser):
    dashboard = Dashboard(browser, api.base_url).sign_in("wrong")
    expect(dashboard.page.get_by_text("That key is not valid")).to_be_visible()
    assert ["401" in fault for fault in dashboard.faults] == [True]
    dashboard.page.goto(f"{dashboard.url}/docs")
    dashboard.page.get_by_text("Read Premia").click()
    expect(dashboard.page.get_by_text('"premium"').first).to_be_visible()
    dashboard.page.close()
    assert len(dashboard.faults) == 1
