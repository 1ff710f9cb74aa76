"""The second stage of a fit: apply each month's windows to it."""

from collections.abc import Callable
from functools import cache
from itertools import groupby

import numpy as np

from crosscut.jobs.leases import Commit, Lease
from crosscut.models.month import ModelMonth, groupings
from crosscut.models.plan import Role, plan_of
from crosscut.models.summaries import is_summarised, layout
from crosscut.service import Service
from crosscut.store.blocks import BlockWriter
from crosscut.store.tables import Document, Output
from crosscut_engine.arrays import CrossSection, Floats
from crosscut_engine.fitted import Fitted
from crosscut_engine.groups import Groups
from crosscut_engine.policy.fit import score_policy, weight_sensitivities
from crosscut_engine.premia.monthly import Regressions, debiased_slopes, intercept_of, weighted_slopes
from crosscut_engine.premia.scoring import Scored, score_section
from crosscut_engine.premia.spread import STATISTICS, describe
from crosscut_engine.specs import PolicySpec, PremiaSpec
from crosscut_worker.fits import read_fit
from crosscut_worker.outputs import find_outputs, not_yet_made, save_outputs

PER_ASSET = ("sensitivities", "forecasts", "weights")
# How to work out each role's values (rows, columns) and details, if it is wanted.
Roles = dict[Role, Callable[[], tuple[Floats, Document]]]


def run(service: Service, lease: Lease) -> Commit:
    store, plan = service.store, plan_of(service.store, lease.job_id)
    parts = [part for month in lease.payload["months"] for part in plan.scores[month]]

    @cache
    def fit(known_at: int) -> Fitted:
        with store.read() as session:
            (output,) = find_outputs(session, [plan.fits[known_at]]).values()
        return read_fit(store, output.block, output.details)

    outputs = []
    with BlockWriter(store) as blocks:
        for (number, known_at), together in lease.each(
            groupby(not_yet_made(store, parts), key=lambda part: (part.month, part.window.known_at))
        ):
            month, keys = ModelMonth(store, plan, number), {part.role: part.key for part in together}
            spec, fitted = plan.spec, fit(known_at)
            scored = _policy(month, fitted, spec) if isinstance(spec, PolicySpec) else _premia(month, fitted, spec)
            for role, key in keys.items():
                values, details = scored[role]()
                details |= {"shape": values.shape, "dtype": values.dtype.str, "assets": len(month.ids)}
                ids = blocks.add_array(month.ids) if role in PER_ASSET else None
                outputs.append(Output(key=key, block=blocks.add_array(values), ids=ids, details=details))
    return save_outputs(lease.job_id, parts, outputs)


def _policy(month: ModelMonth, fitted: Fitted, spec: PolicySpec) -> Roles:
    return {
        "weights": lambda: (score_policy(fitted, month.scores(), month.market_cap, spec)[:, None], {}),
        "sensitivities": lambda: (weight_sensitivities(fitted, month.scores()).astype(np.float32), {}),
    }


def _premia(month: ModelMonth, fitted: Fitted, spec: PremiaSpec) -> Roles:
    @cache
    def scored() -> Scored:
        return score_section(fitted, month.section(), spec)

    @cache
    def groupings_kept() -> dict[str | None, Groups]:
        every = {by: month.groups(by) for by in (None, *groupings(month.plan.panel.version.labels))}
        return {by: groups for by, groups in every.items() if is_summarised(groups)}

    def details(layouts: list[Document]) -> Document:
        return {"groupings": layouts, "breakpoints": month.sizes.basis}

    def summaries() -> tuple[Floats, Document]:
        sensitivities, kept = scored().sensitivities, groupings_kept()
        described = np.concatenate([describe(sensitivities, groups) for groups in kept.values()], axis=1)
        layouts = [layout(by, groups) for by, groups in kept.items()]
        # A pooled month is summarised before its returns are known, and its intercept comes with its slopes.
        if spec.intercept and not spec.method.pooled:
            intercept = intercept_of(month.scores(), month.returns, described[STATISTICS.index("mean"), 0])
            layouts[0] = layout(None, kept[None], intercepts=np.array([intercept]))
        return np.vstack(list(described), dtype=np.float32 if spec.method.neural else np.float64), details(layouts)

    def regressions(regress: Callable[[CrossSection, Groups], Regressions]) -> tuple[Floats, Document]:
        section, rows, layouts = month.section(with_history=False), [], []
        for by, groups in groupings_kept().items():
            found = regress(section, groups)
            rows.append(found.slopes)
            layouts.append(layout(by, groups, intercepts=found.intercepts, noise=found.noise))
        return np.vstack(rows), details(layouts)

    def debiased(section: CrossSection, groups: Groups) -> Regressions:
        return debiased_slopes(section, groups, spec.intercept, scored().forecasts, scored().sensitivities)

    return {
        "forecasts": lambda: (scored().forecasts[:, None], {}),
        "sensitivities": lambda: (scored().sensitivities.astype(np.float32), {}),
        "in_sample": summaries,
        "slopes": lambda: regressions(weighted_slopes),
        "debiased": lambda: regressions(debiased),
    }
