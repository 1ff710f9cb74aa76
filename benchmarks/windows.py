"""One window at the papers' size, in the engine, on one core or one GPU. It needs no server.

    python -m benchmarks.windows YARDSTICK [--device cuda] [--baselines]

YARDSTICK holds simulate.py and the two plain PyTorch baselines, which run unchanged, on one core, in the same run.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import torch
from threadpoolctl import threadpool_limits

from crosscut_engine.arrays import CrossSection
from crosscut_engine.policy.fit import fit_policy
from crosscut_engine.premia.fit import fit_premia
from crosscut_engine.specs import PolicySpec, PremiaSpec, Spec
from crosscut_engine.transforms import transform

# The baseline's time is linear in its draws, and all 80 would take most of an hour.
BASELINE_DRAWS = 4
POLICY = {"kind": "policy", "train_months": 240, "valid_months": 60}
PREMIA_BASELINE = ["plain_premia.py", "--year", "1980", "--draws", str(BASELINE_DRAWS)]
# By panel size: each case's spec, and its baseline's command.
CASES = {
    (12, 4500, 103): {
        "premia": (PremiaSpec(kind="premia"), PREMIA_BASELINE),
        "premia, no screen": (PremiaSpec(kind="premia", screen=False), None),
    },
    (312, 1422, 157): {
        "linear policy": (PolicySpec(**POLICY, network="linear"), ["plain_policy.py", "--linear"]),
        "deep policy": (PolicySpec(**POLICY), ["plain_policy.py"]),
    },
}


def engine_seconds(panel: pd.DataFrame, spec: Spec, device: torch.device) -> float:
    """The fit alone. As in the baselines, the transform is not timed."""
    sections = [
        CrossSection(
            at, transform(rows.filter(regex=r"^c\d+$").to_numpy(np.float32), spec.transform), rows.ret_next.to_numpy()
        )
        for at, (_, rows) in enumerate(panel.groupby("date"))
    ]
    start = time.perf_counter()
    (fit_premia if isinstance(spec, PremiaSpec) else fit_policy)(sections[:300], spec, device)
    return time.perf_counter() - start


def baseline_seconds(yardstick: Path, panel: pd.DataFrame, command: list[str]) -> float:
    with TemporaryDirectory() as folder:
        panel.to_parquet(file := Path(folder) / "panel.parquet")
        script = [sys.executable, yardstick / command[0], file, *command[1:]]
        printed = subprocess.check_output(script, env=os.environ | {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"})
    return json.loads(printed)["seconds"] * (80 / BASELINE_DRAWS if command is PREMIA_BASELINE else 1)


def main(yardstick: Path, device: torch.device, baselines: bool) -> None:
    sys.path.insert(0, str(yardstick))
    simulate = importlib.import_module("simulate")
    torch.set_num_threads(1)
    threadpool_limits(1)
    # The first fit in a process pays for loading kernels.
    engine_seconds(simulate.to_frames(simulate.simulate(12, 100, 10, 0), 0)[0], PremiaSpec(kind="premia"), device)
    print("| window | engine, s | baseline, s | ratio |\n| --- | --- | --- | --- |")
    for size, cases in CASES.items():
        panel, _ = simulate.to_frames(simulate.simulate(*size, seed=1), seed=1)
        for name, (spec, command) in cases.items():
            ours = engine_seconds(panel, spec, device)
            theirs = baseline_seconds(yardstick, panel, command) if baselines and command else np.nan
            print(f"| {name} | {ours:.2f} | {theirs:.0f} | {theirs / ours:.0f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("yardstick", type=Path)
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--baselines", action="store_true")
    main(**vars(parser.parse_args()))
