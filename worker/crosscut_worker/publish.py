"""The last stage of a fit: check its outputs, account for a policy's returns, and make the version visible whole."""

from sqlalchemy import update
from sqlalchemy.orm import Session

from crosscut.jobs.leases import Commit, Lease
from crosscut.models.month import ModelMonth
from crosscut.models.plan import Plan, plan_of
from crosscut.service import Service
from crosscut.store.blocks import BlockWriter, read_arrays
from crosscut.store.clock import Now
from crosscut.store.tables import Document, ModelVersion, Output
from crosscut_engine.policy.accounting import Holding, account
from crosscut_engine.specs import PolicySpec
from crosscut_worker.invariants import check_version, check_weights
from crosscut_worker.outputs import find_outputs, libraries


def run(service: Service, lease: Lease) -> Commit:
    plan, ledger = plan_of(service.store, lease.job_id), None
    check_version(lease, plan)
    with service.store.read() as session:
        windows = find_outputs(session, plan.fits.values())
    if isinstance(plan.spec, PolicySpec):
        with BlockWriter(service.store) as blocks:
            ledger = blocks.add_array(account(_holdings(lease, plan, plan.spec, windows)))
    environment = _environment([window.details for window in windows.values()])

    def commit(session: Session) -> None:
        publish = update(ModelVersion).filter_by(job_id=lease.job_id)
        session.execute(publish.values(published_at=Now(), ledger=ledger, environment=environment))

    return commit


def _environment(windows: list[Document]) -> Document:
    """Reused windows may have been trained on another device, or before an upgrade."""
    used = [libraries(), *(window["libraries"] for window in windows)]
    return {
        "device": ", ".join(sorted({window["device"] for window in windows})),
        "libraries": {name: ", ".join(sorted({each[name] for each in used if name in each})) for name in libraries()},
    }


def _holdings(lease: Lease, plan: Plan, spec: PolicySpec, windows: dict[str, Output]) -> list[Holding]:
    parts, holdings = [part for part in plan.parts() if part.role == "weights"], []
    with lease.store.read() as session:
        outputs = find_outputs(session, parts)
        weights = read_arrays(session, [outputs[part.key].block for part in parts])
    for part, held in lease.each(zip(parts, weights, strict=True)):
        month = ModelMonth(lease.store, plan, part.month)
        check_weights(month, held[:, 0], spec)
        volatility = windows[plan.fits[part.known_at].key].details["fit"]["training_volatility"]
        market = month.returns, month.market_cap, month.half_spread
        holdings.append(Holding(part.month, month.ids, held[:, 0], *market, volatility))
    return holdings
