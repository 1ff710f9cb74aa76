"""The second stage of a fit: apply each month's windows to it."""

from functools import cache
from itertools import groupby

import numpy as np

from crosscut.jobs.leases import Commit, Lease
from crosscut.models.month import ModelMonth, groupings
from crosscut.models.plan import Role, plan_of
from crosscut.models.summaries import MAX_GROUPS, layout
from crosscut.service import Service
from crosscut.store.blocks import BlockWriter
from crosscut.store.tables import Document, Output
from crosscut_engine.arrays import Floats
from crosscut_engine.fitted import Fitted
from crosscut_engine.policy.fit import score_policy, weight_sensitivities
from crosscut_engine.premia.debias import debias
from crosscut_engine.premia.fit import Scored, score_premia
from crosscut_engine.premia.spread import describe
from crosscut_engine.specs import PolicySpec, PremiaSpec
from crosscut_worker.fits import read_fit
from crosscut_worker.outputs import find_outputs, not_yet_made, save_outputs

PER_ASSET = ("sensitivities", "forecasts", "weights")


def run(service: Service, lease: Lease) -> Commit:
    store, plan = service.store, plan_of(service.store, lease.job_id)
    parts = not_yet_made(store, [part for month in lease.payload["months"] for part in plan.scores[month]])

    @cache
    def fit(known_at: int) -> Fitted:
        with store.read() as session:
            (output,) = find_outputs(session, [plan.fits[known_at]]).values()
        return read_fit(store, output.block, output.details)

    outputs = []
    with BlockWriter(store) as blocks:
        for number, of_month in lease.each(groupby(parts, key=lambda part: part.month)):
            scorer = _Scorer(ModelMonth(store, plan, number))
            for part in of_month:
                values, details = scorer.score(part.role, fit(part.window.known_at))
                details |= {"shape": values.shape, "dtype": values.dtype.str, "assets": len(scorer.month.ids)}
                ids = blocks.add_array(scorer.month.ids) if part.role in PER_ASSET else None
                outputs.append(Output(key=part.key, block=blocks.add_array(values), ids=ids, details=details))
    return save_outputs(outputs)


class _Scorer:
    """Works out each role's values (rows, columns) for one month, sharing what the roles have in common."""

    def __init__(self, month: ModelMonth) -> None:
        self.month, self.section = month, month.section()
        self._scored: dict[int, Scored] = {}
        every = (
            {by: month.groups(by) for by in (None, *groupings(month.plan.panel.version.labels))}
            if self._is_premia
            else {}
        )
        self._groups = {by: groups for by, groups in every.items() if len(groups.names) <= MAX_GROUPS}

    def score(self, role: Role, fitted: Fitted) -> tuple[Floats, Document]:
        spec, section = self.month.plan.spec, self.section
        if isinstance(spec, PolicySpec):
            if role == "weights":
                return score_policy(fitted, section.scores, section.market_cap, spec)[:, None], {}
            return weight_sensitivities(fitted, section.scores).astype(np.float32), {}
        if id(fitted) not in self._scored:
            self._scored[id(fitted)] = score_premia(fitted, section.scores)
        scored = self._scored[id(fitted)]
        if role == "forecasts":
            return scored.forecasts[:, None], {}
        if role == "sensitivities":
            return scored.sensitivities.astype(np.float32), {}
        groups, details = self._groups.values(), layout(self._groups, self.month.sizes.basis)
        if role == "debiased":
            return np.vstack(
                [debias(section, scored.forecasts, scored.sensitivities, g, spec.intercept) for g in groups]
            ), details
        described = np.concatenate([describe(scored.sensitivities, each) for each in groups], axis=1)
        return described.reshape(-1, described.shape[2]).astype(
            np.float32 if spec.method.neural else np.float64
        ), details

    @property
    def _is_premia(self) -> bool:
        return isinstance(self.month.plan.spec, PremiaSpec)
