"""The engine beside its baselines, with one thread, on the CPU or a GPU. It needs no server."""

import math
import tracemalloc
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from benchmarks.baselines import compared, run_baseline, utility
from benchmarks.report import Row, from_yardstick, simulated_panel, timed
from crosscut_engine.arrays import CrossSection
from crosscut_engine.networks.devices import CPU, rough_dtype
from crosscut_engine.networks.members import Member
from crosscut_engine.networks.search import Budget, search
from crosscut_engine.networks.training import no_tick
from crosscut_engine.policy.fit import fit_policy, score_policy
from crosscut_engine.premia.fit import fit_premia
from crosscut_engine.premia.folds import Folds
from crosscut_engine.premia.sample import build_sample
from crosscut_engine.premia.scoring import score_premia
from crosscut_engine.specs import PolicySpec, PremiaSpec, Transform
from crosscut_engine.transforms import transform

PREMIA_SIZE, POLICY_SIZE = (4500, 103), (1422, 157)
DRAWS = 80
# Neither side can stop early within five epochs.
EPOCHS = {"cpu": 2, "cuda": 5}


def sections_of(panel: pd.DataFrame, method: Transform) -> list[CrossSection]:
    return [
        CrossSection(at, transform(rows.filter(regex=r"^c\d+$").to_numpy(np.float32), method), rows.ret_next.to_numpy())
        for at, (_, rows) in enumerate(panel.groupby("date"))
    ]


def same_work(yardstick: Path, device: torch.device) -> Iterator[Row]:
    """The baseline's own draws, folds and steps, with its batch norm, dropout and penalty, and its validation."""
    plain, epochs = from_yardstick(yardstick, "plain_premia"), EPOCHS[device.type]
    sections = sections_of(simulated_panel(yardstick, 12, *PREMIA_SIZE)[0], "rank_normal")
    random = np.random.default_rng(0)
    draws = [plain.draw_settings(random, PREMIA_SIZE[1]) for _ in range(DRAWS)]
    members = [
        Member(tuple(draw["widths"]), seed, draw["lr"], jacobian_l1=draw["penalty"], dropout=draw["dropout"])
        for seed, draw in enumerate(draws)
    ]
    spec = PremiaSpec(kind="premia", screen=False, batch_norm=True, dropout=True)
    folds = Folds(build_sample(sections, spec), spec, None, 11, device, no_tick)
    widest, rows = max(member.widths[0] for member in members), folds.rows
    objectives = [
        replace(fold.objective, widest=widest, epoch_steps=math.ceil(len(fold.objective.train) / plain.BATCH))
        for fold in folds.validated()
    ]
    samples = [(rows.x[o.train], rows.y[o.train], (rows.x[o.valid], rows.y[o.valid])) for o in objectives]

    # The first call of each pays for loading kernels.
    plain.train(draws[0], *samples[0], epochs=1)
    search(objectives[:1], members[:1], Budget(1, 1))
    ours = timed(search, objectives, members, Budget(epochs, epochs))
    theirs = timed(lambda: [plain.train(draw, *sample, epochs=epochs) for draw in draws for sample in samples])

    # For each row: two products with the first layer's weights and six with each other's, and one each to validate.
    first = sum(PREMIA_SIZE[1] * member.widths[0] for member in members)
    rest = sum(a * b for member in members for a, b in pairwise(member.widths))
    products = sum(len(o.train) * (2 * first + 6 * rest) + len(o.valid) * (first + rest) for o in objectives)
    rate, dtype = 2 * epochs * products / ours / 1e9, rough_dtype(rows.x, PREMIA_SIZE[1])
    peaks = ", ".join(f"{_matrix_rate(device, each):.0f} in {each}" for each in dict.fromkeys([dtype, torch.float32]))
    work = f"{DRAWS} draws, {epochs} epochs, no halving, no screen"
    yield compared(work, ours, theirs, notes=f"{rate:.0f} GFLOP/s, against {peaks}")


def linear_policy(yardstick: Path, device: torch.device) -> Iterator[Row]:
    panel = simulated_panel(yardstick, 420, *POLICY_SIZE)[0]
    sections, spec = (
        sections_of(panel, "rank"),
        PolicySpec(kind="policy", network="linear", train_months=240, valid_months=60, costs=False, max_short=None),
    )
    fitted, ours = fit_policy(sections[:300], spec, device), timed(fit_policy, sections[:300], spec, device)
    earned = utility([score_policy(fitted, each.scores, None, spec) @ each.returns for each in sections[300:]])
    theirs = run_baseline(yardstick / "plain_policy.py", panel, "--linear", "--device", device)
    notes = f"utility {earned:.4f} against {theirs['utility']:.4f}"
    yield compared("a linear policy window", ours, theirs["seconds"], notes=notes)


def fama_macbeth(yardstick: Path, _: torch.device) -> Iterator[Row]:
    from linearmodels import FamaMacBeth

    sections = sections_of(simulated_panel(yardstick, 418, *POLICY_SIZE)[0], "rank_normal")
    index = pd.MultiIndex.from_tuples([(at, each.month) for each in sections for at in range(len(each.scores))])
    x = pd.DataFrame(np.vstack([each.scores for each in sections]), index, dtype=float).add_prefix("c").assign(one=1.0)
    y, spec = (
        pd.Series(np.concatenate([each.returns for each in sections]), index),
        PremiaSpec(kind="premia", estimator="ols"),
    )
    means = []

    def ours() -> None:
        slopes = [score_premia(fit_premia([each], spec, CPU), each.scores[:1]).sensitivities[0] for each in sections]
        means.append(np.mean(slopes, axis=0))

    seconds = timed(ours), timed(lambda: means.append(FamaMacBeth(y, x).fit().params.to_numpy()[:-1]))
    tracemalloc.start()
    ours()
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    notes = f"premia agree to {np.abs(means[0] - means[1]).max():.0e}; {peak:.0f} MB beyond the data"
    yield compared(f"monthly Fama-MacBeth, {len(x):,} rows by 157", *seconds, notes=notes)


def forty_windows(yardstick: Path, device: torch.device) -> Iterator[Row]:
    """With their transforms and scoring."""
    panel, spec = simulated_panel(yardstick, 480, *PREMIA_SIZE)[0], PremiaSpec(kind="premia", estimator="nn-j1-m")

    def fit_all() -> None:
        sections = sections_of(panel, spec.transform)
        for start in range(0, len(sections), 12):
            fitted = fit_premia(sections[start : start + 12], spec, device)
            for section in sections[start + 12 : start + 24]:
                score_premia(fitted, section.scores)

    seconds = round(timed(fit_all), 1)
    memory = f"{torch.cuda.max_memory_allocated() / 2**20:.0f} MB on the GPU" if device.type == "cuda" else ""
    yield {"work": "40 annual premia windows", "ours, s": seconds, "notes": memory}


def _matrix_rate(device: torch.device, dtype: torch.dtype) -> float:
    """GFLOP/s, at the best of several sizes."""

    def rate(size: int) -> float:
        matrix = torch.randn(size, size, device=device, dtype=dtype)
        return 2 * size**3 / min(timed(lambda: (matrix @ matrix)[0, 0].item()) for _ in range(10)) / 1e9

    return max(map(rate, (256, 512, 1024) if device == CPU else (4096, 8192)))
