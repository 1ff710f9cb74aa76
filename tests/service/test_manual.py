"""The manual's commands and snippets run as they are written, but for the port."""

import io
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from crosscut.commands.quick import content_name
from crosscut_engine.model import Model
from crosscut_engine.simulation import CHARACTERISTICS, SLOPES
from tests.support.browser import CHROMIUM, Dashboard, chromium
from tests.support.manual import PAGES, ROOT, blocks
from tests.support.panels import simulated_frame
from tests.support.servers import PIPED, clean_environment, free_port, read_until, running

# Each carries on from the pages before it.
IN_ORDER = ["tutorial", "monthly", "command-line", "python", "api", "files", "operations"]
# `.ci/run` and `scripts/check-install` run the first two kinds, and `test_operations` the third. CI has no Docker.
ELSEWHERE = re.compile(r"make |\.ci/run|python3 -m venv|scripts/|\.venv/bin/pip |pg_|docker |cp \.env")


class Reader:
    """Someone who types the manual into a shell, in a new folder that has `.venv`."""

    def __init__(self, folder, stack):
        self.folder, self.stack, self.port = folder, stack, free_port()
        (folder / ".venv").symlink_to(sys.prefix)
        self.environment = clean_environment(url=f"http://127.0.0.1:{self.port}", device="cpu")
        self.environment["PATH"] = f"{Path(sys.executable).parent}:{self.environment['PATH']}"

    def follow(self, page):
        """What the page's blocks printed."""
        printed = ""
        for language, code in blocks(page):
            lines = [line for line in code.replace(":8000", f":{self.port}").splitlines() if not ELSEWHERE.match(line)]
            serving = lines and re.search(r"crosscut ([^#]*\bserve\b)", lines[-1])
            script = "\n".join(lines[:-1] if serving else lines)
            program = {"sh": ["bash", "-eo", "pipefail"], "python": [sys.executable, "-W", "error::UserWarning"]}
            place = {"env": self.environment, "cwd": self.folder}
            done = subprocess.run([*program[language], "-c", script], capture_output=True, text=True, **place)
            assert done.returncode == 0, (script, done.stderr)
            printed += done.stdout
            if serving:
                place = {"environment": self.environment, "folder": self.folder, **PIPED}
                service = self.stack.enter_context(running(*serving[1].split(), "--port", self.port, **place))
                printed += read_until(service, "API key")
        return printed


@pytest.fixture
def reader(tmp_path):
    with ExitStack() as stack:
        yield Reader(tmp_path, stack)


@pytest.mark.skipif(not CHROMIUM, reason="there is no Chromium")
def test_the_readme_leads_from_a_file_to_weights_and_a_chart(reader):
    simulated_frame(months=26).to_csv(reader.folder / "panel.csv", index=False)
    weights, _, rest = reader.follow("README.md").partition("month,characteristic")
    panel = pd.read_csv(reader.folder / "panel.csv")
    model = Model.fit({"kind": "policy"}, panel[CHARACTERISTICS], panel.ret_next, panel.date, assets=panel.asset)
    expected = model.predict(panel[panel.date == "2012-01"]).weights
    np.testing.assert_allclose(pd.read_csv(io.StringIO(weights)).weight, expected, atol=1e-6)
    assert len(re.findall(r"(?m)^2012-01,", rest)) == len(CHARACTERISTICS)

    url, view = re.search(r"Dashboard: (\S+)/dashboard/#/(\S+)", rest).groups()
    with chromium() as browser:
        dashboard = Dashboard(browser, url).sign_in(Path(re.search(r"The API key is in (.*)\.", rest)[1]).read_text())
        assert (len(dashboard.open(view).marks("[data-figure=premia]", "line")), dashboard.faults) == (8, [])


def test_quick_never_takes_an_edited_file_for_the_old_one(tmp_path):
    (file := tmp_path / "Données 2026.csv").write_text("0.01")
    names = [content_name(file), content_name(file), content_name(file, {"timing": "same"})]
    file.write_text("0.02")
    assert (names[0] == names[1], len({*names, content_name(file)})) == (True, 3)
    assert re.fullmatch("Donn-es-2026-[0-9a-f]+", names[0])


def test_the_pages_run_in_order(reader, published_data):
    rows = simulated_frame(months=3).rename(columns={"asset": "permno", "ret_next": "ret"})
    signals = rows[["permno", "value"]].assign(yyyymm=rows.date.str.replace("-", ""))
    signals.to_csv(reader.folder / "signals.zip", index=False)
    rows[["permno", "date", "ret"]].assign(shrcd=10).to_csv(reader.folder / "crsp.csv", index=False)
    (reader.folder / "F-F_Research_Data_Factors.csv").symlink_to(
        published_data / "french/F-F_Research_Data_Factors.csv"
    )

    printed = {page: reader.follow(f"docs/{page}.md") for page in IN_ORDER}
    premia = pd.read_csv(io.StringIO(re.search(r"month,characteristic.*\n(.*\n){8}", printed["tutorial"])[0]))
    assert premia.characteristic.map(SLOPES).fillna(0).between(premia.lower, premia.upper).all()
    assert {"momentum", "value"} <= set(premia.characteristic[premia.important]) <= set(SLOPES)
    assert "version: 2" in printed["monthly"]
    assert set(pd.read_csv(reader.folder / "weights.csv").month) == {"2017-01"}
    assert "422 There is no characteristic 'valeu'" in printed["python"]
    assert "month,characteristic,raw,premium,lower,upper,important,known_at\n" in printed["api"]


def test_no_block_is_left_out_and_every_link_leads_somewhere():
    followed = {"README", *IN_ORDER}
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        lines = [line for _, code in blocks(page) for line in code.splitlines()]
        assert page.stem in followed or all(map(ELSEWHERE.match, lines)), page
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            headings = re.findall(rb"(?m)^#+ (.*)", target.read_bytes())
            anchors = {re.sub(r"[^\w -]", "", each.decode("latin-1").lower()).replace(" ", "-") for each in headings}
            assert anchor in {"", *anchors}, (page, file, anchor)
