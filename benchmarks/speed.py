"""The product beside each baseline, in one run and with the same threads.

YARDSTICK holds simulate.py, plain_premia.py and plain_policy.py. With `--device cuda`, only the engine's cases run, and
no server is needed.
"""

import argparse
from importlib import import_module
from pathlib import Path

import torch
from threadpoolctl import threadpool_limits

from benchmarks.report import show

# Each case is the function of that name, in this module.
CASES = {
    "premia_window": "fits",
    "same_work": "engine",
    "deep_policy": "fits",
    "linear_policy": "engine",
    "fama_macbeth": "engine",
    "workers": "fits",
    "width": "reads",
    "forty_windows": "engine",
}
ON_A_GPU = ["same_work", "forty_windows"]


def main(yardstick: Path, device: torch.device, only: list[str] | None) -> None:
    torch.set_num_threads(1)
    rows = []
    for name in only or (ON_A_GPU if device.type == "cuda" else list(CASES)[:-1]):
        case = getattr(import_module(f"benchmarks.{CASES[name]}"), name)
        with threadpool_limits(1):
            rows += case(yardstick, device) if CASES[name] == "engine" else case(yardstick)
    show("Speed", rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("yardstick", type=Path)
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--only", nargs="+", choices=CASES)
    main(**vars(parser.parse_args()))
