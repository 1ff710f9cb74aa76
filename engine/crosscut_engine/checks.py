"""Refuse, before any training, a spec that its panel cannot support."""

from collections.abc import Mapping, Sequence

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


def _check_premia(spec: PremiaSpec, fitted: list[Counts], every: list[Counts]) -> None:
    if spec.method.value_weighted:
        require_market_caps(fitted, f"The estimator {spec.estimator}")
    if spec.penalty.row_weights != "equal":
        require_market_caps(fitted, "`row_weights`")
    if spec.universe.exclude_microcaps:
        require_market_caps(every, "`exclude_microcaps`")
