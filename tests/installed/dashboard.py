"""Run by `scripts/check-install`, against the installed demo."""

import os

from tests.support.browser import Dashboard, chromium

with chromium() as browser:
    dashboard = Dashboard(browser, os.environ["CROSSCUT_URL"]).sign_in(os.environ["CROSSCUT_API_KEY"])
    assert len(dashboard.open("models/demo-premia/premia").marks("[data-figure=premia]", "line")) == 8
    assert len(dashboard.open("models/demo-policy/weights").marks("[data-figure=weights]", "bar", "x")) == 30
    dashboard.page.goto(f"{dashboard.url}/docs")
    dashboard.page.get_by_text("Read Premia").wait_for()
    assert dashboard.faults == []
