"""Which estimate a model serves as its `premium`, and the evidence behind the calibrated one."""

from crosscut.models.served import Served
from crosscut.models.summaries import SLOPES, read_summary
from crosscut.store.database import Store
from crosscut_engine.premia.calibrated import Calibration
from crosscut_engine.premia.statistics import Smoothing
from crosscut_engine.specs import PremiaSpec


def calibrated_by_default(served: Served[PremiaSpec], by: str | None) -> bool:
    """The paper's estimators serve its trailing mean of `raw`, but not for a group: that is not fitted within it.

    A model from release 0.1.0, whose spec has format 1, goes on serving what it has served.
    """
    return served.spec.method.pooled or (by is not None and served.spec_format > 1)


def calibration(
    store: Store, served: Served[PremiaSpec], by: str | None, group: str, smoothing: Smoothing
) -> Calibration:
    slopes = read_summary(store, served, SLOPES, by)
    noise = slopes.noise[slopes.cells_of(group)]
    return Calibration(slopes.series(group), noise, smoothing)
