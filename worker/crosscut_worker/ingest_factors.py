"""Turn an uploaded file into a version of some factors."""

from sqlalchemy import update
from sqlalchemy.orm import Session

from crosscut.factors.schemas import FactorFields
from crosscut.ingest.factors import read_factors
from crosscut.jobs.leases import Commit, Lease
from crosscut.service import Service
from crosscut.store.blocks import BlockWriter
from crosscut.store.clock import Now
from crosscut.store.tables import FactorVersion
from crosscut_worker.files import uploaded_file


def run(service: Service, lease: Lease) -> Commit:
    with uploaded_file(lease) as path:
        factors = read_factors(path, FactorFields.model_validate(lease.payload))
    with BlockWriter(service.store) as blocks:
        block = blocks.add_array(factors.values)

    def commit(session: Session) -> None:
        months = {"first_month": factors.first_month, "last_month": factors.first_month + len(factors.values) - 1}
        publish = update(FactorVersion).filter_by(job_id=lease.job_id)
        session.execute(
            publish.values(published_at=Now(), block=block, columns=factors.columns, unit=factors.unit, **months)
        )

    return commit
