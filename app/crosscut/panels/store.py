"""Panel versions: lists of month blocks."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from sqlalchemy import insert, select, update
from sqlalchemy.orm import Session

from crosscut.ingest.months import MonthData, Returns, narrowed
from crosscut.ingest.schemas import Shape
from crosscut.jobs.leases import Commit
from crosscut.store.blocks import BlockWriter, read_arrays, read_blocks
from crosscut.store.clock import Now
from crosscut.store.database import Store
from crosscut.store.resources import PANELS
from crosscut.store.tables import Document, PanelMonth, PanelVersion


@dataclass(frozen=True)
class StoredPanel:
    version: PanelVersion
    months: dict[int, PanelMonth]  # oldest first

    @property
    def closed(self) -> list[int]:
        return [month for month, stored in self.months.items() if stored.with_return]

    @property
    def shape(self) -> Shape:
        return Shape.model_validate(self.version.shape)


def write_panel(
    store: Store,
    job_id: str,
    shape: Shape,
    months: Iterable[MonthData],
    origin: Callable[[], Document],
    base: StoredPanel | None = None,
) -> Commit:
    """Write the blocks, and return the step that makes the version visible. Any other months are those of `base`.

    `origin` gives the version's report, or its betas, once the months have been gone through.
    """
    rows, assets = {}, set[bytes]()
    with BlockWriter(store) as blocks:
        for month in months:
            assets.update(month.ids.tolist())
            rows[month.month] = _write_month(blocks, month)
    kept = [stored for month, stored in base.months.items() if month not in rows] if base else []
    rows |= {old.month: {column.key: getattr(old, column.key) for column in PanelMonth.__table__.c} for old in kept}
    with store.read() as session:
        for ids in read_arrays(session, list({stored.ids for stored in kept})):
            assets.update(ids.tolist())
    description = shape.model_dump(include={"characteristics", "labels"}) | origin()

    def commit(session: Session) -> None:
        publish = update(PanelVersion).filter_by(job_id=job_id).returning(PanelVersion.id)
        values = {"published_at": Now(), "assets": len(assets), "shape": shape.model_dump(by_alias=True), **description}
        version_id = session.scalars(publish.values(values)).one()
        session.execute(insert(PanelMonth), [row | {"version_id": version_id} for row in rows.values()])

    return commit


def _write_month(blocks: BlockWriter, month: MonthData) -> Document:
    spare = np.empty(len(month.spare.ids), [("ids", narrowed(month.spare.ids).dtype), ("values", "<f8")])
    spare["ids"], spare["values"] = month.spare.ids, month.spare.values
    return {
        "month": month.month,
        "assets": len(month.ids),
        "with_return": int(np.isfinite(month.returns).sum()),
        "with_market_cap": int(np.isfinite(month.market["market_cap"]).sum()),
        "with_half_spread": int(np.isfinite(month.market["half_spread"]).sum()),
        "ids": blocks.add_array(narrowed(month.ids)),
        "characteristics": blocks.add_array(month.characteristics),
        "market": blocks.add_array(month.market),
        "labels": blocks.add(json.dumps(month.labels, separators=(",", ":")).encode()),
        "returns": blocks.add_array(month.returns),
        "spare": blocks.add_array(spare),
        "present": blocks.add_array(month.present),
    }


def read_labels(session: Session, stored: PanelMonth) -> list[list[str | None]]:
    return json.loads(read_blocks(session, [stored.labels])[stored.labels])


def read_month(store: Store, stored: PanelMonth, with_characteristics: bool = True) -> MonthData:
    with store.read() as session:
        ids, market, returns, spare = read_arrays(session, [stored.ids, stored.market, stored.returns, stored.spare])
        values = read_arrays(session, [stored.characteristics])[0] if with_characteristics else np.zeros((len(ids), 0))
        labels = read_labels(session, stored)
    return MonthData(stored.month, ids, values, market, labels, returns, Returns(spare["ids"], spare["values"]))


def find_panel(session: Session, name: str, number: int | None = None) -> StoredPanel:
    """The newest published version, or the one with that number."""
    return load_panel(session, PANELS.version(session, name, number))


def load_panel(session: Session, version: PanelVersion) -> StoredPanel:
    months = session.scalars(select(PanelMonth).filter_by(version_id=version.id).order_by(PanelMonth.month))
    return StoredPanel(version, {stored.month: stored for stored in months})
