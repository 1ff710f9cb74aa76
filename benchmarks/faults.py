"""Seeded faults on real processes, during an upload and during a fit. It starts its own Postgres and Redis."""

import time
from collections import Counter
from itertools import cycle, product
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import pandas as pd
import typer

from benchmarks.report import show
from tests.support.faults import FAULTS, PHASES, cluster


def main(column: str, faults: int = 56, seed: int = 0) -> None:
    """COLUMN is `deployed` or `embedded`. Only a fault that strikes an unfinished job counts."""
    random, struck, slowest = Random(seed), Counter[tuple[str, str]](), 0.0
    with TemporaryDirectory() as folder, cluster(column, Path(folder)) as service:
        try:
            for fault, phase in cycle(product(FAULTS[column], PHASES)):
                start = time.monotonic()
                while not service.run(fault, phase, random.uniform(0, 0.9), random):
                    start = time.monotonic()
                struck[fault, phase] += 1
                slowest = max(slowest, seconds := time.monotonic() - start)
                print(f"{struck.total()}: {fault} during the {phase}, {seconds:.0f} s", flush=True)
                if struck.total() == faults:
                    break
        except BaseException:
            print(Path(folder, "log").read_text()[-8000:])
            raise
    title = f"Every job ended with the undisturbed results, the slowest run in {slowest:.0f} s"
    show(title, pd.Series(struck).unstack().rename_axis("fault").reset_index())


if __name__ == "__main__":
    typer.run(main)
