"""Which months each fit reads, and which months it then serves."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from crosscut_engine.counts import Counts
from crosscut_engine.errors import UnfittableError
from crosscut_engine.months import format_month
from crosscut_engine.policy.planning import POLICY_REFIT_MONTHS, no_window_remedy, resolve_policy
from crosscut_engine.specs import MAX_MONTHS, PolicySpec, PremiaSpec, Spec

# The calendar month, counted from 0, of the last return in a year's window.
YEAR_END = {"calendar_year": 11, "fiscal_year": 5, "month": 0}


@dataclass(frozen=True)
class Window:
    first: int
    last: int
    months: tuple[int, ...]  # the closed ones from `first` to `last`

    @property
    def known_at(self) -> int:
        """The month of the last return read. The fit can be used from its end."""
        return self.last + 1

    @property
    def skipped(self) -> int:
        return self.last - self.first + 1 - len(self.months)


def resolve(spec: Spec, months: Sequence[Counts], identified: bool = True) -> Spec:
    """Fill in the defaults that depend on the panel or on other fields. `identified` says whether assets have ids."""
    if isinstance(spec, PremiaSpec):
        if not spec.method.pooled:
            return spec.model_copy(update={"window_months": spec.fitted_months, "history": False})
        if spec.history and not identified:
            raise UnfittableError("`history` follows each asset from month to month. Give `assets`.")
        return spec.model_copy(update={"history": identified and spec.history is not False})
    return resolve_policy(spec, months, identified)


def schedule(spec: Spec, first_month: int, closed: Sequence[int]) -> list[Window]:
    """The windows of a resolved spec, oldest first. `closed` lists, in order, the months that have returns.

    A window exists only if its last month is closed. Looking at later months to decide would be look-ahead.
    """
    if not closed:
        raise UnfittableError("The panel has no returns, so there is nothing to fit. Upload one that has.")
    if isinstance(spec, PolicySpec):
        windows = _policy_windows(spec, closed)
        need = f"train_months={spec.train_months} followed by valid_months={spec.valid_months}"
        remedy = no_window_remedy(closed)
    elif spec.method.pooled:
        windows = _pooled_windows(spec, closed)
        need = f"returns that span {spec.refit_months} months"
        remedy = "Upload a longer panel, or use the estimator ols and set refit to month."
    else:
        windows = _premia_windows(spec, first_month, closed)
        need = f"window_months={spec.fitted_months} ending on a refit={spec.refit} boundary"
        remedy = "Upload a longer panel, lower window_months, or set refit to month."
    if not windows:
        raise UnfittableError(
            f"There is no window to fit. The spec needs {need}, and the panel has {len(closed)} months with returns, "
            f"from {format_month(closed[0])} to {format_month(closed[-1])}. {remedy}"
        )
    return windows


def serving(windows: Sequence[Window], month: int) -> Window | None:
    """The latest window known at the end of `month`."""
    known = bisect_right(windows, month, key=lambda window: window.known_at)
    return windows[known - 1] if known else None


def first_fitted_on(windows: Sequence[Window]) -> dict[int, Window]:
    return {month: window for window in reversed(windows) for month in window.months}


def summarised_by(spec: PremiaSpec, windows: Sequence[Window], months: Iterable[int]) -> dict[int, Window]:
    """The window whose sensitivities give each month its raw premia. For `pooled`, that is the one that serves it."""
    if not spec.method.pooled:
        return first_fitted_on(windows)
    return {month: window for month in months if (window := serving(windows, month))}


def _ends_refit_period(spec: PremiaSpec, month: int) -> bool:
    return (month + 1 - YEAR_END[spec.refit]) % spec.refit_months == 0


def _pooled_windows(spec: PremiaSpec, closed: Sequence[int]) -> list[Window]:
    """The first comes as soon as the months span one refit's, and the others at the usual times."""
    lasts = [last for last in closed if last - closed[0] + 1 >= spec.refit_months]
    return [
        _window(max(closed[0], last + 1 - (spec.window_months or MAX_MONTHS)), last, closed)
        for last in lasts
        if last == lasts[0] or _ends_refit_period(spec, last)
    ]


def _premia_windows(spec: PremiaSpec, first_month: int, closed: Sequence[int]) -> list[Window]:
    length = spec.fitted_months
    return [
        _window(last - length + 1, last, closed)
        for last in closed
        if _ends_refit_period(spec, last) and last - length + 1 >= first_month
    ]


def _policy_windows(spec: PolicySpec, closed: Sequence[int]) -> list[Window]:
    """Expanding windows: Simon, Weibels and Zimmermann, section 2.4."""
    assert spec.train_months is not None
    assert spec.valid_months is not None
    earliest = closed[0] + spec.train_months + spec.valid_months - 1
    return [
        _window(closed[0], last, closed)
        for last in closed
        if last >= earliest and (last - earliest) % POLICY_REFIT_MONTHS == 0
    ]


def _window(first: int, last: int, closed: Sequence[int]) -> Window:
    return Window(first, last, tuple(closed[bisect_left(closed, first) : bisect_right(closed, last)]))
