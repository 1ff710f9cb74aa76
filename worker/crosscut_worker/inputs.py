"""What a fit's units read from the store. Each process keeps what it is likely to need again."""

from functools import lru_cache

import numpy as np
from cachetools import LRUCache

from crosscut.models.plan import Plan, load_plan
from crosscut.store.blocks import read_arrays
from crosscut.store.database import Store
from crosscut_engine.arrays import CrossSection, Floats
from crosscut_engine.transforms import transform

CACHE_BYTES = 512 * 2**20

# Expanding windows read the same months again and again.
_scores: LRUCache[tuple[str, str], Floats] = LRUCache(CACHE_BYTES, getsizeof=lambda scores: scores.nbytes)


@lru_cache(maxsize=4)
def plan_of(store: Store, job_id: str) -> Plan:
    with store.read() as session:
        return load_plan(session, job_id)


def read_section(store: Store, plan: Plan, month: int, with_returns: bool) -> CrossSection:
    """Reads only the blocks that the plan's keys cover."""
    stored = plan.panel.months[month]
    key = stored.characteristics, plan.spec.transform
    with store.read() as session:
        scores = _scores.get(key)
        if scores is None:
            scores = transform(read_arrays(session, [stored.characteristics])[0], plan.spec.transform)
            if scores.nbytes <= CACHE_BYTES:
                _scores[key] = scores
        returns = read_arrays(session, [stored.returns])[0] if with_returns else np.full(len(scores), np.nan)
        market_cap = read_arrays(session, [stored.market])[0]["market_cap"] if plan.reads_market else None
    return CrossSection(month, scores, returns, market_cap)
