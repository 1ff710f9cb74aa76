from collections.abc import Iterator

import numpy as np
import polars as pl

from crosscut.analyses.schemas import Bootstrap
from crosscut.models.month import ModelMonth
from crosscut_engine.arrays import Floats
from crosscut_engine.fitted import Fitted
from crosscut_engine.fitting import naming
from crosscut_engine.history import unit_scores
from crosscut_engine.months import format_month
from crosscut_engine.networks.devices import choose_device
from crosscut_engine.premia.bootstrap import Histories, bootstrap, premium_errors
from crosscut_engine.premia.pooled.bootstrap import slope_errors
from crosscut_engine.selection import penalty_multipliers
from crosscut_engine.windows import Window
from crosscut_worker.analyses.context import Context, Tables
from crosscut_worker.fits import read_fit
from crosscut_worker.prepared import prepared_months

SCHEMA = {"month": str, "characteristic": str, "median_error": float, "mean_error": float}
# For each month that a window gives raw premia to, the errors of its medians and of its means.
Errors = Iterator[tuple[int, Floats, Floats]]


def analyse(context: Context, request: Bootstrap) -> Tables:
    resample, tables = _pooled if context.spec.method.pooled else _refitted, [pl.DataFrame(schema=SCHEMA)]
    for stored in context.outputs("window", (context.piece.windows[0], context.piece.windows[-1])):
        window, fitted = context.plan.fits[stored.month].window, read_fit(context.store, stored.block, stored.details)
        with naming(window):
            for month, medians, means in resample(context, request, window, fitted):
                columns = {"characteristic": context.names, "median_error": medians, "mean_error": means}
                tables.append(pl.DataFrame({"month": format_month(month), **columns}))
    return [pl.concat(tables)]


def _refitted(context: Context, request: Bootstrap, window: Window, fitted: Fitted) -> Errors:
    spec, lease, by = context.spec, context.lease, context.grouping(request.by)
    months = [ModelMonth(context.store, context.plan, month) for month in lease.each(window.months)]
    histories = Histories(np.concatenate([m.ids for m in months]), np.concatenate([m.group_names(by) for m in months]))
    sections = [month.section() for month in lease.each(months)]
    device, multipliers = choose_device(context.service.settings.device, spec), penalty_multipliers(spec, context.names)
    networks = bootstrap(sections, histories, fitted, spec, request.resamples, device, lease.tick, multipliers)
    for section in lease.each(sections):
        if context.plan.summarised_by[section.month] == window:
            yield section.month, *premium_errors(fitted, networks, section.scores)


def _pooled(context: Context, request: Bootstrap, window: Window, fitted: Fitted) -> Errors:
    spec, lease, by = context.spec, context.lease, context.grouping(request.by)
    assets = {}
    for month in context.months((window.first, window.last)):
        rows = np.isfinite(month.returns)
        assets[month.month] = month.ids[rows], month.group_names(by)[rows]
    digests, multipliers = prepared_months(lease, context.plan, window), penalty_multipliers(spec, context.names)
    errors = slope_errors(digests, assets, fitted, spec, request.resamples, lease.tick, multipliers)
    for number, summarised_by in context.plan.summarised_by.items():
        if summarised_by == window:
            units = unit_scores(ModelMonth(context.store, context.plan, number).scores(), spec.transform)[1]
            yield number, errors / units, errors / units
