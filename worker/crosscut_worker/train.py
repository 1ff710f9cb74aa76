"""The first stage of a fit: train windows."""

import safetensors.numpy

from crosscut.jobs.leases import Commit, Lease
from crosscut.models.plan import Plan
from crosscut.problems import ProblemError
from crosscut.service import Service
from crosscut.store.blocks import BlockWriter
from crosscut.store.tables import Output
from crosscut_engine.errors import UnfittableError
from crosscut_engine.fitted import Fitted
from crosscut_engine.months import format_month
from crosscut_engine.networks.devices import choose_device
from crosscut_engine.policy.fit import fit_policy
from crosscut_engine.premia.fit import fit_premia
from crosscut_engine.specs import PremiaSpec
from crosscut_engine.windows import Window
from crosscut_worker.inputs import plan_of, read_section
from crosscut_worker.outputs import not_yet_made, save_outputs


def run(service: Service, lease: Lease) -> Commit:
    plan = plan_of(service.store, lease.job_id)
    outputs = []
    with BlockWriter(service.store) as blocks:
        for part in not_yet_made(service.store, [plan.fits[month] for month in lease.payload["months"]]):
            arrays, description = _fit(service, lease, plan, part.window).to_arrays()
            details = {
                "first_month": format_month(part.window.first),
                "last_month": format_month(part.window.last),
                "known_at": format_month(part.window.known_at),
                "skipped_months": part.window.skipped,
                "device": choose_device(service.settings.device).type,
                **description,
            }
            outputs.append(Output(key=part.key, block=blocks.add(safetensors.numpy.save(arrays)), details=details))
    return save_outputs(outputs)


def _fit(service: Service, lease: Lease, plan: Plan, window: Window) -> Fitted:
    sections = []
    for month in window.months:
        sections.append(read_section(service.store, plan, month, with_returns=True))
        lease.tick()
    device = choose_device(service.settings.device)
    try:
        if isinstance(plan.spec, PremiaSpec):
            return fit_premia(sections, plan.spec, device, lease.tick)
        return fit_policy(sections, plan.spec, device, lease.tick)
    except UnfittableError as error:
        months = f"{format_month(window.first)} to {format_month(window.last)}"
        raise ProblemError(422, f"The window of months {months} cannot be fitted. {error}") from None
