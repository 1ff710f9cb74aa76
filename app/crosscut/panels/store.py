"""Panel versions: lists of month blocks."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from crosscut.ingest.panel import MonthData
from crosscut.jobs.leases import Commit
from crosscut.problems import ProblemError, quote
from crosscut.store.blocks import BlockWriter, read_arrays, read_blocks
from crosscut.store.clock import Now
from crosscut.store.database import Store
from crosscut.store.tables import Document, Panel, PanelMonth, PanelVersion
from crosscut.store.versions import choose_version


@dataclass(frozen=True)
class StoredPanel:
    version: PanelVersion
    months: dict[int, PanelMonth]  # oldest first

    @property
    def closed(self) -> list[int]:
        return [month for month, stored in self.months.items() if stored.with_return]


def write_panel(store: Store, job_id: str, months: Iterable[MonthData], description: Document) -> Commit:
    """Write the blocks, and return the step that makes the version visible. `description` has its other columns."""
    rows, assets = [], set[bytes]()
    with BlockWriter(store) as blocks:
        for month in months:
            assets.update(month.ids.tolist())
            rows.append(
                PanelMonth(
                    month=month.month,
                    assets=len(month.ids),
                    with_return=int(np.isfinite(month.returns).sum()),
                    with_market_cap=int(np.isfinite(month.market["market_cap"]).sum()),
                    with_half_spread=int(np.isfinite(month.market["half_spread"]).sum()),
                    # As wide as this month needs, so that its bytes do not depend on any other month.
                    ids=blocks.add_array(month.ids.astype(f"S{np.strings.str_len(month.ids).max()}")),
                    characteristics=blocks.add_array(month.characteristics),
                    market=blocks.add_array(month.market),
                    labels=blocks.add(json.dumps(month.labels, separators=(",", ":")).encode()),
                    returns=blocks.add_array(month.returns),
                )
            )

    def commit(session: Session) -> None:
        publish = (
            update(PanelVersion).filter_by(job_id=job_id).values(published_at=Now(), assets=len(assets), **description)
        )
        version_id = session.scalars(publish.returning(PanelVersion.id)).one()
        for stored in rows:
            stored.version_id = version_id
        session.add_all(rows)

    return commit


def read_labels(session: Session, stored: PanelMonth) -> list[list[str | None]]:
    return json.loads(read_blocks(session, [stored.labels])[stored.labels])


def read_month(session: Session, stored: PanelMonth) -> MonthData:
    """Without its characteristics."""
    ids, market, returns = read_arrays(session, [stored.ids, stored.market, stored.returns])
    return MonthData(stored.month, ids, np.zeros((len(ids), 0)), market, read_labels(session, stored), returns)


def find_panel(session: Session, name: str, number: int | None = None) -> StoredPanel:
    """The newest published version, or the one with that number."""
    versions = session.scalars(
        select(PanelVersion).join(Panel).where(Panel.name == name).order_by(PanelVersion.number.desc())
    ).all()
    if not versions:
        raise ProblemError(404, f"There is no panel named {quote(name)}. Upload it with POST /v1/panels/{name}.")
    return load_panel(session, choose_version(versions, number, f"Panel {quote(name)}"))


def load_panel(session: Session, version: PanelVersion) -> StoredPanel:
    months = session.scalars(select(PanelMonth).filter_by(version_id=version.id).order_by(PanelMonth.month))
    return StoredPanel(version, {stored.month: stored for stored in months})
