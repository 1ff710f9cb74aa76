"""Refuse, before any training, a spec that its panel cannot support."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from crosscut_engine.arrays import Floats
from crosscut_engine.counts import Counts, require_market_caps
from crosscut_engine.errors import UnfittableError
from crosscut_engine.policy.planning import check_policy
from crosscut_engine.selection import group_numbers, penalty_multipliers
from crosscut_engine.specs import PremiaSpec, Spec
from crosscut_engine.windows import Window


def check_fit(spec: Spec, names: Sequence[str], months: Mapping[int, Counts], windows: Sequence[Window]) -> None:
    if not names:
        raise UnfittableError("The panel has no characteristics. Use one that has, or estimate betas from it.")
    read = {month for window in windows for month in window.months}
    fitted = [months[month] for month in sorted(read)]
    every = [months[month] for month in sorted(months) if month in read or month >= windows[0].known_at]
    if isinstance(spec, PremiaSpec):
        penalty_multipliers(spec, names)
        _check_premia(spec, fitted, every)
    else:
        group_numbers(spec, names)
        check_policy(spec, every)


def require_variation(months: Iterable[Floats]) -> None:
    """Refuse a panel whose raw values (assets, characteristics) never differ within a month. Most pass at the first."""
    for values in months:
        if len(values) and (np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0)).any():
            return
    raise UnfittableError(
        "No characteristic differs between assets in any month, so there is no cross-section to fit. If they are "
        "factor returns, upload them as factors, and estimate `betas` on them."
    )


def _check_premia(spec: PremiaSpec, fitted: list[Counts], every: list[Counts]) -> None:
    if max(month.assets for month in fitted) < 2:
        raise UnfittableError("No month has two assets, so there is no cross-section to price. Upload more assets.")
    if spec.method.value_weighted:
        require_market_caps(fitted, f"The estimator {spec.estimator}")
    if spec.penalty.row_weights != "equal":
        require_market_caps(fitted, "`row_weights`")
    if spec.universe.exclude_microcaps:
        require_market_caps(every, "`exclude_microcaps`")
