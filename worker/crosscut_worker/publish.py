"""The last stage of a fit: gather the monthly table, and make the version visible whole."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import insert, update
from sqlalchemy.orm import Session

from crosscut.jobs.leases import Commit, Lease
from crosscut.models.plan import Plan
from crosscut.service import Service
from crosscut.store.blocks import BlockWriter, read_arrays
from crosscut.store.clock import Now
from crosscut.store.tables import ModelOutput, ModelVersion
from crosscut_engine.policy.accounting import Holding, account
from crosscut_engine.specs import PremiaSpec
from crosscut_worker.inputs import plan_of
from crosscut_worker.outputs import find_outputs


def run(service: Service, lease: Lease) -> Commit:
    plan = plan_of(service.store, lease.job_id)
    with service.store.read() as session:
        is_premia = isinstance(plan.spec, PremiaSpec)
        table = _raw_premia(session, plan) if is_premia else account(_holdings(session, plan, lease))
    with BlockWriter(service.store) as blocks:
        monthly = blocks.add_array(table)

    def commit(session: Session) -> None:
        publish = update(ModelVersion).filter_by(job_id=lease.job_id).values(published_at=Now(), monthly=monthly)
        version = session.scalars(publish.returning(ModelVersion.id)).one()
        rows = [
            {"version_id": version, "role": part.role, "month": part.month, "key": part.key} for part in plan.parts()
        ]
        session.execute(insert(ModelOutput), rows)

    return commit


def _raw_premia(session: Session, plan: Plan) -> NDArray[np.void]:
    """A row for every month of the panel. Only the `fitted` ones have a raw premium."""
    parts = {part.month: part for part in plan.parts() if part.role == "in_sample"}
    outputs = find_outputs(session, parts.values())
    columns = len(plan.panel.version.characteristics)
    dtype = [("month", "<i8"), ("fitted", "?"), ("known_at", "<i8"), ("median", "<f8", (columns,))]
    rows = [
        (month, True, part.window.known_at, np.array(outputs[part.key].details["median"], dtype=float))
        if (part := parts.get(month))
        else (month, False, 0, np.full(columns, np.nan))
        for month in plan.panel.months
    ]
    return np.array(rows, dtype=dtype)


def _holdings(session: Session, plan: Plan, lease: Lease) -> Iterator[Holding]:
    parts = [part for part in plan.parts() if part.role == "weights"]
    outputs = find_outputs(session, parts)
    for part in parts:
        stored = plan.panel.months[part.month]
        blocks = [stored.ids, outputs[part.key].block, stored.returns, stored.market]
        ids, weights, returns, market = read_arrays(session, blocks)
        yield Holding(part.month, ids, weights[:, 0], returns, market["market_cap"], market["half_spread"])
        lease.tick()
