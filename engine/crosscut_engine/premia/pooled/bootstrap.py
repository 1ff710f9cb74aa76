"""How a pooled window's slopes move when asset histories are resampled: Kapetanios and Kempf, section 2.5."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosscut_engine.arrays import Floats
from crosscut_engine.fitted import Fitted
from crosscut_engine.networks.search import seed_for
from crosscut_engine.networks.training import Tick, no_tick
from crosscut_engine.premia.bootstrap import resample_counts
from crosscut_engine.premia.pooled.digest import Digest
from crosscut_engine.premia.pooled.fit import RESAMPLES, pool_of
from crosscut_engine.premia.pooled.pool import effective_months
from crosscut_engine.premia.pooled.slopes import Slopes
from crosscut_engine.specs import PremiaSpec


def slope_errors(
    digests: Sequence[Digest],
    assets: Mapping[int, tuple[NDArray[Any], NDArray[Any]]],
    fitted: Fitted,
    spec: PremiaSpec,
    resamples: int,
    tick: Tick = no_tick,
    multipliers: Floats | None = None,
) -> Floats:
    """Each served slope's standard deviation over the resamples. The terms and the networks are held as they are.

    `assets` has, by month, the id and the stratum of each row of its digest.
    """
    errors = np.where(fitted.identified[: len(digests[0].live)], 0.0, np.nan)
    if not (pool := pool_of(digests, spec, multipliers)):
        return errors
    ids, strata = (np.concatenate([assets[month.month][part] for month in pool.months]) for part in (0, 1))
    # An asset's stratum is the one it is in when it first appears.
    _, first, numbers = np.unique(ids, return_index=True, return_inverse=True)
    seed = seed_for(spec.seed, digests[-1].month, RESAMPLES)
    counts = resample_counts(np.unique(strata[first], return_inverse=True)[1], resamples, seed)

    # The slopes are linear in the moments, and the moments are a sum over the assets.
    slopes = Slopes(pool, tick)
    whole, by_asset = slopes.from_first(len(pool.months)), np.zeros((len(first), pool.inputs))
    for at, own in enumerate(np.split(numbers, pool.assets.cumsum()[:-1])):
        x = pool.x(at, slice(None)).astype(np.float32)
        by_asset[own] += x * ((pool.months[at].y - x @ whole) * pool.weights[at] / len(x))[:, None]
        tick()
    resampled = slopes.solve(counts @ by_asset, effective_months(pool.weights))[:, : pool.characteristics]
    errors[pool.live] += fitted.details["weights"]["slopes"] * resampled.std(axis=0, ddof=1)
    return errors
