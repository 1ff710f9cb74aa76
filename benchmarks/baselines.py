"""The plain PyTorch baselines, run unchanged, each in a process of its own with one thread."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.report import Row
from crosscut_engine.arrays import Floats

GAMMA = 5
# A process starts out with its parent's peak, so a small one stands between this and the baseline.
MEASURE = "import resource as r, subprocess as s, sys; s.check_call(sys.argv[1:]); print(r.getrusage(-1).ru_maxrss)"


def run_baseline(script: Path, panel: pd.DataFrame, *options: object) -> Row:
    """What it prints, and its peak memory. Its `seconds` leave out reading and ranking."""
    with TemporaryDirectory() as folder:
        panel.to_parquet(file := Path(folder, "panel.parquet"))
        command = [sys.executable, "-c", MEASURE, sys.executable, script, file, *map(str, options)]
        printed = subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"})
    result, kilobytes = printed.splitlines()
    return json.loads(result) | {"MB": int(kilobytes) // 1024}


def utility(returns: list[float] | Floats) -> float:
    """As plain_policy.py reports it."""
    return float(np.mean(returns) - GAMMA / 2 * np.var(returns, ddof=1))


def compared(work: str, ours: float, theirs: float, **more: object) -> Row:
    row = {"work": work, "ours, s": round(ours, 2), "baseline, s": round(theirs, 1), "ratio": round(theirs / ours, 1)}
    print(row | more, file=sys.stderr, flush=True)
    return row | more
