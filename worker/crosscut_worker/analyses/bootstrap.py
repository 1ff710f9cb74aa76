import numpy as np
import polars as pl

from crosscut.analyses.schemas import Bootstrap
from crosscut_engine.fitting import naming
from crosscut_engine.months import format_month
from crosscut_engine.networks.devices import choose_device
from crosscut_engine.premia.bootstrap import Histories, bootstrap, premium_errors
from crosscut_engine.selection import penalty_multipliers
from crosscut_engine.windows import first_fitted_on
from crosscut_worker.analyses.context import Context, Tables
from crosscut_worker.fits import read_fit, window_months


def analyse(context: Context, request: Bootstrap) -> Tables:
    plan, lease, by = context.plan, context.lease, context.grouping(request.by)
    device, fitted_on = choose_device(context.service.settings.device, plan.spec), first_fitted_on(plan.windows)
    tables, multipliers = [], penalty_multipliers(context.spec, context.names)
    for stored in context.outputs("window", (context.piece.windows[0], context.piece.windows[-1])):
        window, fitted = plan.fits[stored.month].window, read_fit(context.store, stored.block, stored.details)
        months = window_months(lease, plan, window)
        with naming(window):
            histories = Histories(
                np.concatenate([m.ids for m in months]), np.concatenate([m.group_names(by) for m in months])
            )
            sections = [month.section() for month in lease.each(months)]
            networks = bootstrap(
                sections, histories, fitted, context.spec, request.resamples, device, lease.tick, multipliers
            )
        for section in lease.each(section for section in sections if fitted_on[section.month] == window):
            medians, means = premium_errors(fitted, networks, section.scores)
            columns = {"characteristic": context.names, "median_error": medians, "mean_error": means}
            tables.append(pl.DataFrame({"month": format_month(section.month), **columns}))
    return [pl.concat(tables)]
