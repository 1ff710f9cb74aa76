"""The first stage of a fit: train windows."""

import torch

from crosscut.jobs.leases import Commit, Lease
from crosscut.models.plan import Plan, plan_of
from crosscut.service import Service
from crosscut.store.blocks import BlockWriter
from crosscut.store.tables import Output
from crosscut_engine.fitted import Fitted
from crosscut_engine.months import format_month
from crosscut_engine.networks.devices import choose_device
from crosscut_engine.policy.fit import fit_policy
from crosscut_engine.premia.fit import fit_premia
from crosscut_engine.specs import PremiaSpec
from crosscut_engine.windows import Window
from crosscut_worker.fits import dump_fit, window_months
from crosscut_worker.memory import require_room
from crosscut_worker.outputs import libraries, not_yet_made, save_outputs


def run(service: Service, lease: Lease) -> Commit:
    plan = plan_of(service.store, lease.job_id)
    device = choose_device(service.settings.device, plan.spec)
    parts, outputs = [plan.fits[month] for month in lease.payload["months"]], []
    with BlockWriter(service.store) as blocks:
        for part in not_yet_made(service.store, parts):
            require_room(service.settings, plan, part.window)
            data, description = dump_fit(_fit(lease, plan, part.window, device))
            details = {
                "first_month": format_month(part.window.first),
                "last_month": format_month(part.window.last),
                "known_at": format_month(part.window.known_at),
                "skipped_months": part.window.skipped,
                "device": device.type,
                "libraries": libraries(),
                **description,
            }
            outputs.append(Output(key=part.key, block=blocks.add(data), details=details))
    return save_outputs(lease.job_id, parts, outputs)


def _fit(lease: Lease, plan: Plan, window: Window, device: torch.device) -> Fitted:
    with window_months(lease, plan, window) as months:
        sections = [month.section() for month in lease.each(months)]
        if isinstance(plan.spec, PremiaSpec):
            fitted = fit_premia(sections, plan.spec, device, lease.tick, plan.multipliers)
        else:
            fitted = fit_policy(sections, plan.spec, device, lease.tick, plan.groups)
    if screen := fitted.details.get("screen"):
        screen["characteristics"] = [plan.characteristics[at] for at in screen["characteristics"]]
        screen["pairs"] = [[plan.characteristics[at] for at in pair] for pair in screen["pairs"]]
    return fitted
