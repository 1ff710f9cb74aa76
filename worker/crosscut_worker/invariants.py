"""What must hold of a version's stored outputs before anyone can read them."""

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from crosscut.jobs.leases import Lease
from crosscut.models.month import ModelMonth
from crosscut.models.plan import Part, Plan, linked_keys
from crosscut.problems import ProblemError
from crosscut.store.blocks import read_arrays
from crosscut.store.tables import ModelOutput, ModelVersion, Output
from crosscut_engine.arrays import Floats
from crosscut_engine.months import format_month
from crosscut_engine.policy.invariants import broken_invariant
from crosscut_engine.specs import PolicySpec
from crosscut_worker.outputs import find_outputs


def check_version(lease: Lease, plan: Plan) -> None:
    """Fail the job if an output is missing or is not sound.

    An output that a published version already has is not read again, so that a refit's cost follows what is new.
    """
    with lease.store.read() as session:
        version = session.scalars(select(ModelVersion).filter_by(job_id=lease.job_id)).one()
        linked, published = linked_keys(session, version), _published_keys(session, version)
    for part in plan.parts():
        if linked.get(part.slot) != part.key:
            raise _unsound(part.month, f"the {part.role} output is missing")
    for number, parts in lease.each(plan.scores.items()):
        if new := [part for part in parts if part.key not in published]:
            _check_month(ModelMonth(lease.store, plan, number), new)


def check_weights(month: ModelMonth, weights: Floats, spec: PolicySpec) -> None:
    """Accounting reads every month's weights, so all are checked, whichever release made them."""
    if fault := broken_invariant(weights, month.market_cap, spec):
        raise _unsound(month.month, fault)


def _published_keys(session: Session, version: ModelVersion) -> set[str]:
    """Those of the model's newest published version."""
    published = select(ModelVersion.id).where(ModelVersion.published_at.is_not(None))
    newest = published.filter_by(model_id=version.model_id).order_by(ModelVersion.number.desc()).limit(1)
    return set(session.scalars(select(ModelOutput.key).where(ModelOutput.version_id == newest.scalar_subquery())))


def _check_month(month: ModelMonth, parts: list[Part]) -> None:
    with month.store.read() as session:
        outputs = find_outputs(session, parts)
        for part in parts:
            if fault := _fault(session, month, part.role, outputs[part.key]):
                raise _unsound(month.month, fault)


def _fault(session: Session, month: ModelMonth, role: str, output: Output) -> str | None:
    (values,) = read_arrays(session, [output.block])
    # A characteristic or a group that a window knows nothing of has NaN. An asset always has a forecast and a weight.
    if np.isinf(values).any() or (role in ("forecasts", "weights") and np.isnan(values).any()):
        return f"the {role} output is not finite"
    if output.ids is None:
        return None
    (ids,) = read_arrays(session, [output.ids])
    # A linear model's sensitivities are one row, for every asset.
    rows = (1, len(ids)) if role == "sensitivities" else (len(ids),)
    if len(values) not in rows or not np.array_equal(ids, month.ids):
        return f"the {role} output is not of the month's assets"
    return None


def _unsound(month: int, fault: str) -> ProblemError:
    return ProblemError(
        500,
        f"The version was not published, because in {format_month(month)} {fault}. Earlier versions are unchanged. "
        "If an earlier release fitted the model, refit with `retrain`. Otherwise please report it, with the spec.",
    )
