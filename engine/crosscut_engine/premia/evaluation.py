"""Out-of-sample fit. Each argument has an entry for every asset and month that has a return."""

import numpy as np

from crosscut_engine.arrays import Floats, Integers, ratio


def cross_sectional_r2(cells: Integers, assets: Integers, returns: Floats, forecasts: Floats) -> Floats:
    """Kapetanios and Kempf, eq. 38, in each cell. An asset's mean error is weighted by its number of months."""
    width = assets.max(initial=0) + 1
    histories, history = np.unique(cells * width + assets, return_inverse=True)
    months = np.bincount(history)
    unexplained, total = (
        np.bincount(histories // width, np.square(np.bincount(history, values)) / months)
        for values in (returns - forecasts, returns)
    )
    return 1 - ratio(unexplained, total)


def predictive_r2(cells: Integers, returns: Floats, priced: Floats) -> Floats:
    """Their eq. 39, in each cell. `priced` is the characteristics times the premia known at the time."""
    return 1 - ratio(np.bincount(cells, np.square(returns - priced)), np.bincount(cells, np.square(returns)))
