"""Refuse, at submission, a model that is past a limit or that its panel cannot support."""

from crosscut.limits import Limits
from crosscut.models.month import ModelMonth
from crosscut.models.plan import Plan
from crosscut.store.database import Store
from crosscut_engine.checks import check_fit, require_variation
from crosscut_engine.counts import require_market_caps
from crosscut_engine.premia.architectures import most_weights
from crosscut_engine.specs import PremiaSpec


def check_plan(store: Store, plan: Plan, limits: Limits) -> None:
    spec = plan.spec
    check_fit(spec, plan.characteristics, plan.panel.months, plan.windows)
    require_variation(ModelMonth(store, plan, month).characteristics() for month in plan.panel.months)
    # A screened network sees few inputs, and a policy's layers are fixed.
    if isinstance(spec, PremiaSpec) and spec.method.searched:
        limits.check("max_draws", spec.search.draws, "Lower `search.draws`", 422)
    if isinstance(spec, PremiaSpec) and spec.method.neural and not spec.screen:
        weights = most_weights(len(plan.columns))
        limits.check("max_network_weights", weights, "Use the screen or a smaller `universe`", 422)


def require_size_classes(plan: Plan) -> None:
    require_market_caps([max(plan.panel.months.values(), key=lambda month: month.with_market_cap)], "A size class")
