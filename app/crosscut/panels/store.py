"""Panel versions: lists of month blocks."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
from sqlalchemy import exists, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from crosscut.ingest.panel import CheckedPanel
from crosscut.ingest.schemas import UploadFields
from crosscut.jobs.leases import Commit
from crosscut.jobs.lifecycle import Work, create_job, describe_job, new_job_id
from crosscut.jobs.schemas import JobReply
from crosscut.panels.uploads import discard_upload, save_upload
from crosscut.problems import ProblemError, quote
from crosscut.service import Service
from crosscut.store.blocks import BlockWriter
from crosscut.store.clock import Now
from crosscut.store.database import Store
from crosscut.store.tables import Panel, PanelMonth, PanelVersion
from crosscut.store.versions import choose_version


@dataclass(frozen=True)
class StoredPanel:
    version: PanelVersion
    months: dict[int, PanelMonth]  # oldest first

    @property
    def closed(self) -> list[int]:
        return [month for month, stored in self.months.items() if stored.with_return]


def submit_upload(service: Service, name: str, fields: UploadFields, file: BinaryIO) -> JobReply:
    taken = ProblemError(409, f"A panel named {quote(name)} already exists. Choose another name.")
    with service.store.read() as session:
        if session.scalar(select(exists().where(Panel.name == name))):
            raise taken
    job_id, document = new_job_id(), fields.model_dump(by_alias=True, exclude_none=True)
    save_upload(service.store, job_id, file)
    try:
        with service.store.write() as session:
            result = {"panel": name, "version": 1, "url": f"/v1/panels/{name}"}
            queues = create_job(session, job_id, "upload", result, [[Work("ingest", "short", document)]])
            session.add(panel := Panel(name=name, fields=document))
            session.flush()
            session.add(PanelVersion(panel_id=panel.id, number=1, job_id=job_id))
            job = describe_job(session, job_id)
    except IntegrityError:
        with service.store.write() as session:
            discard_upload(session, job_id)
        raise taken from None
    service.broker.wake_all(queues)
    return job


def write_panel(store: Store, job_id: str, panel: CheckedPanel, tick: Callable[[], None]) -> Commit:
    """Write the blocks, and return the step that makes the version visible."""
    months = []
    with BlockWriter(store) as blocks:
        for month in panel.months():
            months.append(
                PanelMonth(
                    month=month.month,
                    assets=len(month.ids),
                    with_return=int(np.isfinite(month.returns).sum()),
                    with_market_cap=int(np.isfinite(month.market["market_cap"]).sum()),
                    ids=blocks.add_array(month.ids),
                    characteristics=blocks.add_array(month.characteristics),
                    market=blocks.add_array(month.market),
                    labels=blocks.add(json.dumps(month.labels, separators=(",", ":")).encode()),
                    returns=blocks.add_array(month.returns),
                )
            )
            tick()

    def commit(session: Session) -> None:
        publish = update(PanelVersion).filter_by(job_id=job_id).returning(PanelVersion.id)
        version_id = session.scalars(
            publish.values(
                published_at=Now(),
                characteristics=panel.characteristics,
                labels=panel.labels,
                assets=panel.assets,
                report=panel.report.model_dump(),
            )
        ).one()
        for stored in months:
            stored.version_id = version_id
        session.add_all(months)

    return commit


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
