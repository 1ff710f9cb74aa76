"""The distribution of one month's sensitivities across assets, by group."""

import numpy as np
from scipy.special import betainc, ndtr

from crosscut_engine.arrays import Flags, Floats, Integers
from crosscut_engine.groups import Groups

# The percentile band at multiplier m holds the share of assets that m standard deviations would.
PERCENTILE_MULTIPLIERS = (1, 2, 3)
QUANTILES = {"min": 0.0, "q1": 0.25, "median": 0.5, "q3": 0.75, "max": 1.0} | {
    f"{side}_{multiplier}": float(ndtr(sign * multiplier))
    for side, sign in (("lower", -1), ("upper", 1))
    for multiplier in PERCENTILE_MULTIPLIERS
}
# The order in which they are stored.
STATISTICS = [*QUANTILES, "mean", "median_error", "mean_error", "outliers", "near_zero"]
NEAR_ZERO = 5e-4  # Kapetanios and Kempf, section 4.10
FENCE = 1.5  # their footnote 28


def differ_by_asset(sensitivities: Floats) -> Flags:
    """Which columns are neither the same for every asset nor unidentified."""
    return np.nan_to_num(np.ptp(sensitivities, axis=0)) > 0


def describe(sensitivities: Floats, groups: Groups) -> Floats:
    """`STATISTICS` (statistics, groups, characteristics) of `sensitivities`, or of one row that every asset shares."""
    counts = groups.counts()
    described = np.full((len(STATISTICS), len(counts), sensitivities.shape[1]), np.nan)
    if not counts.any():
        return described
    # Most columns are the same for every asset, and one row describes those.
    varying = differ_by_asset(sensitivities)
    described[:, counts > 0] = _describe(sensitivities[:1].T.astype(np.float64), np.ones(1, dtype=int))
    if varying.any():
        columns = sensitivities.T[varying].take(groups.order(), axis=1).astype(np.float64)
        described[np.ix_(np.arange(len(STATISTICS)), counts > 0, varying)] = _describe(columns, counts[counts > 0])
    return described


def _describe(columns: Floats, counts: Integers) -> Floats:
    """`columns` is (characteristics, assets), with the assets group after group. It is sorted in place."""
    starts = counts.cumsum() - counts
    for start, count in zip(starts.tolist(), counts.tolist(), strict=True):
        columns[:, start : start + count].sort(axis=1)

    def total(values: Floats | Flags) -> Floats:
        return np.add.reduceat(values, starts, axis=1, dtype=np.float64)

    def each(values: Floats) -> Floats:
        return values.repeat(counts, axis=-1)

    found = {}
    for name, share in QUANTILES.items():
        position = share * (counts - 1)
        below, above = (columns[:, starts + pick(position).astype(int)] for pick in (np.floor, np.ceil))
        found[name] = below + (above - below) * (position % 1)
    found["mean"] = total(columns) / counts

    # What resampling the assets without end would give (section 2.5, alternative 2). The chance that each sorted
    # value is the resample's median has a closed form: Maritz and Jarrett (1978).
    sizes = each(counts.astype(np.float64))
    rank, middle = np.arange(len(sizes)) - starts.repeat(counts), (sizes + 1) / 2
    chance = betainc(middle, middle, (rank + 1) / sizes) - betainc(middle, middle, rank / sizes)
    gaps = columns - each(found["median"])
    found["median_error"] = np.sqrt((total(chance * np.square(gaps)) - np.square(total(chance * gaps))).clip(0))
    found["mean_error"] = np.sqrt(total(np.square(columns - each(found["mean"])))) / counts

    reach = FENCE * (found["q3"] - found["q1"])
    found["outliers"] = total((columns < each(found["q1"] - reach)) | (columns > each(found["q3"] + reach)))
    found["near_zero"] = total(np.abs(columns) <= NEAR_ZERO) / counts
    stacked = np.stack([found[name].T for name in STATISTICS])
    return np.where(np.isnan(found["mean"].T), np.nan, stacked)
