"""Estimate betas on factors, and store them as the characteristics of a new panel."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from crosscut.factors.store import load_factors
from crosscut.ingest.months import MonthData
from crosscut.ingest.schemas import Shape, UploadFields
from crosscut.ingest.values import MARKET
from crosscut.jobs.leases import Commit, Lease
from crosscut.panels.schemas import Betas
from crosscut.panels.store import find_panel, read_month, write_panel
from crosscut.problems import ProblemError
from crosscut.service import Service
from crosscut_engine.arrays import Floats, Integers
from crosscut_engine.premia.betas import linear_betas, neural_betas


def run(service: Service, lease: Lease) -> Commit:
    settings = Betas.model_validate(lease.payload)
    with service.store.read() as session:
        panel = find_panel(session, settings.panel, settings.panel_version)
        factors = load_factors(session, settings.factors).at(list(panel.months))
    months = [
        read_month(service.store, stored, with_characteristics=False) for stored in lease.each(panel.months.values())
    ]
    shape = Shape(
        fields=UploadFields(timing="next"),
        singles={part: part for part in MARKET.names or () if any(np.isfinite(m.market[part]).any() for m in months)},
        characteristics=settings.factors.columns,
        labels=panel.version.labels,
    )
    estimated = _with_betas(lease, settings, months, factors)
    return write_panel(service.store, lease.job_id, shape, estimated, lambda: {"betas": lease.payload})


def _with_betas(lease: Lease, settings: Betas, months: list[MonthData], factors: Floats) -> Iterator[MonthData]:
    """Each month, less the assets that have no betas."""
    ids = np.unique(np.concatenate([month.ids for month in months]))
    numbers, returns = np.array([month.month for month in months]), np.full((len(months), len(ids)), np.nan)
    for row, month in zip(returns, months, strict=True):
        row[ids.searchsorted(month.ids)] = month.returns

    def estimate(first: float, stop: float, assets: Integers) -> Floats:
        rows = (first <= numbers) & (numbers < stop) & np.isfinite(factors).all(axis=1)
        if rows.sum() < settings.min_months:
            return np.full((len(assets), factors.shape[1]), np.nan)
        sample = returns[np.ix_(rows, assets)], factors[rows], settings.min_months
        return (
            neural_betas(*sample, settings.seed, lease.tick) if settings.method == "neural" else linear_betas(*sample)
        )

    window, any_betas = settings.window_months, False
    full = None if window else estimate(-np.inf, np.inf, np.arange(len(ids)))
    for month in lease.each(months):
        assets = ids.searchsorted(month.ids)
        # The returns stored with the month before are those earned in this one: the last that are known.
        betas = estimate(month.month - (window or 0), month.month, assets) if full is None else full[assets]
        if (kept := np.isfinite(betas[:, 0])).any():
            any_betas = True
            yield replace(month, characteristics=betas.astype(np.float32)).only(kept)
    if not any_betas:
        raise ProblemError(422, f"No asset has min_months={settings.min_months} returns in any window. Lower it.")
