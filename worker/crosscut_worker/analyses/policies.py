from collections.abc import Iterator
from functools import cache

from crosscut_engine.arrays import CrossSection
from crosscut_engine.fitted import Fitted
from crosscut_worker.analyses.context import Context
from crosscut_worker.fits import read_fit


def serving_policies(context: Context, span: tuple[int, int]) -> Iterator[tuple[Fitted, CrossSection]]:
    """Each closed month, with the policy that served it."""
    windows = {window.month: window for window in context.outputs("window")}
    known_at = {output.month: output.known_at for output in context.outputs("weights", span)}
    fit = cache(lambda month: read_fit(context.store, windows[month].block, windows[month].details))
    return ((fit(known_at[month.month]), month.section()) for month, _ in context.served("weights", span))
