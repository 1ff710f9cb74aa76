"""Fit one window of either kind of model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch

from crosscut_engine.arrays import CrossSection
from crosscut_engine.errors import UnfittableError
from crosscut_engine.fitted import Fitted
from crosscut_engine.months import format_month
from crosscut_engine.networks.training import Tick, no_tick
from crosscut_engine.policy.fit import fit_policy
from crosscut_engine.premia.fit import fit_premia
from crosscut_engine.premia.pooled.digest import Digest, digest
from crosscut_engine.premia.pooled.fit import fit_pooled
from crosscut_engine.selection import group_numbers, penalty_multipliers
from crosscut_engine.specs import PremiaSpec, Spec
from crosscut_engine.windows import Window


def prepare(section: CrossSection, spec: Spec) -> CrossSection | Digest:
    """A month as `fit_window` takes it. It is the same for every window, so it is worth keeping."""
    return digest(section, spec) if isinstance(spec, PremiaSpec) and spec.method.pooled else section


def fit_window(
    months: Sequence[Any], spec: Spec, names: Sequence[str], device: torch.device, tick: Tick = no_tick
) -> Fitted:
    """`months` are the window's closed ones, oldest first, each from `prepare`."""
    if isinstance(spec, PremiaSpec):
        fit = fit_pooled if spec.method.pooled else fit_premia
        fitted = fit(months, spec, device, tick, penalty_multipliers(spec, names))
    else:
        fitted = fit_policy(months, spec, device, tick, group_numbers(spec, names))
    if screen := fitted.details.get("screen"):
        screen["characteristics"] = [names[at] for at in screen["characteristics"]]
        screen["pairs"] = [[names[at] for at in pair] for pair in screen["pairs"]]
    return fitted


@contextmanager
def naming(window: Window) -> Iterator[None]:
    """A failure to fit is reported with the window's months."""
    try:
        yield
    except UnfittableError as error:
        name = f"{format_month(window.first)} to {format_month(window.last)}"
        raise UnfittableError(f"The window of months {name} cannot be fitted. {error}") from None
