"""Headless Chromium on the dashboard, and what its charts really show."""

import os
import shutil
from contextlib import contextmanager

import pandas as pd
from playwright.sync_api import sync_playwright

CHROMIUM = os.environ.get("CROSSCUT_TEST_CHROMIUM") or shutil.which("chromium")
# The browser's own background traffic then never leaves the machine.
QUIET = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
# Each takes the pixels of a chart's marks back through its scales.
VALUES = """(marks, [kind, axis]) => marks.map((mark) => {
    const { scale } = mark.closest("figure") ?? mark.ownerSVGElement;
    const number = (name) => Number(mark.getAttribute(name));
    const point = (x, y) => [+scale("x").invert(+x), +scale("y").invert(+y)];
    if (kind === "dot") return point(number("cx"), number("cy"));
    const length = number(axis === "x" ? "width" : "height");
    if (axis) return d3.sum([number(axis), number(axis) + length], (end) => scale(axis).invert(end));
    return [...mark.getAttribute("d").matchAll(/[ML]([^,]+),([^MLZ]+)/g)].map(([, x, y]) => point(x, y));
})"""


@contextmanager
def chromium():
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET) as browser:
        yield browser


class Dashboard:
    """It collects every console error, and every request to another host, in `faults`."""

    def __init__(self, browser, url):
        self.url, self.faults = str(url).rstrip("/"), []
        self.page = browser.new_page(viewport={"width": 1280, "height": 800})
        self.page.on("console", lambda line: line.type in ("error", "warning") and self.faults.append(line.text))
        self.page.on("pageerror", lambda error: self.faults.append(error.stack))
        self.page.on("request", lambda sent: self._own(sent.url) or self.faults.append(sent.url))

    def _own(self, url):
        return url.startswith((f"{self.url}/", "data:", f"blob:{self.url}/"))

    def sign_in(self, key):
        self.page.goto(self.url)
        self.page.get_by_label("API key").fill(key)
        self.page.get_by_role("button", name="Sign in").click()
        return self.settled()

    def settled(self):
        self.page.wait_for_selector("main[aria-busy=false]", state="attached")
        return self

    def open(self, view):
        """As a bookmark would. Any analysis that the view offers is run."""
        self.page.goto("about:blank")
        self.page.goto(f"{self.url}/dashboard/#/{view}")
        for button in self.settled().page.get_by_role("button", name="Run this analysis").all():
            button.click()
            self.page.wait_for_selector("[data-analysis]", state="detached")
        return self.settled()

    def marks(self, place, kind, axis=None):
        tags = {"line": "path", "area": "path", "dot": "circle", "bar": "rect", "rect": "rect"}
        found = self.page.locator(f"{place} g[aria-label={kind}] {tags[kind]}")
        return found.evaluate_all(VALUES, [kind, axis])

    def csv(self, figure):
        with self.page.expect_download() as download:
            self.page.locator(f"[data-figure={figure}] button.csv").click()
        return pd.read_csv(download.value.path(), dtype={"asset": str})
