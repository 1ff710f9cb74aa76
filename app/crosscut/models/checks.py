"""Refuse, at submission, a spec that its panel cannot support."""

import math

from crosscut.limits import Limits
from crosscut.models.plan import Plan
from crosscut.problems import ProblemError, quote
from crosscut.store.tables import PanelMonth
from crosscut_engine.months import format_month
from crosscut_engine.premia.architectures import most_weights
from crosscut_engine.specs import PolicySpec, PremiaSpec


def check_plan(plan: Plan, limits: Limits) -> None:
    if not plan.columns:
        raise ProblemError(422, "The panel has no characteristics. Upload one that has, or estimate betas from it.")
    fitted = [plan.panel.months[month] for month in sorted({m for window in plan.windows for m in window.months})]
    every = [plan.panel.months[month] for month in sorted({*(month.month for month in fitted), *plan.scores})]
    if isinstance(plan.spec, PremiaSpec):
        _check_size(plan.spec, len(plan.columns), limits)
        _check_premia(plan.spec, plan, fitted, every)
    else:
        _check_policy(plan.spec, plan, every)


def require_market_caps(months: list[PanelMonth], what: str) -> None:
    if bare := [month for month in months if not month.with_market_cap]:
        detail = (
            f"{what} needs market caps, and {format_month(bare[0].month)} has none. "
            "Upload the panel with a `market_cap` column, or do without it."
        )
        raise ProblemError(422, detail)


def require_size_classes(plan: Plan) -> None:
    require_market_caps([max(plan.panel.months.values(), key=lambda month: month.with_market_cap)], "A size class")


def _check_size(spec: PremiaSpec, characteristics: int, limits: Limits) -> None:
    """A screened network sees few inputs, and a policy's layers are fixed."""
    if spec.method.searched:
        limits.check("max_draws", spec.search.draws, "Lower `search.draws`", 422)
    if spec.method.neural and not spec.screen:
        limits.check(
            "max_network_weights", most_weights(characteristics), "Use the screen or a smaller `universe`", 422
        )


def _check_premia(spec: PremiaSpec, plan: Plan, fitted: list[PanelMonth], every: list[PanelMonth]) -> None:
    _refuse_repeats(list(spec.penalty.multipliers), "multipliers")
    _ = plan.multipliers  # refuses an unknown name
    if spec.method.value_weighted:
        require_market_caps(fitted, f"The estimator {spec.estimator}")
    if spec.penalty.row_weights != "equal":
        require_market_caps(fitted, "`row_weights`")
    if spec.universe.exclude_microcaps:
        require_market_caps(every, "`exclude_microcaps`")


def _check_policy(spec: PolicySpec, plan: Plan, months: list[PanelMonth]) -> None:
    _refuse_repeats([name for names in spec.groups.values() for name in names], "groups")
    _ = plan.groups  # refuses an unknown name
    smallest = min(months, key=lambda month: month.assets)
    if spec.max_weight is not None and spec.max_weight < 1 / smallest.assets:
        detail = (
            f"Weights cannot sum to one with max_weight={spec.max_weight:g}: {format_month(smallest.month)} has "
            f"{smallest.assets} assets. The smallest cap that works is {math.ceil(1e6 / smallest.assets) / 1e6:g}."
        )
        raise ProblemError(422, detail)
    if spec.benchmark == "value":
        require_market_caps(months, "The value benchmark")
    # A later month with none goes on paying the last median.
    if spec.costs is True and not months[0].with_half_spread:
        detail = (
            f"costs=true needs half-spreads from the first month, and {format_month(months[0].month)} has none. "
            "Upload the panel with a `half_spread` column, or set `costs` to a flat rate."
        )
        raise ProblemError(422, detail)


def _refuse_repeats(names: list[str], field: str) -> None:
    seen: set[str] = set()
    for name in names:
        if name.casefold() in seen:
            raise ProblemError(422, f"Characteristic {quote(name)} appears twice in `{field}`. Give it once.")
        seen.add(name.casefold())
