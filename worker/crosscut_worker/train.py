"""The first stage of a fit: train windows."""

import torch

from crosscut.jobs.leases import Commit, Lease
from crosscut.models.plan import Plan, plan_of
from crosscut.service import Service
from crosscut.store.blocks import BlockWriter
from crosscut.store.tables import Output
from crosscut_engine import METHOD_VERSION
from crosscut_engine.fitted import Fitted
from crosscut_engine.fitting import fit_window, naming
from crosscut_engine.months import format_month
from crosscut_engine.networks.devices import choose_device
from crosscut_engine.windows import Window
from crosscut_worker.fits import dump_fit
from crosscut_worker.memory import require_room
from crosscut_worker.outputs import libraries, not_yet_made, save_outputs
from crosscut_worker.prepared import prepared_months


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
                "method_version": METHOD_VERSION,
                "device": device.type,
                "libraries": libraries(),
                **description,
            }
            outputs.append(Output(key=part.key, block=blocks.add(data), details=details))
    return save_outputs(lease.job_id, parts, outputs)


def _fit(lease: Lease, plan: Plan, window: Window, device: torch.device) -> Fitted:
    with naming(window):
        return fit_window(prepared_months(lease, plan, window), plan.spec, plan.characteristics, device, lease.tick)
