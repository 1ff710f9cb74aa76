"""Fail a fit that is too large with its cause, before the kernel kills the process without one."""

import os
from contextlib import suppress
from pathlib import Path

from crosscut.models.plan import Plan
from crosscut.problems import ProblemError
from crosscut.settings import Settings
from crosscut_engine.months import format_month
from crosscut_engine.windows import Window

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
# The least that a fit holds of each value: its score and a copy, which for the paper's premia is in float64.
VALUE_BYTES = {"policy": 8, "premia": 12}
# A pooled fit holds each score and history in float16, and five float32 matrices of characteristics for each month.
POOLED_VALUE_BYTES, POOLED_PAIR_BYTES = 4, 20
REMEDY = "Use shorter windows, fewer characteristics or fewer workers on a machine, or give the worker more memory."


def require_room(settings: Settings, plan: Plan, window: Window) -> None:
    needed, room = _needed(plan, window), settings.worker_memory_bytes or _memory()
    if needed > room:
        raise ProblemError(
            507,
            f"The window of months {format_month(window.first)} to {format_month(window.last)} needs at least "
            f"{needed:,} bytes of memory, and the worker has {room:,} (CROSSCUT_WORKER_MEMORY_BYTES). {REMEDY}",
        )


def out_of_memory(error: Exception) -> ProblemError | None:
    """PyTorch reports it as a RuntimeError."""
    if isinstance(error, MemoryError) or any(words in str(error) for words in ("allocate memory", "out of memory")):
        return ProblemError(507, f"The worker ran out of memory. {REMEDY}")
    return None


def _needed(plan: Plan, window: Window) -> int:
    values = sum(plan.panel.months[month].assets for month in window.months) * len(plan.columns)
    if plan.spec.kind == "premia" and plan.spec.method.pooled:
        return values * POOLED_VALUE_BYTES + len(window.months) * len(plan.columns) ** 2 * POOLED_PAIR_BYTES
    return values * VALUE_BYTES[plan.spec.kind]


def _memory() -> int:
    with suppress(OSError, ValueError):
        return int(CONTAINER_LIMIT.read_text())
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
