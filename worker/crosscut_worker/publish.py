"""The last stage of a fit: account for a policy's returns, and make the version visible whole."""

from sqlalchemy import insert, update
from sqlalchemy.orm import Session

from crosscut.jobs.leases import Commit, Lease
from crosscut.models.month import ModelMonth
from crosscut.models.plan import Plan, plan_of
from crosscut.service import Service
from crosscut.store.blocks import BlockWriter, read_arrays
from crosscut.store.clock import Now
from crosscut.store.tables import ModelOutput, ModelVersion
from crosscut_engine.policy.accounting import Holding, account
from crosscut_engine.specs import PolicySpec
from crosscut_worker.outputs import find_outputs


def run(service: Service, lease: Lease) -> Commit:
    plan, ledger = plan_of(service.store, lease.job_id), None
    if isinstance(plan.spec, PolicySpec):
        with BlockWriter(service.store) as blocks:
            ledger = blocks.add_array(account(_holdings(lease, plan)))

    def commit(session: Session) -> None:
        publish = update(ModelVersion).filter_by(job_id=lease.job_id).values(published_at=Now(), ledger=ledger)
        version = session.scalars(publish.returning(ModelVersion.id)).one()
        rows = [
            {"version_id": version, "role": part.role, "month": part.month, "known_at": part.known_at, "key": part.key}
            for part in plan.parts()
        ]
        session.execute(insert(ModelOutput), rows)

    return commit


def _holdings(lease: Lease, plan: Plan) -> list[Holding]:
    holdings = []
    with lease.store.read() as session:
        outputs = find_outputs(session, [part for part in plan.parts() if part.role in ("window", "weights")])
        for part in lease.each(part for part in plan.parts() if part.role == "weights"):
            month, (weights,) = (
                ModelMonth(lease.store, plan, part.month),
                read_arrays(session, [outputs[part.key].block]),
            )
            volatility = outputs[plan.fits[part.known_at].key].details["fit"]["training_volatility"]
            market = month.returns, month.market_cap, month.half_spread
            holdings.append(Holding(part.month, month.ids, weights[:, 0], *market, volatility))
    return holdings
