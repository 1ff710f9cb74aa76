"""Fits through HTTP: beside the baselines, on one and two workers, and at ten times the size."""

import io
import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import safetensors.numpy

from benchmarks.baselines import compared, run_baseline, utility
from benchmarks.common import measured, processes_of, service
from benchmarks.engine import DRAWS, POLICY_SIZE, PREMIA_SIZE
from benchmarks.report import Row, simulated_panel
from crosscut_engine.model import Model
from tests.support.servers import Api

# The baseline's time is linear in its draws, and all 80 would take most of an hour.
BASELINE_DRAWS = 5
MEMORY = "largest process, MB"


@contextmanager
def one_core() -> Iterator[Api]:
    """One training process, with every thread of the service held to one core."""
    with service(workers=1) as api:
        for thread in (thread for process in processes_of(api) for thread in process.threads()):
            with suppress(ProcessLookupError, psutil.Error):
                os.sched_setaffinity(thread.id, [max(os.sched_getaffinity(0))])
        yield api


def fit(api: Api, panel: pd.DataFrame, **spec: object) -> Row:
    """From submitting the model until its results are served: ranking, scoring and storing too."""
    api.wipe()
    api.upload("panel", panel)
    return measured(api, api.fit, "model", "panel", **spec)


def premia_window(yardstick: Path) -> Iterator[Row]:
    panel, truth = simulated_panel(yardstick, 12, *PREMIA_SIZE)
    with one_core() as api:
        ours = fit(api, panel, kind="premia", estimator="nn-j1-m")
        premia = api.table("model/premia").groupby("characteristic").raw.mean()
    theirs = run_baseline(yardstick / "plain_premia.py", panel, "--year", 1980, "--draws", BASELINE_DRAWS)
    true = truth.drop(columns="date").mean()
    errors = (f"{1e4 * np.sqrt(np.square(found - true).mean()):.1f}" for found in (premia, theirs["premia"]))
    notes = f"error {' against '.join(errors)} bp; {ours[MEMORY]} against {theirs['MB']} MB"
    yield compared("a premia window", ours["seconds"], theirs["seconds"] * DRAWS / BASELINE_DRAWS, notes=notes)


def deep_policy(yardstick: Path) -> Iterator[Row]:
    """As in the baseline, the one window then serves 120 months."""
    panel = simulated_panel(yardstick, 420, *POLICY_SIZE)[0]
    months = [rows for _, rows in panel.groupby("date")]
    with one_core() as api:
        ours = fit(
            api, pd.concat(months[:301]), kind="policy", costs=False, max_short=None, train_months=240, valid_months=60
        )
        export = zipfile.ZipFile(io.BytesIO(api.get("/v1/models/model/export").content))
    model = Model.from_arrays(
        safetensors.numpy.load(export.read("model.safetensors")), json.loads(export.read("model.json"))
    )
    earned = utility([model.predict(rows[model.characteristics]).weights @ rows.ret_next for rows in months[300:]])
    theirs = run_baseline(yardstick / "plain_policy.py", panel)
    notes = f"utility {earned:.4f} against {theirs['utility']:.4f}; {ours[MEMORY]} against {theirs['MB']} MB"
    yield compared("a deep policy window", ours["seconds"], theirs["seconds"], notes=notes)


def workers(yardstick: Path) -> Iterator[Row]:
    """Twenty windows on two workers and on one. The second also serves as ten times two smaller fits."""
    panel = simulated_panel(yardstick, 240, *PREMIA_SIZE)[0]
    with service(workers=2) as api:
        two = fit(api, panel, kind="premia", estimator="nn-j1-m")
    with one_core() as api:
        tenths = {
            "assets": fit(
                api,
                simulated_panel(yardstick, 240, PREMIA_SIZE[0] // 10, PREMIA_SIZE[1])[0],
                kind="premia",
                estimator="nn-j1-m",
            ),
            "months": fit(api, simulated_panel(yardstick, 24, *PREMIA_SIZE)[0], kind="premia", estimator="nn-j1-m"),
        }
        one = fit(api, panel, kind="premia", estimator="nn-j1-m")
    yield compared("20 premia windows on two workers, beside one", two["seconds"], one["seconds"])
    for name, tenth in tenths.items():
        notes = f"{tenth[MEMORY]} against {one[MEMORY]} MB"
        yield compared(f"a tenth of the {name}, beside the whole", tenth["seconds"], one["seconds"], notes=notes)
