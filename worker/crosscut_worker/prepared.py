"""A window's months, ready to fit. Pooled windows read the same months again, so the last window's are kept."""

import threading
from typing import Any

from crosscut.jobs.leases import Lease
from crosscut.models.month import ModelMonth
from crosscut.models.plan import Plan
from crosscut_engine.fitting import prepare
from crosscut_engine.specs import PremiaSpec
from crosscut_engine.windows import Window

# An idle process gives the memory back after this long.
KEPT_SECONDS = 30

_kept: dict[object, Any] = {}
_forgetting = threading.Timer(KEPT_SECONDS, _kept.clear)


def prepared_months(lease: Lease, plan: Plan, window: Window) -> list[Any]:
    """A fit holds them all at once anyway, so keeping one window's adds nothing to the peak memory."""
    global _forgetting
    spec = plan.spec

    def prepared(month: int) -> Any:
        return prepare(ModelMonth(lease.store, plan, month).section(), spec)

    if not (isinstance(spec, PremiaSpec) and spec.method.pooled):
        return [prepared(month) for month in lease.each(window.months)]

    _forgetting.cancel()
    settings = spec.model_dump_json(), tuple(plan.columns)
    keys = {month: (settings, plan.closed_keys[month]) for month in window.months}
    months = {key: kept for key in keys.values() if (kept := _kept.get(key))}
    _kept.clear()
    for month, key in lease.each(keys.items()):
        months[key] = months.get(key) or prepared(month)
    _kept.update(months)
    _forgetting = threading.Timer(KEPT_SECONDS, _kept.clear)
    _forgetting.daemon = True
    _forgetting.start()
    return [months[key] for key in keys.values()]
