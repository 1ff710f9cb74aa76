"""Whether enough of a month's returns are in for it to be trained on."""

from collections import deque
from statistics import median

import numpy as np

from crosscut_engine.arrays import Floats

# A month closes once it has this much of the usual number of returns, or of their usual share of the assets.
CLOSES_AT = 0.5
USUAL_MONTHS = 12


class Closing:
    """Is shown months in order. What is usual is learnt from the panel, because some have few returns in any month."""

    def __init__(self, *examples: Floats) -> None:
        """`examples` are the returns of the months before or, at a panel's start, of its second month."""
        self._recent: deque[tuple[int, float]] = deque(maxlen=USUAL_MONTHS)
        for returns in examples:
            self._remember(returns)

    def completeness(self, returns: Floats) -> float:
        """How much of the usual a month has. With nothing to go by, any return is enough."""
        count = int(np.isfinite(returns).sum())
        if not count or not self._recent:
            return float(count > 0)
        usual_count, usual_share = map(median, zip(*self._recent, strict=True))
        return max(count / usual_count, count / len(returns) / usual_share)

    def _remember(self, returns: Floats) -> None:
        if count := int(np.isfinite(returns).sum()):
            self._recent.append((count, count / len(returns)))

    def closes(self, returns: Floats) -> bool:
        """Judge the next month, and remember it."""
        enough = self.completeness(returns) >= CLOSES_AT
        self._remember(returns)
        return enough
