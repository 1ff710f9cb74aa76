"""The second stage of a fit: apply each month's windows to it."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
import safetensors.numpy

from crosscut.jobs.leases import Commit, Lease
from crosscut.models.plan import Part, Plan
from crosscut.service import Service
from crosscut.store.blocks import BlockWriter, read_blocks
from crosscut.store.database import Store
from crosscut.store.tables import Document, Output
from crosscut_engine.arrays import CrossSection, Floats
from crosscut_engine.fitted import Fitted
from crosscut_engine.policy.fit import score_policy
from crosscut_engine.premia.fit import score_premia
from crosscut_engine.specs import PolicySpec, Spec
from crosscut_worker.inputs import plan_of, read_section
from crosscut_worker.outputs import find_outputs, not_yet_made, save_outputs


def run(service: Service, lease: Lease) -> Commit:
    store, plan = service.store, plan_of(service.store, lease.job_id)
    parts = not_yet_made(store, [part for month in lease.payload["months"] for part in plan.scores[month]])
    fits = _read_fits(store, plan, {part.window.known_at for part in parts})
    outputs = []
    with BlockWriter(store) as blocks:
        for (month, known_at), together in groupby(parts, key=lambda part: (part.month, part.window.known_at)):
            section = read_section(store, plan, month, with_returns=False)
            for part, values, summary in _score(plan.spec, fits[known_at], section, together):
                details = {"rows": len(values), "dtype": values.dtype.str, **summary}
                outputs.append(Output(key=part.key, block=blocks.add_array(values), details=details))
            lease.tick()
    return save_outputs(outputs)


def _read_fits(store: Store, plan: Plan, known_at: set[int]) -> dict[int, Fitted]:
    with store.read() as session:
        outputs = find_outputs(session, [plan.fits[month] for month in known_at])
        blocks = read_blocks(session, [output.block for output in outputs.values()])
    by_month = {month: outputs[plan.fits[month].key] for month in known_at}
    return {
        month: Fitted.from_arrays(safetensors.numpy.load(blocks[output.block]), output.details)
        for month, output in by_month.items()
    }


def _score(
    spec: Spec, fitted: Fitted, section: CrossSection, parts: Iterator[Part]
) -> Iterator[tuple[Part, Floats, Document]]:
    """For each part, its values (rows, columns) and the summary to keep beside them."""
    if isinstance(spec, PolicySpec):
        yield next(parts), score_policy(fitted, section.scores, section.market_cap, spec)[:, None], {}
        return
    scored = score_premia(fitted, section.scores)
    for part in parts:
        if part.role == "forecasts":
            yield part, scored.forecasts[:, None], {}
        elif part.role == "sensitivities":
            yield part, scored.sensitivities.astype(np.float32), {}
        else:
            median = [None if np.isnan(value) else value for value in scored.raw_premia.tolist()]
            yield part, scored.sensitivities.astype(np.float32), {"median": median}
